#!/usr/bin/env bash
# The same tests on PostgreSQL, and the move to it from SQLite.
source .ci/lib.sh
need_postgres

cargo test --locked --no-fail-fast
run_ignored operations::moving::
