#!/usr/bin/env bash
# JavaScript and TypeScript, wherever they are in the repository: linted, and type-checked by each tsconfig.json.
source .ci/lib.sh
need_node

files '*.js' '*.mjs' '*.ts' | xargs oxlint --deny-warnings
for config in $(files '*tsconfig.json'); do
    project=$(node_project "$(dirname "$config")")
    tsc --project "$project" --noEmit
done
