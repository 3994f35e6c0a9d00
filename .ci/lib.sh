# shellcheck shell=bash
# What the steps share. Each one starts with `source .ci/lib.sh`.
set -euo pipefail

# Kept between runs, and removed by `cargo clean`.
CI_DIR=$PWD/target/ci
mkdir -p "$CI_DIR"

# No step may reach the real Slack, whatever the environment holds.
export SLACK_API_URL=http://127.0.0.1:9/api
unset SLACK_BOT_TOKEN SLACK_APP_TOKEN SLACK_SIGNING_SECRET

# A first build gains nothing from it, and takes longer.
export CARGO_INCREMENTAL=${CARGO_INCREMENTAL:-0}

# at_exit COMMAND...: runs it when the step ends, however it ends. The last one given runs first.
cleanup=
at_exit() {
    cleanup="${*@Q} || true; $cleanup"
    # shellcheck disable=SC2064 # the commands are already quoted
    trap "$cleanup" EXIT
}

# in_turn WHAT COMMAND...: runs it while no other step is setting up the same thing.
in_turn() (
    exec 9>"$CI_DIR/$1.lock"
    flock 9
    "${@:2}" 9>&-
)

# need_debian PACKAGE...: installs those that are missing.
need_debian() {
    in_turn debian install_debian "$@"
}

install_debian() {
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
    in_turn python install_python
    export PATH=$CI_DIR/venv/bin:$PATH
}

install_python() {
    local venv=$CI_DIR/venv
    if ! cmp -s .ci/requirements.txt "$venv/requirements.txt"; then
        python3 -c 'import ensurepip' 2>/dev/null || need_debian python3 python3-venv
        python3 -m venv "$venv"
        "$venv/bin/pip" install --quiet --no-compile --disable-pip-version-check --requirement .ci/requirements.txt
        cp .ci/requirements.txt "$venv/"
    fi
}

# need_node: puts the tools of .ci/package.json first on PATH.
need_node() {
    command -v npm >/dev/null || need_debian nodejs npm
    PATH=$(node_project .ci)/node_modules/.bin:$PATH
}

# node_project DIRECTORY: prints the path of a copy of it, with its packages installed.
node_project() {
    in_turn node install_node_project "$1"
}

install_node_project() {
    local copy=$CI_DIR/node/$1
    mkdir -p "$copy"
    files "$1" | xargs cp --parents --target-directory "$CI_DIR/node"
    if [[ -f $1/package.json ]]; then
        npm install --prefix "$copy" --loglevel error --no-audit --no-fund --ignore-scripts >&2 || return
    fi
    echo "$copy"
}

# need_shared WHAT: finds the third-party samples that are kept outside the repository, or ends the step. It fails
# if it was told where they are, and otherwise counts as not checked.
need_shared() {
    local folder=${SIGNOFF_TEST_SHARED:-../shared}
    if [[ ! -d $folder/slack ]]; then
        echo "Cannot run $1: there is no $folder/slack. SIGNOFF_TEST_SHARED says where it is." >&2
        [[ -v SIGNOFF_TEST_SHARED ]] && exit 1
        exit "$NOT_CHECKED"
    fi
    SIGNOFF_TEST_SHARED=$(realpath "$folder")
    export SIGNOFF_TEST_SHARED
}

# need_binary: builds target/debug/signoff as the tests do. `cargo build` would compile it again, for other features.
need_binary() {
    cargo test --locked --quiet --no-run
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
        --options "-h 127.0.0.1 -p $port -k $data -c max_connections=500 -c fsync=${POSTGRES_FSYNC:-off}"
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
