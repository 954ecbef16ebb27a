package metadata

import (
	"bytes"
	"compress/flate"
	"crypto/sha256"
	"encoding/binary"
	"io"
)

// A Bundle is a program that was published as a single file: a native host with its
// assemblies appended, and a list of them at the end.
type Bundle struct {
	data  []byte
	files map[string]bundledFile // by name, without folders
}

type bundledFile struct{ offset, size, packedSize uint64 }

// bundleMarker lies in every host, just after the offset of the list.
var bundleMarker = sha256.Sum256([]byte(".net core bundle\n"))

// ParseBundle reads a program's list of files. Any other data gives an empty Bundle.
// The result refers to data.
func ParseBundle(data []byte) Bundle {
	// This is the form since .NET 6.
	const version, assemblyFile = 6, 1
	before, _, found := bytes.Cut(data, bundleMarker[:])
	if !found || len(before) < 8 {
		return Bundle{}
	}
	c := cursor{data: data[min(binary.LittleEndian.Uint64(before[len(before)-8:]), uint64(len(data))):]}
	major, _, count := c.u32(), c.u32(), c.u32()
	c.countedText() // the bundle's id
	c.bytes(5 * 8)  // where two files of settings lie, and flags
	b := Bundle{data, make(map[string]bundledFile)}
	for ; major == version && count > 0 && !c.failed; count-- {
		file := bundledFile{c.u64(), c.u64(), c.u64()}
		if kind, path := c.u8(), c.countedText(); kind == assemblyFile && !c.failed {
			b.files[baseName(path)] = file
		}
	}
	return b
}

// countedText reads text after its length, which is a varint.
func (c *cursor) countedText() []byte {
	length, size := binary.Uvarint(c.data)
	c.failed = c.failed || size <= 0
	c.bytes(uint32(max(size, 0)))
	return c.bytes(uint32(min(length, maxBytes)))
}

// Assembly returns the file of that name, such as Shop.dll, or nil if it cannot be read.
func (b Bundle) Assembly(name string) []byte {
	file, found := b.files[name]
	if !found || file.offset > uint64(len(b.data)) || max(file.size, file.packedSize) > maxBytes {
		return nil
	}
	c := cursor{data: b.data[file.offset:]}
	if file.packedSize == 0 {
		return c.bytes(uint32(file.size))
	}
	packed := bytes.NewReader(c.bytes(uint32(file.packedSize)))
	data, err := io.ReadAll(io.LimitReader(flate.NewReader(packed), int64(file.size)))
	if err != nil {
		return nil
	}
	return data
}
