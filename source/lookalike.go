package source

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"
)

// What a file is comes from its content alone. But a search must also decide
// whether a file that it cannot read was meant to be a capture, since to pass over
// that one would let a gate approve what it has not seen. Here the name counts too.

var (
	captureExtensions = []string{".heapsnap", ".nettrace", ".mlpd", ".image", ".gcdump", ".dmp", ".mdmp"}
	archiveExtensions = []string{".zip", ".tar", ".tgz", ".tzst", ".txz", ".tbz2", ".7z", ".rar"}

	// outerExtensions are those that compression, encryption, a download or a numbered
	// copy adds to a file's own name.
	outerExtensions = regexp.MustCompile(`(\.(gz|zstd?|xz|bz2|lz4?|lzma|br|gpg|age|enc|part|partial|crdownload|bak|\d+))+$`)

	// otherExtensions are those of files that commonly lie beside captures, and are none.
	otherExtensions = strings.Fields(`
		.txt .log .md .csv .tsv .json .xml .trx .html .css .js .yml .yaml .toml .pdf .binlog .parquet .pprof
		.png .jpg .jpeg .gif .svg .ico .psd .mp4 .webm .ttf .woff .woff2
		.dll .exe .so .dylib .a .pdb .jar .nupkg .deb .rpm .changes .sources .st .cs`)
)

// ownName returns a name in lower case, and without its outer extensions.
func ownName(name string) string { return outerExtensions.ReplaceAllString(strings.ToLower(name), "") }

// extensionsOf returns the extension of a file's own name and, if that is an
// archive's, the one before it: ".heapsnap" and ".tar" for app.heapsnap.tar.gz.
func extensionsOf(name string) (content, archive string) {
	name = ownName(name)
	if slices.Contains(archiveExtensions, path.Ext(name)) {
		archive = path.Ext(name)
	}
	return path.Ext(strings.TrimSuffix(name, archive)), archive
}

func namedLikeCapture(name string) bool {
	content, _ := extensionsOf(name)
	return slices.Contains(captureExtensions, content)
}

// namedLikeCore goes by the names that the kernel and createdump give. Other files have
// them too, so they count only for a file whose content says nothing.
func namedLikeCore(name string) bool {
	base := path.Base(memberName(ownName(name)))
	return base == "core" || base == "coredump" || path.Ext(base) == ".core"
}

// mayHideCapture reports whether a file of this name, refused for this reason, may
// be or hold a capture.
func (r *refusal) mayHideCapture(name string) bool {
	content, archive := extensionsOf(name)
	if archive != "" || slices.Contains(captureExtensions, content) || r.blank && namedLikeCore(name) {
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
