#!/bin/sh
# Usage: build.sh OUT
# Builds OUT/Workload.dll, for .NET 6 and later, without a PDB.
set -eu
here=$(dirname "$0")
OLDEST=6 sh "$here/../compile.sh" "$1" Workload NETCore "$here"/*.cs "$here"/../common/*.cs
