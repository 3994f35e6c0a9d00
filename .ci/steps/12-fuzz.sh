#!/usr/bin/env bash
# The fuzz driver is linted but not run. `cargo test` runs its targets on their seeds.
source .ci/lib.sh
need_debian g++

cargo clippy --locked --features fuzzing --example fuzz -- --deny warnings
