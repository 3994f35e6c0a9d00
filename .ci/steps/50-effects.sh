#!/usr/bin/env bash
# Email against aiosmtpd, with TLS and a login, and the GitHub Action's scripts against the server.
source .ci/lib.sh
need_debian jq
need_python

run_ignored effects::
