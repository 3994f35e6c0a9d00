# shellcheck shell=sh
# Starts the binary named by SIGNOFF_BIN against the driver's stand-in.
set -eu
data=$(dirname "$DATABASE")
export SIGNOFF_CONFIG="$data/signoff.toml" SIGNOFF_DATABASE="$DATABASE" SIGNOFF_LISTEN="127.0.0.1:$PORT"
unset SLACK_APP_TOKEN
if [ ! -f "$data/token" ]; then
  sed "s|STAND_IN|$STAND_IN|" signoff.toml >"$SIGNOFF_CONFIG"
  "$SIGNOFF_BIN" record key >/dev/null
  "$SIGNOFF_BIN" token create --agent bench >"$data/token"
fi
exec "$SIGNOFF_BIN" serve
