#!/usr/bin/env bash
# Shell and Python, wherever they are in the repository: linted, and the Python type-checked.
source .ci/lib.sh
need_debian shellcheck
need_python

files .ci/run '*.sh' | xargs shellcheck --external-sources

export RUFF_CACHE_DIR=$CI_DIR/ruff MYPY_CACHE_DIR=$CI_DIR/mypy
files '*.py' | xargs ruff check --config .ci/ruff.toml
files '*.py' | xargs ruff format --config .ci/ruff.toml --check
# The client's tests hand it what its types forbid, and agent frameworks' stand-ins.
files '*.py' ':!tests/client' | xargs mypy --strict
