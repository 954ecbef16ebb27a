#!/bin/sh
# Usage: build.sh OUT
# Builds the service that leaks as OUT/leaking/Scans.dll, and the one that does not as OUT/fixed/Scans.dll.
set -eu
here=$(dirname "$0")
sh "$here/../compile.sh" "$1/leaking" Scans AspNetCore -debug:portable "$here/Program.cs" "$here/Barcodes.cs"
sh "$here/../compile.sh" "$1/fixed" Scans AspNetCore -debug:portable "$here/Program.cs" "$here/BarcodesFixed.cs"
