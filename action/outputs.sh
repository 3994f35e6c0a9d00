#!/usr/bin/env bash
# Sets the action's outputs from the gate that the CLI saved, however the CLI ended.
set -euo pipefail

[[ -s $GATE_FILE ]] || exit 0

# Random, so that no comment can end its own output and start another.
delimiter=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
jq --raw-output --arg delimiter "$delimiter" '
    {
        "gate-id": .id,
        state,
        approvers: [.decision | select(.verdict != "rejected") | .by[]?.name] | join(","),
        comment: (.decision.comment // "")
    }
    | to_entries[]
    | "\(.key)<<\($delimiter)\n\(.value)\n\($delimiter)"
' "$GATE_FILE" >>"$GITHUB_OUTPUT"
rm "$GATE_FILE"
