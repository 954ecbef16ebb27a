package memory

import (
	"bytes"
	"cmp"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
)

var le = binary.LittleEndian

const (
	programHeaderBytes = 56
	// manySegments stands in the header where the number does not fit there. The
	// first section's header then has it.
	manySegments = 0xffff

	noteFiles = 0x46494c45 // NT_FILE
)

// IsCore reports whether a file that starts with head is an ELF core, of any processor.
func IsCore(head []byte) bool {
	const typeOffset = 16
	if len(head) < typeOffset+2 || !bytes.HasPrefix(head, []byte(elf.ELFMAG)) {
		return false
	}
	return elf.Type(byteOrder(head).Uint16(head[typeOffset:])) == elf.ET_CORE
}

func byteOrder(head []byte) binary.ByteOrder {
	if elf.Data(head[elf.EI_DATA]) == elf.ELFDATA2MSB {
		return binary.BigEndian
	}
	return le
}

// OpenCore reads the headers of an ELF core of an x64 process. The Process refers
// to the file's bytes, and copies none of its memory.
func OpenCore(file []byte) (*Process, error) {
	programs, err := programHeaders(file)
	if err != nil {
		return nil, err
	}
	p := new(Process)
	var loads []segment
	var claimed uint64
	for _, program := range programs {
		claimed += program.Filesz
		if claimed > uint64(len(file)) {
			return nil, damagedCore("its segments overlap")
		}
		switch kind := elf.ProgType(program.Type); {
		case program.Filesz == 0: // the process had this memory, but the dump does not
		case kind == elf.PT_LOAD && program.Vaddr+program.Filesz < program.Vaddr:
			return nil, damagedCore("a segment ends past the last address")
		case kind == elf.PT_LOAD:
			loads = append(loads, segment{program.Vaddr, program.Off, program.Filesz})
			p.Size += program.Filesz
		case kind == elf.PT_NOTE:
			if err := p.readNotes(file[program.Off:][:program.Filesz]); err != nil {
				return nil, err
			}
		}
	}
	p.Memory = newSegments(file, loads)
	return p, nil
}

func damagedCore(why string) error {
	return fmt.Errorf("is a damaged core dump: %s; copy or take it again", why)
}

func cutOffCore(has int, needs uint64) error {
	return fmt.Errorf("is a core dump that was cut off, at %d of at least %d bytes, and the runtime's own data comes last; "+
		"copy it again, or take it again with room on the disk and no limit on its size (ulimit -c)", has, needs)
}

// programHeaders returns the headers, if the file holds all that they describe.
func programHeaders(file []byte) ([]elf.Prog64, error) {
	var header elf.Header64
	if !IsCore(file) {
		return nil, errors.New("is not an ELF core dump")
	}
	if err := decodeAt(file, 0, &header); err != nil {
		return nil, err
	}
	if name := processor(file); name != "x64" {
		return nil, fmt.Errorf("is a core dump from the processor %s, and heapsnap reads only those from x64; "+
			"record the running process with `heapsnap record dotnet`", name)
	}
	count := uint64(header.Phnum)
	if count == manySegments {
		var first elf.Section64
		if err := decodeAt(file, header.Shoff, &first); err != nil {
			return nil, err
		}
		count = uint64(first.Info)
	}
	if header.Phentsize != programHeaderBytes {
		return nil, damagedCore("its program headers have the wrong size")
	}
	if needs := endOf(header.Phoff, count*programHeaderBytes); needs > uint64(len(file)) {
		return nil, cutOffCore(len(file), needs)
	}
	programs := make([]elf.Prog64, count)
	if err := decodeAt(file, header.Phoff, programs); err != nil {
		return nil, err
	}
	var needs uint64
	for _, program := range programs {
		if program.Filesz > 0 {
			needs = max(needs, endOf(program.Off, program.Filesz))
		}
	}
	if needs > uint64(len(file)) {
		return nil, cutOffCore(len(file), needs)
	}
	return programs, nil
}

// endOf adds without wrapping round.
func endOf(start, size uint64) uint64 { return start + min(size, math.MaxUint64-start) }

