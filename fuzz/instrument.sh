#!/usr/bin/env bash
# rustc, with the coverage counters that guide libFuzzer. Only signoff's own code gets them, so the
# dependencies of an ordinary build are used as they are, and stable Rust is enough.
if [[ " $* " != *" --crate-name signoff "* ]]; then
    exec "$@"
fi
exec "$@" -C passes=sancov-module \
    -C llvm-args=-sanitizer-coverage-level=3 \
    -C llvm-args=-sanitizer-coverage-inline-8bit-counters \
    -C llvm-args=-sanitizer-coverage-pc-table
