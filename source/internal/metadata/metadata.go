// Package metadata reads the metadata of .NET assemblies, as partition II of
// ECMA-335 defines it, and portable PDBs, which have the same form.
//
// Metadata is a few heaps (of strings, blobs and GUIDs) and a run of tables whose
// cells point into those heaps and at one another's rows. Rows count from 1.
// [Parse] takes bare metadata, and [OpenImage] finds it in a PE file. Both check
// that the tables lie within the data. After that nothing fails: a row or a heap
// entry that does not exist reads as the zero value.
package metadata

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/heapsnap/heapsnap/internal/limit"
)

// maxBytes bounds metadata and PDBs. The runtime's largest library has 4 MB.
const maxBytes = 256 << 20

// Metadata describes one module. It is safe for concurrent use.
type Metadata struct {
	strings, blobs, guids []byte
	pdb                   []byte // the stream #Pdb
	tables                [tableCount]table

	// These give a TypeDef row for each row of TypeDef, Field and MethodDef.
	enclosing, fieldOwners, methodOwners []uint32
}

// Read parses the bare metadata that lies at an offset of r, which may be an
// address in a process's memory.
func Read(r io.ReaderAt, offset, size int64) (*Metadata, error) {
	data, err := readAt(r, offset, size)
	if err != nil {
		return nil, fmt.Errorf("reading metadata: %w", err)
	}
	return Parse(data)
}

// Parse reads bare metadata, which starts with "BSJB". The result refers to data.
func Parse(data []byte) (*Metadata, error) {
	root := cursor{data: data}
	if string(root.bytes(4)) != "BSJB" {
		return nil, errors.New("this is not .NET metadata: it does not start with BSJB")
	}
	root.bytes(2 + 2 + 4)  // version numbers, and a reserved word
	root.bytes(root.u32()) // the version as text
	root.u16()             // flags
	m := new(Metadata)
	var tables []byte
	allWide := false
	for range root.u16() {
		offset, size, name := uint64(root.u32()), uint64(root.u32()), root.paddedName()
		if root.failed || offset+size > uint64(len(data)) {
			return nil, fmt.Errorf("the metadata is cut off or damaged at its stream %q", name)
		}
		switch stream := data[offset : offset+size]; name {
		case "#~", "#-":
			tables = stream
		case "#Strings":
			m.strings = stream
		case "#Blob":
			m.blobs = stream
		case "#GUID":
			m.guids = stream
		case "#Pdb":
			m.pdb = stream
		case "#JTD":
			allWide = true
		}
	}
	if err := m.layOutTables(tables, allWide); err != nil {
		return nil, err
	}
	m.linkTypes()
	return m, nil
}

// text returns an entry of the string heap, cut at the longest name that a recording can hold.
func (m *Metadata) text(offset uint32) string {
	if uint64(offset) >= uint64(len(m.strings)) {
		return ""
	}
	rest := m.strings[offset:]
	text, _, _ := bytes.Cut(rest[:min(len(rest), limit.NameBytes)], []byte{0})
	return string(text)
}

func (m *Metadata) blob(offset uint32) []byte {
	c := cursor{data: m.blobs}
	c.bytes(offset)
	return c.bytes(c.compressed())
}

// A GUID is given in the order of its bytes in a file.
type GUID [16]byte

func (m *Metadata) guid(index uint32) (guid GUID) {
	if index > 0 && uint64(index) <= uint64(len(m.guids)/len(guid)) {
		copy(guid[:], m.guids[int(index-1)*len(guid):])
	}
	return guid
}

// readAt reads exactly size bytes. Its buffer grows with what is really there, so
// a false size costs nothing.
func readAt(r io.ReaderAt, offset, size int64) ([]byte, error) {
	if offset < 0 || size < 0 || size > maxBytes {
		return nil, fmt.Errorf("%d bytes at %#x are outside the limit of %d MB", size, offset, maxBytes>>20)
	}
	data, err := io.ReadAll(io.NewSectionReader(r, offset, size))
	if int64(len(data)) == size {
		return data, nil
	}
	if err == nil {
		err = io.ErrUnexpectedEOF
	}
	return nil, fmt.Errorf("only %d of the %d bytes at %#x are there: %w", len(data), size, offset, err)
}

// A cursor decodes little-endian data. Past the end it gives zeros, and notes that it failed.
type cursor struct {
	data   []byte
	failed bool
}

func (c *cursor) bytes(n uint32) []byte {
	if uint64(n) > uint64(len(c.data)) {
		c.data, c.failed = nil, true
		return nil
	}
	taken := c.data[:n:n]
	c.data = c.data[n:]
	return taken
}

func (c *cursor) number(size uint32) uint64 {
	var word [8]byte
	copy(word[:], c.bytes(size))
	return binary.LittleEndian.Uint64(word[:])
}

func (c *cursor) u8() uint8   { return uint8(c.number(1)) }
func (c *cursor) u16() uint16 { return uint16(c.number(2)) }
func (c *cursor) u32() uint32 { return uint32(c.number(4)) }
func (c *cursor) u64() uint64 { return c.number(8) }

// paddedName reads a stream's name, which ends in a zero and fills whole 4-byte words.
func (c *cursor) paddedName() string {
	const longest = 32
	name, _, _ := bytes.Cut(c.data[:min(len(c.data), longest)], []byte{0})
	c.bytes(uint32(len(name)+4) &^ 3)
	return string(name)
}

// compressed reads an unsigned number of 1, 2 or 4 bytes (II.23.2).
func (c *cursor) compressed() uint32 {
	value, _ := c.compressedBits()
	return value
}

// signed reads a compressed number whose sign was rotated into its lowest bit.
func (c *cursor) signed() int32 {
	value, bits := c.compressedBits()
	if value&1 == 0 {
		return int32(value >> 1)
	}
	return int32(value>>1) - 1<<(bits-1)
}

func (c *cursor) compressedBits() (value uint32, bits int) {
	switch first := uint32(c.u8()); {
	case first < 0x80:
		return first, 7
	case first < 0xc0:
		return first&0x3f<<8 | uint32(c.u8()), 14
	case first < 0xe0:
		return first&0x1f<<24 | uint32(c.u8())<<16 | uint32(c.u8())<<8 | uint32(c.u8()), 29
	}
	c.data, c.failed = nil, true
	return 0, 7
}
