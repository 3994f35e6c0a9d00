#!/usr/bin/env bash
# Other people's clients against the real server: the official MCP SDK, the Standard Webhooks libraries,
# and the recipes in curl, Python and TypeScript.
source .ci/lib.sh
need_debian curl jq openssl
need_node
need_python

SIGNOFF_TEST_RECIPES=$(node_project examples/recipes)
export SIGNOFF_TEST_RECIPES
tsc --project "$SIGNOFF_TEST_RECIPES"

run_ignored agents::