func decodeAt[T *elf.Header64 | *elf.Section64 | []elf.Prog64](file []byte, position uint64, into T) error {
	if needs := endOf(position, uint64(binary.Size(into))); needs > uint64(len(file)) {
		return cutOffCore(len(file), needs)
	}
	_, err := binary.Decode(file[position:], le, into)
	return err
}

// processor names the machine of an ELF header as .NET does.
func processor(header []byte) string {
	const machineOffset = 18
	machine := elf.Machine(byteOrder(header).Uint16(header[machineOffset:]))
	wide := elf.Class(header[elf.EI_CLASS]) == elf.ELFCLASS64 && elf.Data(header[elf.EI_DATA]) == elf.ELFDATA2LSB
	switch {
	case machine == elf.EM_X86_64 && wide:
		return "x64"
	case machine == elf.EM_AARCH64:
		return "arm64"
	case machine == elf.EM_386:
		return "x86"
	}
	return strings.ToLower(strings.TrimPrefix(machine.String(), "EM_"))
}

// readNotes takes the threads, the process's id and name, and the mapped files.
func (p *Process) readNotes(notes []byte) error {
	const headerBytes = 12
	padded := func(n uint32) uint64 { return (uint64(n) + 3) &^ 3 }
	for len(notes) >= headerBytes {
		nameSize, size, kind := le.Uint32(notes), le.Uint32(notes[4:]), le.Uint32(notes[8:])
		start := headerBytes + padded(nameSize)
		if start+uint64(size) > uint64(len(notes)) {
			return damagedCore("a note runs past its segment")
		}
		name, body := notes[headerBytes:][:nameSize], notes[start:][:size]
		notes = notes[min(start+padded(size), uint64(len(notes))):]
		switch {
		case !bytes.HasPrefix(name, []byte("CORE")):
		case kind == uint32(elf.NT_PRSTATUS):
			p.readThread(body)
		case kind == uint32(elf.NT_PRPSINFO):
			p.readIdentity(body)
		case kind == noteFiles:
			if !p.readMappings(body) {
				return damagedCore("its list of mapped files is too short")
			}
		}
	}
	return nil
}

func (p *Process) readThread(status []byte) {
	const idOffset, registersOffset, general, stackPointer = 32, 112, 15, 19
	if len(status) < registersOffset+8*(stackPointer+1) {
		return
	}
	registers := status[registersOffset:]
	thread := Thread{ID: uint64(le.Uint32(status[idOffset:])), StackPointer: le.Uint64(registers[8*stackPointer:])}
	for i := range general {
		thread.Registers = append(thread.Registers, le.Uint64(registers[8*i:]))
	}
	p.Threads = append(p.Threads, thread)
}

// readIdentity leaves out the arguments, which follow the name and may hold secrets.
func (p *Process) readIdentity(info []byte) {
	const idOffset, nameOffset, nameBytes = 24, 40, 16
	if len(info) >= nameOffset+nameBytes {
		name, _, _ := bytes.Cut(info[nameOffset:][:nameBytes], []byte{0})
		p.PID, p.Program = uint64(le.Uint32(info[idOffset:])), string(name)
	}
}

// readMappings reads a count, the unit of the offsets, the ranges, and then their paths.
func (p *Process) readMappings(note []byte) (ok bool) {
	const headerBytes, rangeBytes = 16, 24
	if len(note) < headerBytes {
		return false
	}
	count, unit, ranges := le.Uint64(note), le.Uint64(note[8:]), note[headerBytes:]
	if count > uint64(len(ranges)/rangeBytes) {
		return false
	}
	paths := ranges[count*rangeBytes:]
	p.Mappings = make([]Mapping, count)
	for i := range p.Mappings {
		var path []byte
		path, paths, _ = bytes.Cut(paths, []byte{0})
		r := ranges[i*rangeBytes:]
		p.Mappings[i] = Mapping{Start: le.Uint64(r), End: le.Uint64(r[8:]), Offset: le.Uint64(r[16:]) * unit, Path: string(path)}
	}
	slices.SortFunc(p.Mappings, func(a, b Mapping) int { return cmp.Compare(a.Start, b.Start) })
	return true
}
