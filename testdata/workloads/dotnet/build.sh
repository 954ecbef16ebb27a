#!/bin/sh
# Usage: build.sh OUT
# Builds OUT/Workload.dll, without a PDB.
set -eu
here=$(dirname "$0")
sh "$here/../compile.sh" "$1" Workload NETCore "$here"/*.cs "$here"/../common/*.cs
