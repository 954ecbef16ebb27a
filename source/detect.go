package source

import (
	"bytes"
	"encoding/binary"
	"errors"
	"strconv"
	"strings"
)

// A wrapper holds other bytes. Its value is its name in messages.
type wrapper string

const (
	gzipStream wrapper = "gzip stream"
	zstdStream wrapper = "zstd stream"
	zipArchive wrapper = "zip archive"
	tarArchive wrapper = "tar archive"
)

// A kind is what some bytes are. Exactly one field is set.
type kind struct {
	format  *format
	wrapper wrapper
	refusal *refusal
}

// detect tells what a file is from its head. The order matters twice: a Spur
// image may start at byte 512, where a tar has its first member, and a .heapsnap
// file is also a zstd stream.
func detect(head []byte) kind {
	switch {
	case isTar(head):
		return kind{wrapper: tarArchive}
	case hasPrefix(head, "\x1f\x8b\x08"):
		return kind{wrapper: gzipStream}
	case hasPrefix(head, "PK\x03\x04", "PK\x05\x06"):
		return kind{wrapper: zipArchive}
	}
	for i := range formats {
		if formats[i].detect(head) {
			return kind{format: &formats[i]}
		}
	}
	if isZstd(head) {
		return kind{wrapper: zstdStream}
	}
	return kind{refusal: refuse(head)}
}

func hasPrefix(head []byte, magics ...string) bool {
	for _, magic := range magics {
		if bytes.HasPrefix(head, []byte(magic)) {
			return true
		}
	}
	return false
}

// isZstd accepts a skippable frame too, as parallel compressors begin with one.
func isZstd(head []byte) bool {
	return hasPrefix(head, "\x28\xb5\x2f\xfd") || len(head) >= 4 && binary.LittleEndian.Uint32(head)&^0xf == 0x184d2a50
}

// isTar checks the first header's checksum, since old tars have no magic.
func isTar(head []byte) bool {
	const sumStart, sumEnd = 148, 156
	if len(head) < tarBlock {
		return false
	}
	stated, err := strconv.ParseUint(strings.Trim(string(head[sumStart:sumEnd]), " \x00"), 8, 32)
	var sum uint64
	for i, b := range head[:tarBlock] {
		if sumStart <= i && i < sumEnd {
			b = ' '
		}
		sum += uint64(b)
	}
	return err == nil && sum == stated
}

// A refusal says why a file is no capture.
type refusal struct {
	text string
	// nearMiss marks what people take for a capture. It is worth a word even
	// when it is one file among many.
	nearMiss bool
	// opaque marks a file that could be or hold anything, a capture too.
	opaque bool
	// blank marks a file that is empty or starts with zeros.
	blank bool
	// dump marks a dump that cannot be read.
	dump bool
}

func (r *refusal) Error() string { return r.text }

func asRefusal(err error) *refusal {
	r, _ := errors.AsType[*refusal](err)
	return r
}

const (
	supported     = "heapsnap reads .heapsnap, .nettrace, .gcdump and dumps (.NET), .mlpd (Mono) and Spur images (Pharo, Squeak, Cuis)"
	recordInstead = "record the running process with `heapsnap record dotnet` or `heapsnap record mono`, or save the Smalltalk image"
)

func refuse(head []byte) *refusal {
	nearMiss := func(text string) *refusal { return &refusal{text: text, nearMiss: true} }
	opaque := func(text string) *refusal { return &refusal{text: text, nearMiss: true, opaque: true} }
	switch {
	case len(head) == 0:
		return &refusal{text: "is empty; check that the recording or the copy finished", blank: true}
	case len(bytes.TrimLeft(head, "\x00")) == 0:
		return &refusal{text: "starts with nothing but zeros; check that the recording or the copy finished", blank: true}
	case otherDotnetFile(head) != "":
		return nearMiss(otherDotnetFile(head))
	case hasPrefix(head, serialized):
		return opaque("starts like a .gcdump or a .netperf trace, but is cut off or of another kind; copy it again, or " + takeAHeap)
	case hasPrefix(head, "\xcf\xfa\xed\xfe", "\xce\xfa\xed\xfe") && holdsNumber(head, 12, "\x04\x00\x00\x00"),
		hasPrefix(head, "\xfe\xed\xfa\xcf", "\xfe\xed\xfa\xce") && holdsNumber(head, 12, "\x00\x00\x00\x04"):
		return nearMiss("is a Mach-O core file, which heapsnap does not read; " + recordInstead)
	case hasPrefix(head, "JAVA PROFILE "):
		return nearMiss("is a Java heap dump; " + supported)
	case hasPrefix(head, `{"snapshot":`):
		return nearMiss("is a V8 .heapsnapshot; " + supported)
	case hasPrefix(head, "version https://git-lfs"):
		return opaque("is a Git LFS pointer; fetch the file itself with `git lfs pull`")
	}
	if packer, command := otherPacker(head); packer != "" {
		return opaque("is packed with " + packer + "; unpack it first, with `" + command + "`, or use gzip, zstd, zip or tar")
	}
	if hasDamagedMagic(head) {
		return opaque("looks like a capture or an archive whose first byte is damaged; copy or record it again")
	}
	return &refusal{text: "is not a capture; " + supported}
}

func holdsNumber(head []byte, offset int, encodings ...string) bool {
	return len(head) > offset && hasPrefix(head[offset:], encodings...)
}

func otherPacker(head []byte) (name, command string) {
	switch {
	case hasPrefix(head, "\xfd7zXZ\x00"):
		return "xz", "xz -dk"
	case hasPrefix(head, "BZh") && holdsNumber(head, 4, "1AY&SY"):
		return "bzip2", "bzip2 -dk"
	case hasPrefix(head, "7z\xbc\xaf\x27\x1c"):
		return "7-Zip", "7z x"
	case hasPrefix(head, "\x04\x22\x4d\x18", "\x02\x21\x4c\x18"):
		return "lz4", "lz4 -d"
	case hasPrefix(head, "\x5d\x00\x00") && holdsNumber(head, 5, "\xff\xff\xff\xff\xff\xff\xff\xff"):
		return "lzma", "xz -dk"
	case hasPrefix(head, "LZIP\x01"):
		return "lzip", "lzip -dk"
	case hasPrefix(head, "Rar!\x1a\x07"):
		return "RAR", "unrar x"
	}
	return "", ""
}
