#!/usr/bin/env bash
# The web console, in headless Chromium.
source .ci/lib.sh
need_debian chromium-headless-shell
need_python
need_node
AXE=$(node_project .ci)/node_modules/axe-core/axe.min.js
export AXE

need_binary
PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=tests python -m unittest discover --verbose --start-directory tests/browser
