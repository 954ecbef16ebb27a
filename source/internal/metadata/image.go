package metadata

import (
	"errors"
	"fmt"
	"io"
)

// A Layout says how a PE image lies in a file or in memory.
type Layout uint8

const (
	// Flat is the layout of a file. The runtime keeps plain IL assemblies like this too.
	Flat Layout = iota
	// Mapped has each section at its relative virtual address (RVA).
	Mapped
)

// An Image is an assembly in the PE format (II.25). It reads only what is asked
// for, which matters in a dump that holds only parts of it. That, and the Mapped
// layout, is why debug/pe does not serve.
type Image struct {
	r        io.ReaderAt
	layout   Layout
	sections []section

	debug, metadata, native extent
}

// An extent is a part of an image, by its RVA.
type extent struct{ rva, size uint32 }

func readExtent(c *cursor) extent { return extent{rva: c.u32(), size: c.u32()} }

type section struct {
	extent
	fileOffset uint32
}

var errNoAssembly = errors.New("this is not a .NET assembly")

// OpenImage reads the headers of the image that starts at offset 0 of r.
func OpenImage(r io.ReaderAt, layout Layout) (*Image, error) {
	im := &Image{r: r, layout: layout}
	cliHeader, err := im.readHeaders()
	if err != nil {
		return nil, err
	}
	const cliHeaderBytes = 72
	if cliHeader.size < cliHeaderBytes {
		return nil, fmt.Errorf("%w: it has no CLI header", errNoAssembly)
	}
	header, err := im.read(extent{cliHeader.rva, cliHeaderBytes})
	if err != nil {
		return nil, fmt.Errorf("reading the assembly's CLI header: %w", err)
	}
	im.metadata = readExtent(&cursor{data: header[8:]})
	im.native = readExtent(&cursor{data: header[64:]})
	return im, nil
}

func (im *Image) readHeaders() (cliHeader extent, err error) {
	const dosBytes, fileHeaderBytes, sectionBytes, mostSections = 64, 24, 40, 96
	dos, err := readAt(im.r, 0, dosBytes)
	if err != nil || string(dos[:2]) != "MZ" {
		return extent{}, fmt.Errorf("%w: it does not start with a PE header", errNoAssembly)
	}
	start := int64((&cursor{data: dos[dosBytes-4:]}).u32())
	fileHeader, err := readAt(im.r, start, fileHeaderBytes)
	if err != nil || string(fileHeader[:4]) != "PE\x00\x00" {
		return extent{}, fmt.Errorf("%w: it has no PE signature", errNoAssembly)
	}
	sections := min((&cursor{data: fileHeader[6:]}).u16(), mostSections)
	optionalBytes := (&cursor{data: fileHeader[20:]}).u16()
	rest, err := readAt(im.r, start+fileHeaderBytes, int64(optionalBytes)+int64(sections)*sectionBytes)
	if err != nil {
		return extent{}, fmt.Errorf("reading the assembly's headers: %w", err)
	}
	c := cursor{data: rest}
	optional := c.bytes(uint32(optionalBytes))
	for range sections {
		c.bytes(8 + 4) // the name, and the size in memory
		im.sections = append(im.sections, section{readExtent(&c), c.u32()})
		c.bytes(16)
	}
	const debugDirectory, cliDirectory = 6, 14
	im.debug = directory(optional, debugDirectory)
	return directory(optional, cliDirectory), nil
}

// directory returns an entry of the list that ends the optional header.
func directory(optional []byte, number uint32) extent {
	const magic64 = 0x20b
	c := cursor{data: optional}
	if c.u16() == magic64 {
		c.bytes(16)
	}
	c.bytes(94 + 8*number)
	return readExtent(&c)
}

func (im *Image) read(e extent) ([]byte, error) {
	if im.layout == Mapped {
		return readAt(im.r, int64(e.rva), int64(e.size))
	}
	for _, s := range im.sections {
		if e.rva >= s.rva && e.rva-s.rva < s.size {
			return readAt(im.r, int64(s.fileOffset)+int64(e.rva-s.rva), int64(e.size))
		}
	}
	return nil, fmt.Errorf("the address %#x lies in no section", e.rva)
}

// Metadata reads and parses the image's metadata.
func (im *Image) Metadata() (*Metadata, error) {
	data, err := im.read(im.metadata)
	if err != nil {
		return nil, fmt.Errorf("reading the assembly's metadata: %w", err)
	}
	return Parse(data)
}
