#!/bin/sh
# Usage: build.sh OUT
# Builds OUT/Dumped.dll.
set -eu
here=$(dirname "$0")
sh "$here/../compile.sh" "$1" Dumped NETCore -nowarn:169,414 "$here"/*.cs
