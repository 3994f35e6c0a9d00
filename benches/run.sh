#!/usr/bin/env bash
# The whole benchmark, or the parts named: benches/run.sh [load] [postgres] [kills] [endurance] [history] [sealing] [waiters] [tools] [due]
set -euo pipefail
cd "$(dirname "$0")"

if [[ -z ${SIGNOFF_BIN:-} ]]; then
    cargo build --profile dist --locked
    SIGNOFF_BIN=$(realpath ../target/dist/signoff)
fi
export SIGNOFF_BIN
npm install --no-package-lock --no-audit --no-fund

# The databases must be on a real disk, and /tmp often is not.
mkdir -p ../target/bench
TMPDIR=$(realpath ../target/bench)
export TMPDIR
if (($# == 0)) || [[ " $* " == *" postgres "* ]]; then
    cd ..
    source .ci/lib.sh
    POSTGRES_FSYNC=on need_postgres
    cd benches
fi
node driver/report.mjs "$@"
