# shellcheck shell=bash
# What the steps share. Each one starts with `source .ci/lib.sh`.
set -euo pipefail

# Kept between runs, and removed by `cargo clean`.
CI_DIR=$PWD/target/ci
mkdir -p "$CI_DIR"

# No step may reach the real Slack, whatever the environment holds.
export SLACK_API_URL=http://127.0.0.1:9/api
unset SLACK_BOT_TOKEN SLACK_APP_TOKEN SLACK_SIGNING_SECRET

# at_exit COMMAND...: runs it when the step ends, however it ends. The last one given runs first.
cleanup=
at_exit() {
    cleanup="${*@Q} || true; $cleanup"
    # shellcheck disable=SC2064 # the commands are already quoted
    trap "$cleanup" EXIT
}

# need_debian PACKAGE...: installs those that are missing.
need_debian() {
    local package missing=() as_root=()
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0
    ((EUID == 0)) || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}"
}

# need_python: puts a Python with the packages of .ci/requirements.txt first on PATH.
need_python() {
    local venv=$CI_DIR/venv
    if ! cmp -s .ci/requirements.txt "$venv/requirements.txt"; then
        python3 -c 'import ensurepip' 2>/dev/null || need_debian python3 python3-venv
        python3 -m venv "$venv"
        "$venv/bin/pip" install --quiet --disable-pip-version-check --requirement .ci/requirements.txt
        cp .ci/requirements.txt "$venv/"
    fi
    export PATH=$venv/bin:$PATH
}

# need_node: puts the tools of .ci/package.json first on PATH.
need_node() {
    command -v npm >/dev/null || need_debian nodejs npm
    PATH=$(node_project .ci)/node_modules/.bin:$PATH
}

# node_project DIRECTORY: prints the path of a copy of it, with its packages installed.
node_project() {
    local copy=$CI_DIR/node/$1
    mkdir -p "$copy"
    files "$1" | xargs cp --parents --target-directory "$CI_DIR/node"
    if [[ -f $1/package.json ]]; then
        npm install --prefix "$copy" --loglevel error --no-audit --no-fund --ignore-scripts >&2 || return
    fi
    echo "$copy"
}

# need_shared WHAT: finds the third-party samples that are kept outside the repository, or ends the step.
need_shared() {
    SIGNOFF_TEST_SHARED=$(realpath -m "${SIGNOFF_TEST_SHARED:-../shared}")
    export SIGNOFF_TEST_SHARED
    if [[ ! -d $SIGNOFF_TEST_SHARED/slack ]]; then
        echo "Skipped $1: there is no $SIGNOFF_TEST_SHARED/slack. Set SIGNOFF_TEST_SHARED if it is elsewhere."
        exit 0
    fi
}

# free_port: prints a loopback port that nothing is using. It needs Python.
free_port() {
    python -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'
}

# need_postgres: starts an empty server until the step ends, and points SIGNOFF_TEST_POSTGRES at it.
need_postgres() {
    need_debian postgresql
    need_python
    local bin data port as_owner=(env --chdir /)
    bin=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)
    data=$(mktemp -d)
    port=$(free_port)
    at_exit rm -rf "$data"
    if ((EUID == 0)); then # PostgreSQL will not run as root
        chown postgres "$data"
        as_owner+=(runuser -u postgres --)
    fi
    "${as_owner[@]}" "$bin/initdb" --pgdata "$data" --username postgres --auth trust --encoding UTF8 --no-sync >/dev/null
    at_exit "${as_owner[@]}" "$bin/pg_ctl" stop --pgdata "$data" --mode immediate --silent
    "${as_owner[@]}" "$bin/pg_ctl" start --pgdata "$data" --log "$data/log" --silent \
        --options "-h 127.0.0.1 -p $port -k $data -c max_connections=500 -c fsync=off"
    export SIGNOFF_TEST_POSTGRES_BIN=$bin SIGNOFF_TEST_POSTGRES=postgres://postgres@127.0.0.1:$port/postgres
}

# run_ignored FILTER [OPTION...]: runs the integration tests of that name that `cargo test` leaves out, and fails if there are none.
run_ignored() {
    local listed
    listed=$(cargo test --locked --quiet --test it -- --ignored --list "$1")
    if [[ $listed != *": test"* ]]; then
        echo "No ignored test matches $1." >&2
        return 1
    fi
    cargo test --locked --test it -- --ignored "$@"
}

# files PATTERN...: the repository's files that match, committed or not.
files() {
    git ls-files --cached --others --exclude-standard -- "$@"
}
