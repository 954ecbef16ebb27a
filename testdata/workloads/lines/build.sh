#!/bin/sh
# Usage: build.sh OUT
# Builds OUT/System.Lines.dll, with its PDB beside it.
set -eu
here=$(dirname "$0")
sh "$here/../compile.sh" "$1" System.Lines NETCore -debug:portable "$here"/*.cs
