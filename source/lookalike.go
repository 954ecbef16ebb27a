package source

import (
	"bytes"
	"path"
	"slices"
	"strings"
)

// What a file is comes from its content alone. But a search must also decide
// whether a file that it cannot read was meant to be a capture, since to pass over
// that one would let a gate approve what it has not seen. Here the name counts too.

var (
	captureExtensions = []string{".heapsnap", ".nettrace", ".mlpd", ".image", ".gcdump", ".dmp"}
	archiveExtensions = []string{".zip", ".tar", ".tgz", ".tzst", ".txz", ".tbz2", ".7z", ".rar"}
	packerExtensions  = []string{".gz", ".zst", ".zstd", ".xz", ".bz2", ".lz4", ".lzma", ".lz", ".br"}

	// otherExtensions are those of files that commonly lie beside captures, and are none.
	otherExtensions = strings.Fields(`
		.txt .log .md .csv .tsv .json .xml .trx .html .css .js .yml .yaml .toml .pdf .binlog .parquet .pprof
		.png .jpg .jpeg .gif .svg .ico .psd .mp4 .webm .ttf .woff .woff2
		.dll .exe .so .dylib .a .pdb .jar .nupkg .deb .rpm .changes .sources .st .cs`)
)

// extensionsOf returns a name's extension under any compression and, if that is an
// archive's, the one before it: ".heapsnap" and ".tar" for app.heapsnap.tar.gz.
func extensionsOf(name string) (content, archive string) {
	name = strings.ToLower(name)
	for slices.Contains(packerExtensions, path.Ext(name)) {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	if slices.Contains(archiveExtensions, path.Ext(name)) {
		archive = path.Ext(name)
	}
	return path.Ext(strings.TrimSuffix(name, archive)), archive
}

func namedLikeCapture(name string) bool {
	content, _ := extensionsOf(name)
	return slices.Contains(captureExtensions, content)
}

// mayHideCapture reports whether a file of this name, refused for this reason, may
// be or hold a capture.
func (r *refusal) mayHideCapture(name string) bool {
	content, archive := extensionsOf(name)
	if archive != "" || slices.Contains(captureExtensions, content) {
		return true
	}
	return r.opaque && !slices.Contains(otherExtensions, content)
}

// hasDamagedMagic reports whether a head that is of no known kind would be of one
// with another first byte.
func hasDamagedMagic(head []byte) bool {
	const tarMagicOffset = 257
	if hasPrefix(head[1:], "\x8b\x08", "K\x03\x04", "\xb5\x2f\xfd") || holdsNumber(head, tarMagicOffset, "ustar\x00", "ustar  \x00") {
		return true
	}
	mended := bytes.Clone(head)
	for first := range 256 {
		mended[0] = byte(first)
		if slices.ContainsFunc(formats, func(f format) bool { return f.detect(mended) }) {
			return true
		}
	}
	return false
}
