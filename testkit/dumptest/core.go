package dumptest

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"slices"
)

const (
	libraryHeaderBytes = 64 + 56
	// A segment of handles is cut short after its header and a block for each kind.
	handleSegmentBytes = 4096 + 3*512
)

func flag(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}

// Core returns the dump. Like the kernel's, it has no symbols. The Builder can go on.
func (b *Builder) Core() []byte {
	done := b.clone()
	areas, stack, _ := done.finish()
	return done.core(areas, stack)
}

func (b *Builder) clone() *Builder {
	done := *b
	for _, a := range []*area{&done.library, &done.native, &done.heap} {
		a.bytes = slices.Clone(a.bytes)
	}
	return &done
}

// variable returns the address of some words among the runtime's own variables.
func (b *Builder) variable(words ...uint64) uint64 {
	address := b.library.take(8 * uint64(len(words)))
	b.Set(address, words...)
	return address
}

// finish adds the runtime's own structures. It returns the memory, the thread's stack
// pointer and the table of globals.
func (b *Builder) finish() (areas []area, stack, globals uint64) {
	assembly := b.Assembly()
	stack = b.record(append(b.stack, 0)...)
	shared := []uint64{0, 0, 0}
	if b.SharedContext {
		shared, b.context = []uint64{0, b.context[0], b.context[1]}, [2]uint64{}
	}
	globals = b.library.take(8 * 58)
	b.Set(globals+8*15, b.variable(b.threadStore(stack)))
	b.Set(globals+8*17, b.variable(flag(b.Suspending)))
	b.Set(globals+8*19, b.variable(b.collector()))
	b.Set(globals+8*20, b.variable(b.domain(assembly)))
	later := globals + 8*b.laterGlobals
	b.Set(later+8*39, b.variable(shared...))
	b.Set(later+8*42, b.variable(b.object.Table))
	b.Set(later+8*45, b.variable(b.text.Table))
	b.Set(later+8*56, b.variable(b.free))
	size := uint64(len(b.library.bytes))
	copy(b.library.bytes, elfFile(elf.ET_DYN, elf.Prog64{Type: uint32(elf.PT_LOAD), Flags: uint32(elf.PF_R | elf.PF_W), Filesz: size, Memsz: size}))

	areas = []area{b.library}
	if !b.NoHeap {
		areas = append(areas, b.native, b.heap)
	}
	if !b.NoMetadata {
		areas = append(areas, area{imageBase, assembly})
	}
	if b.OnSignalStack {
		stack += 1 << 30
	}
	return areas, stack, globals
}

func (b *Builder) core(areas []area, stack uint64) []byte {
	notes := b.notes(stack, uint64(len(b.Assembly())))
	position := uint64(64 + 56*(1+len(areas)))
	programs := []elf.Prog64{{Type: uint32(elf.PT_NOTE), Off: position, Filesz: uint64(len(notes))}}
	body := notes
	for _, a := range areas {
		size := uint64(len(a.bytes))
		programs = append(programs, elf.Prog64{Type: uint32(elf.PT_LOAD), Off: position + uint64(len(body)), Vaddr: a.start, Filesz: size, Memsz: size})
		body = append(body, a.bytes...)
	}
	return append(elfFile(elf.ET_CORE, programs...), body...)
}

func elfFile(kind elf.Type, programs ...elf.Prog64) []byte {
	header := elf.Header64{Type: uint16(kind), Machine: uint16(elf.EM_X86_64), Version: 1, Phoff: 64, Ehsize: 64, Phentsize: 56, Phnum: uint16(len(programs))}
	copy(header.Ident[:], elf.ELFMAG+"\x02\x01\x01")
	file, _ := binary.Append(nil, le, header)
	file, _ = binary.Append(file, le, programs)
	return file
}

