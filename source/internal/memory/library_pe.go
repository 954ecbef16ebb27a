package memory

import (
	"bytes"
	"debug/pe"
)

// readPELibrary reads the headers of a Windows library. It is mapped, so each of its
// relative addresses is an offset from its start.
func readPELibrary(m Memory, mapping Mapping) (Library, bool) {
	const headerPosition, magicOffset, exportsOffset, wideMagic = 60, 24, 136, 0x20b
	var offset uint32
	if !decode(m, mapping.Start+headerPosition, &offset) {
		return Library{}, false
	}
	header, ok := Read(m, mapping.Start+uint64(offset), exportsOffset+4)
	if !ok || !bytes.HasPrefix(header, []byte("PE\x00\x00")) || le.Uint16(header[4:]) != pe.IMAGE_FILE_MACHINE_AMD64 ||
		le.Uint16(header[magicOffset:]) != wideMagic {
		return Library{}, false
	}
	library := Library{Path: mapping.Path, FileVersion: mapping.FileVersion, memory: m, bias: mapping.Start}
	if exports := le.Uint32(header[exportsOffset:]); exports != 0 {
		library.exports = mapping.Start + uint64(exports)
	}
	return library, true
}

// peExport searches the export table, whose names are sorted.
func (l Library) peExport(name string) (uint64, bool) {
	const directoryBytes, countOffset, addressesOffset, namesOffset, indexesOffset = 40, 24, 28, 32, 36
	directory, ok := Read(l.memory, l.exports, directoryBytes)
	if !ok {
		return 0, false
	}
	// element returns 0 for what is absent.
	element := func(arrayOffset int, index, size uint64) uint64 {
		var value [8]byte
		data, _ := Read(l.memory, l.bias+uint64(le.Uint32(directory[arrayOffset:]))+size*index, size)
		copy(value[:], data)
		return le.Uint64(value[:])
	}
	wanted := []byte(name + "\x00")
	for low, high := uint64(0), uint64(le.Uint32(directory[countOffset:])); low < high; {
		middle := (low + high) / 2
		text, _ := Read(l.memory, l.bias+element(namesOffset, middle, 4), uint64(len(wanted)))
		switch order := bytes.Compare(text, wanted); {
		case order < 0:
			low = middle + 1
		case order > 0:
			high = middle
		default:
			return l.bias + element(addressesOffset, element(indexesOffset, middle, 2), 4), true
		}
	}
	return 0, false
}
