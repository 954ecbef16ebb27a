// Package memory gives the memory of another process by address, whether it lies
// in a dump or the process still runs. It knows containers, the ELF core and the
// minidump, and nothing of any runtime.
package memory

import (
	"cmp"
	"slices"
	"sort"
)

// Memory is an address space. Parts of it may be absent, and absent is not zero.
type Memory interface {
	// At returns some of the bytes that start at an address, as many as come
	// cheaply, or none if the address is absent. They must not be changed.
	At(address uint64) []byte
}

// A Process is what a container holds of one process.
type Process struct {
	Memory
	// Size is about how many bytes the memory holds. Readers bound their work by it.
	Size uint64
	PID  uint64
	// Windows says that the process ran there, and not on Linux.
	Windows bool
	// Program is the executable's short name, if that is known.
	Program  string
	Mappings []Mapping // by address
	Threads  []Thread  // none for a process that still runs
	// EvictFile may be set to the [File.Evict] of a dump that is mapped.
	EvictFile func(position, size uint64)
}

// A Mapping is a part of a file that the process had mapped.
type Mapping struct {
	Start, End uint64
	Offset     uint64 // in the file
	// Path is the process's own word for the file. It may name anything on this machine.
	Path string
	// FileVersion is that of a Windows library, such as 8.0.1525.16413, if it has one.
	FileVersion string
}

// A Thread is the state in which a thread was stopped.
type Thread struct {
	ID           uint64
	StackPointer uint64
	Registers    []uint64 // the general ones
}

// Read returns n bytes, or false if any of them is absent. It copies only where
// they lie in several pieces.
func Read(m Memory, address, n uint64) ([]byte, bool) {
	piece := m.At(address)
	if uint64(len(piece)) >= n {
		return piece[:n], true
	}
	var joined []byte
	for len(piece) > 0 {
		missing := n - uint64(len(joined))
		if uint64(len(piece)) >= missing {
			return append(joined, piece[:missing]...), true
		}
		joined = append(joined, piece...)
		piece = m.At(address + uint64(len(joined)))
	}
	return nil, false
}

// A segment is a range of memory that lies at a position in a dump.
type segment struct {
	address, position, size uint64
}

// segments is the memory of a dump.
type segments struct {
	file []byte
	list []segment // by address
}

// newSegments joins the segments that are neighbours both in memory and in the
// file, so that few reads need a copy. All must lie inside the file.
func newSegments(file []byte, list []segment) *segments {
	slices.SortFunc(list, func(a, b segment) int { return cmp.Compare(a.address, b.address) })
	s := &segments{file: file}
	for _, next := range list {
		if n := len(s.list); n > 0 {
			last := &s.list[n-1]
			if last.address+last.size == next.address && last.position+last.size == next.position {
				last.size += next.size
				continue
			}
		}
		s.list = append(s.list, next)
	}
	return s
}

// floor returns the index of the last segment that starts at or below an address, or -1.
func (s *segments) floor(address uint64) int {
	return sort.Search(len(s.list), func(i int) bool { return s.list[i].address > address }) - 1
}

func (s *segments) At(address uint64) []byte {
	i := s.floor(address)
	if i < 0 {
		return nil
	}
	found := s.list[i]
	offset := address - found.address
	if offset >= found.size {
		return nil
	}
	end := found.position + found.size
	return s.file[found.position+offset : end : end]
}

// MappingAt returns the mapping that holds an address.
func (p *Process) MappingAt(address uint64) (Mapping, bool) {
	i := sort.Search(len(p.Mappings), func(i int) bool { return p.Mappings[i].Start > address }) - 1
	if i < 0 || address >= p.Mappings[i].End {
		return Mapping{}, false
	}
	return p.Mappings[i], true
}