func (b *Builder) notes(stackPointer, assemblyBytes uint64) (notes []byte) {
	add := func(kind uint32, body []byte) {
		notes, _ = binary.Append(notes, le, []uint32{5, uint32(len(body)), kind})
		notes = append(append(notes, "CORE\x00\x00\x00\x00"...), body...)
		notes = append(notes, make([]byte, -len(body)&3)...)
	}
	status, identity := make([]byte, 336), make([]byte, 136)
	le.PutUint32(status[32:], Thread)
	le.PutUint64(status[112+8*19:], stackPointer)
	add(uint32(elf.NT_PRSTATUS), status)
	le.PutUint32(identity[24:], PID)
	copy(identity[40:], "service")
	copy(identity[56:], "service --password hunter2")
	add(uint32(elf.NT_PRPSINFO), identity)
	files, _ := binary.Append(nil, le, []uint64{2, 4096, libraryStart, b.library.end(), 0, imageBase, imageBase + assemblyBytes, 0})
	paths := "/srv/private/Microsoft.NETCore.App/" + b.Version + "/" + b.Library + "\x00" + b.Folder + "/" + AssemblyFile + "\x00"
	add(0x46494c45, append(files, paths...))
	return notes
}

func (b *Builder) threadStore(stack uint64) uint64 {
	thread, store := b.native.take(600), b.native.take(120)
	b.Set(thread+32, b.record(0, b.context[0], b.context[1]))
	b.Set(thread+b.threadStack, stack+8*uint64(len(b.stack)), stack)
	b.Set(thread+b.threadID, Thread)
	b.Set(store+b.firstThread, thread+b.threadLink, 0, 0, 1)
	return store
}

func (b *Builder) domain(assembly []byte) uint64 {
	tables := []uint64{0}
	for _, t := range b.types {
		tables = append(tables, t.Table)
	}
	b.Set(b.module+b.typeMap, 0, b.record(tables...), uint64(len(tables)), 0)
	b.Set(b.module+b.moduleName, imageBase+uint64(bytes.LastIndex(assembly, []byte(assemblyName))))
	image := b.native.take(136)
	b.Set(image+128, b.record(0, imageBase, 0))
	b.Set(b.module+b.moduleFile, b.record(0, image))
	// The constructed types: one bucket, with a chain of two.
	chain := b.record(b.array, b.record(b.octets.Table, 1))
	b.Set(b.module+b.constructedTypes, b.record(0, 0, b.record(1, 0, 0, chain), 2))
	domain := b.native.take(608)
	b.Set(domain+b.assemblies, 1, 0, 5, b.record(b.record(0, 0, b.module)))
	return domain
}

func (b *Builder) collector() uint64 {
	const generationBytes, reserved = 32, 1 << 30
	end := b.heap.end()
	committed := (end + 0xfff) &^ 0xfff
	// The allocating region's own end is stale.
	region := b.record(HeapStart, committed, heapPage+reserved, 0, HeapStart, 0, 0)
	generations := b.library.take(5 * generationBytes)
	b.Set(generations+generationBytes*uint64(b.Generation)+16, region)
	v := b.library.take(312)
	b.Set(v, 2, generationBytes, 5)
	b.Set(v+48, generations, b.variable(2))
	b.Set(v+72, b.variable(2-flag(b.Sweeping)), b.variable(region))
	b.Set(v+120, b.variable(end))
	b.Set(v+136, b.variable(flag(b.FailedAllocation), 8<<20), b.variable(b.native.take(64)))
	b.Set(v+192, b.variable(flag(b.Collecting)))
	b.Set(v+232, b.handleMap())
	b.Set(v+248, b.variable(16<<32, 0xffffffff))
	return v
}

func (b *Builder) handleMap() uint64 {
	const segment = nativeStart
	table := b.native.take(64)
	b.Set(table+56, segment)
	b.Set(segment+2006, table)
	b.Write(segment+2016, []byte{3})
	for block, kind := range []HandleKind{Weak, Strong, Pinned} {
		b.Write(segment+1560+uint64(block), []byte{byte(kind)})
		b.Set(segment+4096+512*uint64(block), b.handles[kind]...)
	}
	return b.variable(b.record(b.record(b.record(table))), 0, 1)
}
