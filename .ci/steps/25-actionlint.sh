#!/usr/bin/env bash
# Our workflows. Then the GitHub Action, linted through the sample workflow in a repository laid out as a user's would be.
source .ci/lib.sh

export PATH=$PATH:$CI_DIR/actionlint/bin
if ! command -v actionlint >/dev/null; then
    if ! command -v micromamba >/dev/null; then
        echo "This step needs actionlint on PATH. Install it with 'brew install actionlint' or" \
            "'go install github.com/rhysd/actionlint/cmd/actionlint@latest'," \
            "or install micromamba, with which this step fetches it from conda-forge." >&2
        exit 1
    fi
    micromamba create --quiet --yes --prefix "$CI_DIR/actionlint" --channel conda-forge actionlint
fi

actionlint

repository=$(mktemp -d)
at_exit rm -rf "$repository"
git init --quiet "$repository"
install -D action.yml "$repository/.github/actions/signoff/action.yml"
install -D examples/github-workflow.yml "$repository/.github/workflows/release.yml"
cd "$repository"
actionlint
