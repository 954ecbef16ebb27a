#!/bin/sh
# Usage: build.sh OUT
# Builds the service OUT/Gallery.dll, with its PDB beside it, and its library
# OUT/Imaging.dll, with its PDB inside.
set -eu
here=$(dirname "$0")
sh "$here/../compile.sh" "$1" Imaging NETCore -target:library -debug:embedded "$here/Imaging.cs"
rm "$1/Imaging.runtimeconfig.json"
sh "$here/../compile.sh" "$1" Gallery AspNetCore -debug:portable -reference:"$1/Imaging.dll" \
	"$here/Program.cs" "$here/Photos.cs" "$here/Feed.cs" "$here/Load.cs" "$here/Ledger.cs"
