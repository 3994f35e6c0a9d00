#!/usr/bin/env bash
set -euo pipefail

id=$1 timestamp=$2 signatures=$3 body=$(cat)
[[ $timestamp =~ ^[0-9]+$ ]] || exit 1
age=$(($(date +%s) - timestamp))
((${age#-} <= 300)) || exit 1

key=$(base64 -d <<<"${WEBHOOK_SECRET#whsec_}" | od -An -vtx1 | tr -d ' \n')
expected=$(printf %s "$id.$timestamp.$body" | openssl dgst -sha256 -mac HMAC -macopt "hexkey:$key" -binary | base64)
[[ " $signatures " == *" v1,$expected "* ]] || exit 1
jq -r .gate <<<"$body"
