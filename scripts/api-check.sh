#!/bin/sh
# Fails if a program written against a release would no longer compile. The
# argument is the apidiff program, which exits 0 whatever it finds.
set -eu
apidiff=$1
status=0
for released in testdata/compat/*/api/*.export; do
	package=$(basename "$released" .export)
	breaks=$("$apidiff" -incompatible "$released" "./$package")
	if [ -n "$breaks" ]; then
		printf 'package %s breaks the API in %s:\n%s\n' "$package" "$released" "$breaks" >&2
		status=1
	fi
done
exit $status
