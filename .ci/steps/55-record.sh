#!/usr/bin/env bash
# The record's checkpoints and proofs, as Go's sumdb packages read them. The Go is linted too.
source .ci/lib.sh
need_debian golang-go golang-golang-x-mod-dev

export GO111MODULE=off GOPATH=/usr/share/gocode GOCACHE=$CI_DIR/go SIGNOFF_TEST_SUMDB=$CI_DIR/sumdb
program=tests/it/record/sumdb.go
gofmt "$program" | diff "$program" -
go vet "$program"
go build -o "$SIGNOFF_TEST_SUMDB" "$program"

run_ignored record::others::
