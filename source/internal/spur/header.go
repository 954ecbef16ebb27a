package spur

import (
	"encoding/binary"
	"errors"
	"fmt"
)

const (
	// launcherBytes is the room for a script that may come before the header.
	launcherBytes = 512
	maxHeaderSize = 4096

	littleEndianFloats = 2 // in the header's flags
)

// A fileHeader holds what the reader needs of an image's header.
type fileHeader struct {
	format       uint64
	wordSize     int
	end          int // where in a single file the first segment starts
	dataSize     uint64
	base         uint64
	specials     uint64
	flags        uint64
	firstSegment uint64
	freeBytes    uint64
	hasFreeBytes bool
}

// A signature is the format number of an image, and how it was found.
type signature struct {
	format    uint64
	offset    int
	bigEndian bool
}

// Detect reports whether a file starts like a Smalltalk image, also one of the
// older kinds that Read refuses.
func Detect(head []byte) bool {
	_, ok := findSignature(head)
	return ok
}

func findSignature(head []byte) (signature, bool) {
	if s, ok := signatureAt(head, 0); ok {
		return s, true
	}
	// Any file may hold a format number by chance this far in, so the header's
	// size has to follow.
	s, ok := signatureAt(head, launcherBytes)
	if !ok || len(head) < launcherBytes+8 {
		return signature{}, false
	}
	size := s.order().Uint32(head[launcherBytes+4:])
	return s, size == 64 || size == 128
}

func signatureAt(head []byte, offset int) (signature, bool) {
	if len(head) < offset+4 {
		return signature{}, false
	}
	head = head[offset:]
	candidates := []signature{
		{uint64(binary.LittleEndian.Uint32(head)), offset, false},
		{uint64(binary.BigEndian.Uint32(head)), offset, true},
	}
	if len(head) >= 8 {
		candidates = append(candidates, signature{binary.BigEndian.Uint64(head), offset, true})
	}
	for _, s := range candidates {
		if wordSizeOf(s.format) != 0 || isPreSpur(s.format) || s.format == earlySpur64 {
			return s, true
		}
	}
	return signature{}, false
}

func (s signature) order() binary.ByteOrder {
	if s.bigEndian {
		return binary.BigEndian
	}
	return binary.LittleEndian
}

const earlySpur64 = 68019

// wordSizeOf returns 0 for a format that cannot be read.
func wordSizeOf(format uint64) int {
	const severalBytecodeSets = 0x200
	switch format {
	case 6521, 6521 | severalBytecodeSets:
		return 4
	case 68021, 68021 | severalBytecodeSets:
		return 8
	}
	return 0
}

func isPreSpur(format uint64) bool {
	switch format {
	case 6501, 6502, 6504, 6505, 68000, 68002, 68003, 68004:
		return true
	}
	return false
}

// refusal says why an image of this kind cannot be read, or is nil.
func (s signature) refusal() error {
	switch {
	case isPreSpur(s.format):
		return fmt.Errorf("this is a pre-Spur image (format %d), whose objects cannot be pinned; heapsnap reads Spur images: Squeak 5, Pharo 5, Cuis 5 and later", s.format)
	case s.format == earlySpur64:
		return fmt.Errorf("this is an early 64-bit Spur image (format %d); heapsnap reads formats 6521, 7033, 68021 and 68533, so use a later image", s.format)
	case wordSizeOf(s.format) == 0:
		return fmt.Errorf("image format %d is unknown; heapsnap reads formats 6521, 7033, 68021 and 68533", s.format)
	case s.bigEndian:
		return fmt.Errorf("this is a big-endian Spur image (format %d); heapsnap reads images that were saved on a little-endian machine", s.format)
	}
	return nil
}

func parseHeader(head []byte) (fileHeader, error) {
	s, ok := findSignature(head)
	if !ok {
		return fileHeader{}, errors.New("this is not a Spur image: it does not start with an image format number")
	}
	if err := s.refusal(); err != nil {
		return fileHeader{}, err
	}
	w := wordSizeOf(s.format)
	fields := head[s.offset:]
	if len(fields) < 16*w {
		return fileHeader{}, fmt.Errorf("the Spur image is cut off inside its header, at byte %d; copy or save it again", len(head))
	}
	size := binary.LittleEndian.Uint32(fields[4:])
	if size < uint32(16*w) || size > maxHeaderSize || size%unit != 0 {
		return fileHeader{}, fmt.Errorf("the Spur image is damaged: its header claims to be %d bytes long; copy or save it again", size)
	}
	// Two 32-bit fields come first, and 16 bytes of VM settings after the sixth word.
	word := func(skipped, index int) uint64 { return wordAt(fields, skipped+index*w, w) }
	return fileHeader{
		format: s.format, wordSize: w, end: s.offset + int(size),
		dataSize: word(8, 0), base: word(8, 1), specials: word(8, 2), flags: word(8, 5),
		firstSegment: word(24, 6), freeBytes: word(24, 7), hasFreeBytes: true,
	}, nil
}

func wordAt(data []byte, offset, size int) uint64 {
	if size == 4 {
		return uint64(binary.LittleEndian.Uint32(data[offset:]))
	}
	return binary.LittleEndian.Uint64(data[offset:])
}
