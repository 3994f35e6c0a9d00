# shellcheck shell=sh
# Starts the binary named by SIGNOFF_BIN against the driver's stand-in.
set -eu
export SIGNOFF_CONFIG="$DATA/signoff.toml" SIGNOFF_DATABASE="$DATABASE" SIGNOFF_LISTEN="127.0.0.1:$PORT"
unset SLACK_APP_TOKEN
if [ ! -f "$DATA/token" ]; then
  sed "s|STAND_IN|$STAND_IN|" signoff.toml ${EXTRA:+"$EXTRA"} >"$SIGNOFF_CONFIG"
  "$SIGNOFF_BIN" record key >/dev/null
  "$SIGNOFF_BIN" token create --agent bench >"$DATA/token"
fi
exec "$SIGNOFF_BIN" serve
