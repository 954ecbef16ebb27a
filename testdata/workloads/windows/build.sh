#!/bin/sh
# Usage: build.sh OUT
# Builds OUT/Chat.dll, which runs only on Windows.
set -eu
here=$(dirname "$0")
sh "$here/../compile.sh" "$1" Chat NETCore "$here"/*.cs
