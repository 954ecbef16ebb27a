package memory

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode/utf16"
)

// A minidump is Windows' container: a directory of streams, in which nothing is aligned.
// One with full memory lists its ranges in a stream, and their bytes end the file.

// The streams that count.
const (
	streamThreads    = 3
	streamModules    = 4
	streamException  = 6
	streamSystem     = 7
	streamFullMemory = 9
	streamProcess    = 15
)

const (
	takeFullDump  = "take one with `dotnet-dump collect`, `procdump -ma` or Task Manager"
	recordProcess = "record the running process with `heapsnap record dotnet`"
)

// IsMinidump reports whether a file that starts with head is a minidump, of any kind.
func IsMinidump(head []byte) bool { return bytes.HasPrefix(head, []byte("MDMP\x93\xa7")) }

// A minidump reads the parts of a file. After a failure, parts are empty.
type minidump struct {
	file    []byte
	streams map[uint32][]byte
	err     error
}

// OpenMinidump reads the headers of a minidump, which must hold all the memory of an x64
// process. The Process refers to the file's bytes, and copies none of its memory.
func OpenMinidump(file []byte) (*Process, error) {
	const headerBytes, entryBytes = 32, 12
	d := &minidump{file: file, streams: make(map[uint32][]byte)}
	header := d.part(0, headerBytes)
	if d.err != nil {
		return nil, d.err
	}
	directory := d.part(uint64(le.Uint32(header[12:])), entryBytes*uint64(le.Uint32(header[8:])))
	for entry := range slices.Chunk(directory, entryBytes) {
		switch kind := le.Uint32(entry); kind {
		case streamThreads, streamModules, streamException, streamSystem, streamFullMemory, streamProcess:
			d.streams[kind] = d.located(entry[4:])
		}
	}
	p := &Process{Windows: true, PID: d.processID()}
	d.readModules(p)
	if d.err == nil {
		d.err = d.refusal(p, le.Uint64(header[24:]))
	}
	d.readThreads(p)
	d.readMemory(p)
	if d.err != nil {
		return nil, d.err
	}
	return p, nil
}

func (d *minidump) damaged(why string) {
	d.err = cmp.Or(d.err, fmt.Errorf("is a damaged minidump: %s; copy or take it again", why))
}

func (d *minidump) part(position, size uint64) []byte {
	needs := endOf(position, size)
	if d.err == nil && needs > uint64(len(d.file)) {
		d.err = fmt.Errorf("is a minidump that was cut off, at %d of at least %d bytes; copy it again, or take it again with room on the disk",
			len(d.file), needs)
	}
	if d.err != nil {
		return nil
	}
	return d.file[position:needs]
}

// located returns the part whose size and position start some bytes.
func (d *minidump) located(location []byte) []byte {
	return d.part(uint64(le.Uint32(location[4:])), uint64(le.Uint32(location)))
}

// list returns the entries of a stream that starts with their count.
func (d *minidump) list(kind uint32, entryBytes int) [][]byte {
	stream := d.streams[kind]
	if len(stream) < 4 {
		return nil
	}
	size := uint64(le.Uint32(stream)) * uint64(entryBytes)
	if size > uint64(len(stream)-4) {
		d.damaged("a list is longer than its stream")
		return nil
	}
	start := 4
	if uint64(len(stream)) == 8+size { // some writers pad the count
		start = 8
	}
	return slices.Collect(slices.Chunk(stream[start:][:size], entryBytes))
}

// refusal names the kinds of minidump that cannot be read. The most basic reason comes
// first, so that nobody takes a second dump only to have that refused too.
func (d *minidump) refusal(p *Process, flags uint64) error {
	const x86, arm, x64, arm64 = 0, 5, 9, 12
	const fullMemory, writableMemory = 0x2, 0x200
	loaded := func(name string) bool {
		return slices.ContainsFunc(p.Mappings, func(m Mapping) bool { return strings.EqualFold(path.Base(m.Path), name) })
	}
	system := d.streams[streamSystem]
	if len(system) < 2 {
		d.damaged("it does not name its processor")
		return d.err
	}
	way, framework := recordProcess, !loaded("coreclr.dll") && (loaded("clr.dll") || loaded("mscorwks.dll"))
	if framework {
		way = "make a .gcdump of it with PerfView (Memory, Take Heap Snapshot From Dump)"
	}
	switch processor := le.Uint16(system); {
	case processor == x86, processor == x64 && loaded("wow64.dll"):
		return errors.New("is a minidump of a 32-bit process, and heapsnap reads only those of x64 ones; " + way)
	case processor != x64:
		name := cmp.Or(map[uint16]string{arm: "arm", arm64: "arm64"}[processor], fmt.Sprint("number ", processor))
		return fmt.Errorf("is a minidump from the processor %s, and heapsnap reads only those from x64; %s", name, way)
	case framework:
		return errors.New("is a minidump of .NET Framework, and heapsnap reads only those of .NET (CoreCLR); " + way)
	case flags&fullMemory != 0:
		return nil
	case flags&writableMemory != 0:
		return errors.New(`is a minidump "with heap", which lacks the runtime's tables and the names of types; it needs full memory: ` +
			takeFullDump + ", or on a crash with DOTNET_DbgMiniDumpType=4")
	}
	return errors.New("is a minidump without the heap; it needs full memory: " + takeFullDump)
}

