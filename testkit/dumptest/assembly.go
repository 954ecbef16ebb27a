package dumptest

import (
	"encoding/binary"
	"strings"
)

// AssemblyFile is the name of the file of the process's one assembly.
const AssemblyFile = assemblyName + ".dll"

const assemblyName = "System.Private.CoreLib"

// cells appends the cells of a metadata row, all of two bytes.
func cells(to []byte, values ...int) []byte {
	for _, value := range values {
		to = le.AppendUint16(to, uint16(value))
	}
	return to
}

// metadata writes the tables Module, TypeDef, Field and Assembly. The assembly's name
// ends it, but for padding.
func (b *Builder) metadata() []byte {
	heap := []byte{0}
	text := func(s string) int {
		heap = append(append(heap, s...), 0)
		return len(heap) - len(s) - 1
	}
	var types, fields []byte
	fieldRows := 0
	for _, t := range b.types {
		dot := strings.LastIndex(t.name, ".")
		types = cells(types, 0, 0, text(t.name[dot+1:]), text(t.name[:max(dot, 0)]), 0, fieldRows+1, 1)
		for _, name := range t.fields {
			flags := 0
			if t.statics {
				flags = 0x10
			}
			fields, fieldRows = cells(fields, flags, text(name), 0), fieldRows+1
		}
	}
	const present = 1<<0x00 | 1<<0x02 | 1<<0x04 | 1<<0x20
	tables := le.AppendUint64(le.AppendUint64([]byte{0, 0, 0, 0, 2, 0, 0, 1}, present), 0)
	tables = cells(tables, 1, 0, len(b.types), 0, fieldRows, 0, 1, 0) // the counts, of four bytes
	tables = append(append(cells(tables, 0, 0, 0, 0, 0), types...), fields...)
	tables = cells(tables, 0, 0, 10, 0, 0, 0, 0, 0, 0, text(assemblyName), 0)

	const headerBytes = 56
	root := cells([]byte("BSJB"), 1, 1, 0, 0, 0, 0, 0, 2)
	root = append(cells(root, headerBytes, 0, len(tables), 0), "#~\x00\x00"...)
	root = append(cells(root, headerBytes+len(tables), 0, len(heap), 0), "#Strings\x00\x00\x00\x00"...)
	root = append(root, make([]byte, headerBytes-len(root))...)
	return append(append(root, tables...), heap...)
}

// Assembly returns the assembly's file: a PE image with one section, whose addresses
// equal its positions.
func (b *Builder) Assembly() []byte {
	const peHeader, optionalBytes, cliHeader, cliBytes = 64, 224, 352, 72
	metadata := b.metadata()
	image := make([]byte, cliHeader+cliBytes)
	put := func(at int, values ...uint32) { _, _ = binary.Encode(image[at:], le, values) }
	copy(image, "MZ")
	put(60, peHeader)
	copy(image[peHeader:], "PE\x00\x00")
	put(peHeader+4, 1<<16, 0, 0, 0, optionalBytes, 0x10b)
	put(peHeader+24+96+8*14, cliHeader, cliBytes)
	size := uint32(cliBytes + len(metadata))
	put(peHeader+24+optionalBytes+8, size, cliHeader, size, cliHeader)
	put(cliHeader, cliBytes, 0, cliHeader+cliBytes, uint32(len(metadata)))
	return append(image, metadata...)
}
