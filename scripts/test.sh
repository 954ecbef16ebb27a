#!/bin/sh
# Runs all tests, and says why any were skipped, which go test alone keeps quiet.
set -u
log=$(mktemp)
trap 'rm -f "$log"' EXIT

HEAPSNAP_SKIP_LOG=$log go test -count=1 -timeout 30m ./...
status=$?

# The browser tests are a module of their own. Without a browser they are not even
# compiled, so that their libraries are not downloaded.
if command -v chromium >/dev/null || command -v firefox-esr >/dev/null || [ "${HEAPSNAP_LIVE:-}" = require ]; then
	HEAPSNAP_SKIP_LOG=$log go test -C browsertest -count=1 -timeout 30m ./... || status=$?
else
	echo "neither chromium nor firefox-esr is installed" >>"$log"
fi

sort "$log" | uniq -c | sed 's/^ *\([0-9]*\) /skipped \1: /'
exit $status
