#!/usr/bin/env bash
# Turns the action's inputs into one CLI command and becomes it, so that the signal which cancels a job
# reaches the CLI, and the CLI withdraws its gate.
set -euo pipefail

refuse() {
    echo "::error title=signoff::$1"
    exit 2
}

# GitHub does not enforce `required` for a composite action, and a missing secret is just empty.
[[ $INPUT_URL ]] || refuse "The input url is empty."
[[ $INPUT_TOKEN ]] || refuse "The input token is empty. A fork's pull request gets no secrets."
[[ $INPUT_KIND ]] || refuse "The input kind is empty."
[[ $INPUT_TITLE ]] || refuse "The input title is empty."
[[ $INPUT_RUN || -z $INPUT_BIND ]] || refuse "The input bind needs run, since only then are files checked."

# option NAME VALUE: adds it, unless the value is empty.
option() {
    [[ -z $2 ]] || options+=("--$1=$2")
}

# each NAME LINES: adds it once for each line.
each() {
    local line
    while read -r line; do
        option "$1" "$line"
    done <<<"${2//$'\r'/}"
}

file=$(mktemp "$RUNNER_TEMP/signoff-gate.XXXXXX")
echo "file=$file" >>"$GITHUB_OUTPUT"

options=("--save=$file")
option title "$INPUT_TITLE"
option context "${INPUT_CONTEXT:+$INPUT_CONTEXT$'\n'}$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID"
option input "$INPUT_INPUT"
option subject "$INPUT_SUBJECT"
option on-behalf-of "$INPUT_ON_BEHALF_OF"
option key "$INPUT_KEY"
each barred "$INPUT_BARRED"
each attach "$INPUT_ATTACH"
each bind "$INPUT_BIND"
option timeout "$INPUT_TIMEOUT"

export SIGNOFF_URL=$INPUT_URL SIGNOFF_TOKEN=$INPUT_TOKEN
case $INPUT_WAIT,${INPUT_RUN:+run} in
true,run) exec signoff run "$INPUT_KIND" "${options[@]}" -- bash -eo pipefail -c "$INPUT_RUN" ;;
true,) exec signoff ask "$INPUT_KIND" "${options[@]}" --wait --withdraw-on-exit ;;
false,) exec signoff ask "$INPUT_KIND" "${options[@]}" ;;
false,run) refuse "The input run waits for an approval, so it cannot go with wait: false." ;;
*) refuse "The input wait must be true or false." ;;
esac
