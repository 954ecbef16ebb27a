#!/bin/sh
# Runs all tests, and says why any were skipped, which go test alone keeps quiet.
set -u
log=$(mktemp)
trap 'rm -f "$log"' EXIT

HEAPSNAP_SKIP_LOG=$log go test -count=1 -timeout 30m ./...
status=$?
sort "$log" | uniq -c | sed 's/^ *\([0-9]*\) /skipped \1: /'
exit $status
