#!/bin/sh
# Usage: build.sh OUT
# Builds OUT/Workload.dll, which runs on .NET 8 and later. It takes the compiler
# from the .NET 10 SDK and the libraries from the .NET 8 runtime, both under
# $HEAPSNAP_TOOLS, and needs no NuGet.
set -eu
here=$(dirname "$0")
out=$1
tools=${HEAPSNAP_TOOLS:-$HOME/.cache/heapsnap}
sdk=$tools/dotnet10/lib/dotnet
set --
for library in "$tools"/dotnet8/lib/dotnet/shared/Microsoft.NETCore.App/*/System*.dll; do
	set -- "$@" "-reference:$library"
done
mkdir -p "$out"
DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1 DOTNET_LTTNG=0 "$sdk/dotnet" "$sdk"/sdk/*/Roslyn/bincore/csc.dll \
	-nologo -noconfig -unsafe -optimize+ -deterministic -warnaserror -nowarn:649 -out:"$out/Workload.dll" \
	"$@" "$here"/*.cs "$here"/../common/*.cs
cat >"$out/Workload.runtimeconfig.json" <<'END'
{"runtimeOptions": {
  "framework": {"name": "Microsoft.NETCore.App", "version": "8.0.0"}, "rollForward": "LatestMajor",
  "configProperties": {"System.Globalization.Invariant": true}
}}
END
