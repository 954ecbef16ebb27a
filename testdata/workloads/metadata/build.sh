#!/bin/sh
# Usage: build.sh OUT
# Builds OUT/Lister.dll with its PDB beside it, and OUT/Embedded.dll with the PDB
# inside. Both say that their source was on Windows.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
mkdir -p "$1"
out=$(cd "$1" && pwd)
folders="-pathmap:$here=C:\\src,$out=C:\\out"
sh "$here/../compile.sh" "$out" Lister NETCore -debug:portable "$folders" "$here"/*.cs
sh "$here/../compile.sh" "$out" Embedded NETCore -debug:embedded "$folders" "$here"/*.cs
