#!/usr/bin/env bash
set -euo pipefail

while :; do
    gate=$(curl -sS --max-time 60 "$SIGNOFF_URL/v1/gates/$1/wait?timeout=25s" \
        -H "Authorization: Bearer $SIGNOFF_TOKEN") || gate=
    case $(jq -r '.settled // .status' <<<"$gate") in
    true) jq -r .state <<<"$gate" && exit ;;
    4??) jq -r .detail <<<"$gate" >&2 && exit 1 ;;
    *) sleep 1 ;; # still open, or the server is restarting
    esac
done
