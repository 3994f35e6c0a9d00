#!/usr/bin/env bash
# Builds the CLI from this action's own source, unless the runner already has it.
set -euo pipefail

if ! command -v signoff >/dev/null; then
    cargo install --locked --path "$GITHUB_ACTION_PATH" --root "$RUNNER_TEMP/signoff"
    echo "$RUNNER_TEMP/signoff/bin" >>"$GITHUB_PATH"
fi
