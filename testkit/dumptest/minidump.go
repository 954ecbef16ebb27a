package dumptest

import (
	"encoding/binary"
	"strings"
	"unicode/utf16"
)

// A Minidump says how Windows is to dump a process. The zero value is a full dump of x64.
type Minidump struct {
	// Processor is Windows' number for one, if X64 is not wanted.
	Processor *uint16
	// Flags is the kind of dump, if it is not the full one that dotnet-dump asks for.
	Flags *uint64
	// Module is the name of one more library.
	Module string
	// Filler is the size of a range of zeros that comes before all others.
	Filler uint64
	// AtFault is a register of the thread's when it crashed, if it did.
	AtFault uint64
}

// peHeaderBytes is the room for a library's headers and exports, below its variables.
const peHeaderBytes = 0x1000

// Minidump returns the dump of a process that NewOn made for Windows, in two parts. The
// filler belongs between them. The Builder can go on.
func (b *Builder) Minidump(options Minidump) (head, memory []byte) {
	done := b.clone()
	areas, stack, globals := done.finish()
	areas = append([]area{{libraryStart - peHeaderBytes, peHeader(globals - (libraryStart - peHeaderBytes))}}, areas...)

	const streams, directory = 7, 32
	file := make([]byte, directory+12*streams+1) // nothing is aligned
	flags, processor := uint64(0x41827), uint16(9)
	if options.Flags != nil {
		flags = *options.Flags
	}
	if options.Processor != nil {
		processor = *options.Processor
	}
	copy(file, pack([]byte("MDMP\x93\xa7\x12\x34"), []uint32{streams, directory, 0, 0}, flags))
	add := func(data []byte) (location [2]uint32) {
		file = append(file, data...)
		return [2]uint32{uint32(len(data)), uint32(len(file) - len(data))}
	}
	entries := 0
	stream := func(kind uint32, data []byte) {
		location := add(data)
		copy(file[directory+12*entries:], pack(kind, location))
		entries++
	}
	module := func(base uint64, path string, version [4]uint16) []byte {
		units := utf16.Encode([]rune(path))
		name := add(pack(uint32(2*len(units)), units))
		return pack(base, []uint32{1 << 20, 0, 0, name[1], 0xfeef04bd, 0}, version, [68]byte{})
	}
	context := func(register, stackPointer uint64) [2]uint32 {
		return add(pack([120]byte{}, [16]uint64{0: register, 4: stackPointer}, [1647 - 248]byte{}))
	}

	stream(7, pack(processor, [54]byte{}))
	stream(0xfff0, []byte("not for us"))
	stream(15, pack([]uint32{24, 1, PID, 0, 0, 0}))
	stream(4, pack(uint32(4),
		module(0x7ff6_0000_0000, `C:\private\service.exe`, [4]uint16{}),
		module(imageBase, strings.ReplaceAll("C:"+b.Folder+"/"+AssemblyFile, "/", `\`), [4]uint16{}),
		module(libraryStart-peHeaderBytes, `C:\private\`+b.Library, b.fileVersion()),
		module(0x7ff7_0000_0000, `C:\Windows\`+options.Module, [4]uint16{})))
	stream(3, pack(uint32(1), uint32(Thread), [36]byte{}, context(0, stack)))
	stream(6, pack(uint32(Thread), [156]byte{}, context(options.AtFault, stack)))

	// Windows splits memory wherever its protection changes, also within an object.
	ranges := []uint64{0x2_0000_0000, options.Filler}
	for _, a := range areas {
		half := uint64(len(a.bytes)/2) | 1
		ranges, memory = append(ranges, a.start, half, a.start+half, uint64(len(a.bytes))-half), append(memory, a.bytes...)
	}
	stream(9, pack(uint64(len(ranges)/2), uint64(len(file)+16+8*len(ranges)), ranges))
	return file, memory
}

// fileVersion spells 10.0.3 as 10.0.326.1, in the order of a minidump.
func (b *Builder) fileVersion() [4]uint16 {
	var numbers [3]uint16
	for i, part := range strings.SplitN(b.Version, ".", 3) {
		for _, digit := range part {
			numbers[i] = 10*numbers[i] + uint16(digit-'0')
		}
	}
	return [4]uint16{numbers[1], numbers[0], 1, 100*numbers[2] + 26}
}

// peHeader exports the runtime's table, between two other names and out of their order.
func peHeader(table uint64) []byte {
	const headers, exports, addresses, names, indexes, texts = 0x80, 0x200, 0x240, 0x260, 0x280, 0x2a0
	image := make([]byte, peHeaderBytes)
	copy(image, "MZ")
	le.PutUint32(image[60:], headers)
	copy(image[headers:], "PE\x00\x00\x64\x86")
	le.PutUint16(image[headers+24:], 0x20b)
	le.PutUint32(image[headers+136:], exports)
	copy(image[exports+16:], pack([]uint32{2, 3, 3, addresses, names, indexes}))
	copy(image[addresses:], pack([]uint32{uint32(table), 0x10, 0x20}))
	copy(image[indexes:], pack([]uint16{1, 2, 0}))
	for i, name := range []string{"coreclr_initialize", "g_CLREngineMetrics", "g_dacTable"} {
		le.PutUint32(image[names+4*i:], uint32(texts+32*i))
		copy(image[texts+32*i:], name)
	}
	return image
}

func pack(values ...any) (data []byte) {
	for _, value := range values {
		data, _ = binary.Append(data, le, value) // all have a fixed size
	}
	return data
}
