#!/usr/bin/env bash
# Other people's clients against the real server: the official MCP SDK with published MCP servers,
# the Standard Webhooks libraries, and the recipes in curl, Python and TypeScript.
source .ci/lib.sh
need_debian curl jq openssl
need_node
need_python

SIGNOFF_TEST_RECIPES=$(node_project examples/recipes)
export SIGNOFF_TEST_RECIPES
tsc --project "$SIGNOFF_TEST_RECIPES"

SIGNOFF_TEST_MCP_SERVERS=$(node_project tests/it/agents/tools)/node_modules/.bin
export SIGNOFF_TEST_MCP_SERVERS

# One of these spends a minute waiting for a client's time-outs.
RUST_TEST_THREADS=3 run_ignored agents::
