#!/usr/bin/env bash
# The systemd unit, as systemd reads it. It is not started.
source .ci/lib.sh
need_debian systemd

# systemd insists that the program exists.
folder=$(mktemp -d)
at_exit rm -rf "$folder"
sed 's|/usr/local/bin/signoff|/bin/true|' deploy/signoff.service >"$folder/signoff.service"
systemd-analyze verify --recursive-errors=no "$folder/signoff.service"
