#!/usr/bin/env bash
# The Python client, from its wheel installed outside the checkout, against the real binary.
source .ci/lib.sh
need_python
need_binary

outside=$(mktemp -d)
at_exit rm -rf "$outside"
export PIP_DISABLE_PIP_VERSION_CHECK=1 PYTHONDONTWRITEBYTECODE=1
pip wheel --quiet --no-build-isolation --no-deps --wheel-dir "$outside" ./clients/python
pip install --quiet --no-deps --target "$outside/packages" "$outside"/*.whl

checkout=$PWD
cd "$outside"
SIGNOFF_BINARY=$checkout/target/debug/signoff PYTHONPATH=$outside/packages:$checkout/tests \
    python -m unittest discover --verbose --start-directory "$checkout/tests/client"
