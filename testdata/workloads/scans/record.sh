#!/bin/sh
# Usage: record.sh OUT
# Makes the recordings of docs/investigation.md in the folder OUT, with the heapsnap on the PATH.
# --no-values keeps this machine's paths out of them.
set -eu
out=$1
dotnet=${HEAPSNAP_TOOLS:-$HOME/.cache/heapsnap}/aspnet8/lib/dotnet/dotnet
built=$(mktemp -d)
trap 'rm -r "$built"' EXIT
sh "$(dirname "$0")/build.sh" "$built"

"$dotnet" "$built/leaking/Scans.dll" 60 &
sleep 20
heapsnap record dotnet --no-values --pid $! -o "$out/alarm.heapsnap"
heapsnap record dotnet --no-values --pid $! --pin-stacks --every 10s --count 3 -o "$out/scans.heapsnap"
wait $!

heapsnap record dotnet --no-values --pin-stacks --every 5s --count 3 -o "$out/fixed.heapsnap" -- "$dotnet" "$built/fixed/Scans.dll" 25
