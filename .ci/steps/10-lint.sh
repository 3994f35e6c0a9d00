#!/usr/bin/env bash
# Rust: formatting, and clippy with warnings denied.
source .ci/lib.sh

cargo fmt --all --check
cargo clippy --locked --all-targets -- --deny warnings
