#!/bin/sh
# Usage: bundle-schemas.sh OUT
# Copies the JSON Schemas into the folder OUT, and puts finding.json inside each one that
# refers to it. A release's schemas stand alone, so that a user can take just one.
set -eu
schemas=$(dirname "$0")/../docs/schema
for schema in "$schemas"/*.json; do
	refers=$(grep -c '"\$ref": "finding.json' "$schema" || true)
	awk -v refers="$refers" -v finding="$schemas/finding.json" '
		{ print }
		refers > 0 && $0 == "  \"$defs\": {" {
			printf "    \"finding.json\":"
			while ((getline line < finding) > 0) printf "\n    %s", line
			print ","
		}' "$schema" >"$1/$(basename "$schema")"
done