func (d *minidump) processID() uint64 {
	const flagsOffset, idOffset, hasID = 4, 8, 1
	if info := d.streams[streamProcess]; len(info) >= idOffset+4 && info[flagsOffset]&hasID != 0 {
		return uint64(le.Uint32(info[idOffset:]))
	}
	return 0
}

func (d *minidump) readModules(p *Process) {
	const entryBytes, versionSignature, mostModules = 108, 0xfeef04bd, 1 << 16
	entries := d.list(streamModules, entryBytes)
	for _, entry := range entries[:min(len(entries), mostModules)] {
		base := le.Uint64(entry)
		module := Mapping{Start: base, End: endOf(base, uint64(le.Uint32(entry[8:]))), Path: d.path(uint64(le.Uint32(entry[20:])))}
		if le.Uint32(entry[24:]) == versionSignature {
			module.FileVersion = fmt.Sprintf("%d.%d.%d.%d", le.Uint16(entry[34:]), le.Uint16(entry[32:]), le.Uint16(entry[38:]), le.Uint16(entry[36:]))
		}
		p.Mappings = append(p.Mappings, module)
	}
	if len(p.Mappings) > 0 {
		p.Program = path.Base(p.Mappings[0].Path)
	}
	slices.SortFunc(p.Mappings, func(a, b Mapping) int { return cmp.Compare(a.Start, b.Start) })
}

// path returns a module's path with forward slashes, or the end of a very long one.
func (d *minidump) path(position uint64) string {
	const mostBytes = 1 << 10
	size := d.part(position, 4)
	if size == nil {
		return ""
	}
	text := d.part(position+4, uint64(le.Uint32(size)&^1))
	var units []uint16
	for unit := range slices.Chunk(text[max(0, len(text)-mostBytes):], 2) {
		units = append(units, le.Uint16(unit))
	}
	return strings.ReplaceAll(string(utf16.Decode(units)), `\`, "/")
}

func (d *minidump) readThreads(p *Process) {
	const entryBytes, contextOffset, faultOffset = 48, 40, 160
	exception := d.streams[streamException]
	for _, entry := range d.list(streamThreads, entryBytes) {
		thread := Thread{ID: uint64(le.Uint32(entry))}
		thread.Registers, thread.StackPointer = registersOf(d.located(entry[contextOffset:]))
		// A thread that crashed has gone on since, into the code that asked for the dump.
		if len(exception) >= faultOffset+8 && uint64(le.Uint32(exception)) == thread.ID {
			atFault, _ := registersOf(d.located(exception[faultOffset:]))
			thread.Registers = append(thread.Registers, atFault...)
		}
		p.Threads = append(p.Threads, thread)
	}
}

// registersOf reads a context. One that is too short gives nothing.
func registersOf(context []byte) (general []uint64, stackPointer uint64) {
	const first, count, stackPointerIndex = 120, 16, 4
	if len(context) < first+8*count {
		return nil, 0
	}
	for register := range slices.Chunk(context[first:][:8*count], 8) {
		general = append(general, le.Uint64(register))
	}
	return general, general[stackPointerIndex]
}

func (d *minidump) readMemory(p *Process) {
	const headerBytes, rangeBytes = 16, 16
	stream := d.streams[streamFullMemory]
	if len(stream) < headerBytes || le.Uint64(stream) > uint64(len(stream)-headerBytes)/rangeBytes {
		d.damaged("its list of memory is missing or too short")
		return
	}
	first := le.Uint64(stream[8:])
	var list []segment
	for entry := range slices.Chunk(stream[headerBytes:][:rangeBytes*le.Uint64(stream)], rangeBytes) {
		address, size := le.Uint64(entry), le.Uint64(entry[8:])
		if address+size < address {
			d.damaged("a range ends past the last address")
		}
		if size > 0 {
			list, p.Size = append(list, segment{address, endOf(first, p.Size), size}), endOf(p.Size, size)
		}
	}
	if d.part(first, p.Size); d.err == nil {
		p.Memory = newSegments(d.file, list)
	}
}
