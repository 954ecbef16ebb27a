#!/bin/sh
# Usage: compile.sh OUT NAME FRAMEWORK [OPTION | SOURCE]...
# Builds OUT/NAME.dll, which runs on .NET 8 and later. FRAMEWORK is NETCore or
# AspNetCore. It takes the compiler from the .NET 10 SDK and the libraries from
# .NET 8, both under $HEAPSNAP_TOOLS, and needs no NuGet. OLDEST names another
# version than 8.
set -eu
out=$1 name=$2 framework=Microsoft.$3.App
tools=${HEAPSNAP_TOOLS:-$HOME/.cache/heapsnap}
sdk=$tools/dotnet10/lib/dotnet
oldest=${OLDEST:-8}
libraries=$tools/dotnet$oldest
[ "$3" = NETCore ] || libraries=$tools/aspnet8
shift 3
for library in "$libraries"/lib/dotnet/shared/*/*/*.dll; do
	set -- "$@" "-reference:$library"
done
mkdir -p "$out"
DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1 DOTNET_LTTNG=0 DOTNET_CLI_TELEMETRY_OPTOUT=1 \
	"$sdk/dotnet" "$sdk"/sdk/*/Roslyn/bincore/csc.dll \
	-nologo -noconfig -unsafe -optimize+ -deterministic -warnaserror -nowarn:649 -out:"$out/$name.dll" "$@"
cat >"$out/$name.runtimeconfig.json" <<END
{"runtimeOptions": {
  "framework": {"name": "$framework", "version": "$oldest.0.0"}, "rollForward": "LatestMajor",
  "configProperties": {"System.Globalization.Invariant": true}
}}
END
