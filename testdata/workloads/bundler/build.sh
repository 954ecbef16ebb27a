#!/bin/sh
# Usage: build.sh OUT
# Builds OUT/Bundler.dll.
set -eu
here=$(dirname "$0")
sh "$here/../compile.sh" "$1" Bundler NETCore "$here"/*.cs
