#!/bin/sh
# Builds the release archives and their checksums into dist/. PLATFORMS narrows the list.
set -eu
version=$1
platforms=${PLATFORMS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64}

rm -rf dist
mkdir dist
for platform in $platforms; do
	os=${platform%/*}
	arch=${platform#*/}
	name=heapsnap_${version}_${os}_$arch
	echo "$name"
	CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -trimpath -ldflags "-s -w -X main.version=$version" -o "dist/$name/" ./cmd/heapsnap
	cp -R LICENSE README.md CHANGELOG.md docs "dist/$name/"
	sh scripts/bundle-schemas.sh "dist/$name/docs/schema"
	if [ "$os" = windows ]; then
		(cd dist && zip -qr "$name.zip" "$name")
	else
		tar -C dist --numeric-owner -czf "dist/$name.tar.gz" "$name"
	fi
	rm -r "dist/$name"
done

cd dist
if command -v sha256sum >/dev/null; then
	sha256sum heapsnap_* >checksums.txt
else
	shasum -a 256 heapsnap_* >checksums.txt
fi
