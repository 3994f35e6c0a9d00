#!/usr/bin/env bash
# `cargo install --locked`, from the packaged crate and from a git URL, gives a binary that runs the demo by itself.
source .ci/lib.sh

scratch=$(mktemp -d)
at_exit rm -rf "$scratch"

# install_and_run_demo SOURCE_FOLDER ARGUMENT...: the folder is deleted before the demo runs.
install_and_run_demo() {
    local root
    root=$(mktemp -d -p "$scratch")
    # Unoptimised and in the usual target directory, so that most dependencies are already built.
    CARGO_INCREMENTAL=0 cargo install --locked --debug --target-dir target --root "$root" "${@:2}"
    rm -rf "$1"
    env --ignore-environment --chdir "$root" SLACK_API_URL="$SLACK_API_URL" bin/signoff demo </dev/null >"$root/output"
    grep 'That is the whole loop' "$root/output"
}

rm -f target/package/signoff-*.crate
cargo package --locked --no-verify --allow-dirty
mkdir "$scratch/crate"
tar --extract --file target/package/signoff-*.crate --directory "$scratch/crate" --strip-components 1
install_and_run_demo "$scratch/crate" --path "$scratch/crate"

# A repository of the files as they are now, since the checkout may be shallow or have changes.
git init --quiet "$scratch/git"
files | tar --create --files-from - --ignore-failed-read | tar --extract --directory "$scratch/git"
git -C "$scratch/git" add --all
git -C "$scratch/git" -c user.name=ci -c user.email=ci@example.com commit --quiet --message "The files under test"
install_and_run_demo "$scratch/git" --git "file://$scratch/git" signoff
