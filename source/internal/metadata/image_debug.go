package metadata

import (
	"bytes"
	"compress/flate"
	"errors"
	"fmt"
	"io"
)

// The kinds of entry in an image's debug directory.
const (
	codeViewEntry    = 2
	embeddedPDBEntry = 17
)

// A PDBReference tells which portable PDB belongs to an image.
type PDBReference struct {
	ID   GUID
	Name string // the file's name, without the folders that it was built in
}

// PDBReference returns the image's reference to its portable PDB, or false if it
// was built without one.
func (im *Image) PDBReference() (PDBReference, bool) {
	const portableVersion = 0x504d
	for _, entry := range im.debugEntries(codeViewEntry) {
		// A precompiled image has a second entry, for the symbols of its machine code.
		if entry.minorVersion != portableVersion {
			continue
		}
		data, err := im.read(entry.data)
		c := cursor{data: data}
		if err != nil || string(c.bytes(4)) != "RSDS" {
			break
		}
		var reference PDBReference
		copy(reference.ID[:], c.bytes(uint32(len(reference.ID))))
		c.u32() // the age
		path, _, _ := bytes.Cut(c.data, []byte{0})
		reference.Name = baseName(path)
		return reference, !c.failed
	}
	return PDBReference{}, false
}

// ErrNoEmbeddedPDB says that an image's PDB, if it has one, is a file of its own.
var ErrNoEmbeddedPDB = errors.New("the assembly has no embedded PDB")

// EmbeddedPDB unpacks the PDB that lies inside the image.
func (im *Image) EmbeddedPDB() (*PDB, error) {
	entries := im.debugEntries(embeddedPDBEntry)
	if len(entries) == 0 {
		return nil, ErrNoEmbeddedPDB
	}
	packed, err := im.read(entries[0].data)
	if err != nil {
		return nil, fmt.Errorf("reading the embedded PDB: %w", err)
	}
	c := cursor{data: packed}
	magic, size := string(c.bytes(4)), c.u32()
	if magic != "MPDB" || size > maxBytes {
		return nil, errors.New("the embedded PDB has a damaged header")
	}
	data, err := io.ReadAll(io.LimitReader(flate.NewReader(bytes.NewReader(c.data)), int64(size)))
	if err != nil {
		return nil, fmt.Errorf("unpacking the embedded PDB: %w", err)
	}
	return ParsePDB(data)
}

type debugEntry struct {
	minorVersion uint16
	data         extent
}

// debugEntries lists the entries of one kind. An unreadable directory has none.
func (im *Image) debugEntries(kind uint32) (entries []debugEntry) {
	const entryBytes, mostEntries = 28, 64
	data, _ := im.read(extent{im.debug.rva, min(im.debug.size, mostEntries*entryBytes)})
	for c := (cursor{data: data}); len(c.data) >= entryBytes; {
		c.bytes(4 + 4 + 2) // flags, a time stamp and the major version
		minorVersion, entryKind, size, rva := c.u16(), c.u32(), c.u32(), c.u32()
		c.u32() // the offset in the file
		if entryKind == kind {
			entries = append(entries, debugEntry{minorVersion, extent{rva, size}})
		}
	}
	return entries
}
