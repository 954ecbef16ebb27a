#!/bin/sh
# Builds the profiler for each architecture, into the given folder or this one.
# It needs clang and lld. The committed builds are those of Debian 12's version 14.
set -eu
here=$(dirname "$0")
out=${1:-$here}
sum=$(sha256sum <"$here/pins.c" | cut -d' ' -f1)
for pair in amd64:x86_64 arm64:aarch64; do
	"${CLANG:-clang}" --target="${pair#*:}-linux-gnu" -Wall -Wextra -Werror -Os -fPIC -fvisibility=hidden \
		-ffreestanding -fno-ident -fno-stack-protector -DSOURCE_SHA256="\"$sum\"" \
		-shared -nostdlib -fuse-ld=lld -Wl,--strip-all,--build-id=none,--hash-style=both,-z,noexecstack \
		-o "$out/pins_${pair%:*}.so" "$here/pins.c"
	chmod 644 "$out/pins_${pair%:*}.so"
done
