#!/bin/sh
# Runs the race detector on every package that starts a goroutine, in its code
# or in its tests. The detector needs cgo, and so a C compiler.
set -eu
starts='^[[:space:]]*go [[:alpha:]_(]|\.Go\(|AfterFunc\(|InParts(Of)?\('
packages=$(go list -f '{{.Dir}}' ./... | while read -r folder; do
	if grep -qE "$starts" "$folder"/*.go; then
		echo ".${folder#"$PWD"}"
	fi
done)
if [ -z "$packages" ]; then
	echo "found no package that starts a goroutine" >&2
	exit 1
fi

# The detector slows code tenfold, so -short leaves out the tests that repeat
# the same paths over much input (heaptest.Slow). The scripts run hundreds of
# commands, and each would otherwise sleep for a second as it exits.
# shellcheck disable=SC2086 # each package is an argument
GORACE=atexit_sleep_ms=0 CGO_ENABLED=1 go test -race -short -count=1 -timeout 30m "$@" $packages
