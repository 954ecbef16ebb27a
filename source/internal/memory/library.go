package memory

import (
	"debug/elf"
	"encoding/binary"
	"iter"
)

// The bounds on what is read of one library. Real ones have about ten program
// headers, forty dynamic entries, and a few symbols in a hash chain.
const (
	maxProgramHeaders = 64
	maxDynamicEntries = 256
	maxHashChain      = 256
)

// A Library is an executable or a shared library, as the process had loaded it.
type Library struct {
	Path        string
	FileVersion string // only on Windows
	// Data is where the variables of an ELF file lie.
	Data []Range

	memory  Memory
	bias    uint64 // what loading added to its addresses
	dynamic uint64
	exports uint64 // the table of a PE file
}

// A Range is the addresses from Start up to End.
type Range struct{ Start, End uint64 }

// Libraries yields the x64 ELF or PE files whose first page the memory holds.
func (p *Process) Libraries() iter.Seq[Library] {
	read := readLibrary
	if p.Windows {
		read = readPELibrary
	}
	return func(yield func(Library) bool) {
		for _, mapping := range p.Mappings {
			if mapping.Offset != 0 {
				continue
			}
			if library, ok := read(p.Memory, mapping); ok && !yield(library) {
				return
			}
		}
	}
}

func decode[T *elf.Header64 | []elf.Prog64 | *elf.Dyn64 | *elf.Sym64 | *uint32 | *gnuHash](m Memory, address uint64, into T) bool {
	data, ok := Read(m, address, uint64(binary.Size(into)))
	if !ok {
		return false
	}
	_, err := binary.Decode(data, le, into)
	return err == nil
}

func readLibrary(m Memory, mapping Mapping) (Library, bool) {
	var header elf.Header64
	if !decode(m, mapping.Start, &header) || string(header.Ident[:len(elf.ELFMAG)]) != elf.ELFMAG ||
		elf.Machine(header.Machine) != elf.EM_X86_64 || header.Phnum > maxProgramHeaders {
		return Library{}, false
	}
	programs := make([]elf.Prog64, header.Phnum)
	if !decode(m, mapping.Start+header.Phoff, programs) {
		return Library{}, false
	}
	library := Library{Path: mapping.Path, memory: m, bias: mapping.Start}
	for _, program := range programs {
		if elf.ProgType(program.Type) == elf.PT_LOAD && program.Off == 0 {
			library.bias = mapping.Start - program.Vaddr
		}
	}
	for _, program := range programs {
		start := library.bias + program.Vaddr
		switch kind := elf.ProgType(program.Type); {
		case kind == elf.PT_DYNAMIC:
			library.dynamic = start
		case kind == elf.PT_LOAD && elf.ProgFlag(program.Flags)&elf.PF_W != 0:
			library.Data = append(library.Data, Range{start, endOf(start, program.Memsz)})
		}
	}
	return library, true
}

// gnuHash is the header of a GNU hash table. A Bloom filter follows, then the
// first symbol of each bucket, then the hash of each symbol from FirstSymbol on.
type gnuHash struct {
	Buckets, FirstSymbol, BloomWords, BloomShift uint32
}

// Export returns the address of an exported symbol. It goes through the hash table,
// because createdump keeps only the pages that its own lookup read.
func (l Library) Export(name string) (uint64, bool) {
	if l.exports != 0 {
		return l.peExport(name)
	}
	table, symbols, names := l.dynamicEntry(elf.DT_GNU_HASH), l.dynamicEntry(elf.DT_SYMTAB), l.dynamicEntry(elf.DT_STRTAB)
	var header gnuHash
	if table == 0 || !decode(l.memory, table, &header) || header.Buckets == 0 {
		return 0, false
	}
	wanted := uint32(5381)
	for _, c := range []byte(name) {
		wanted = wanted*33 + uint32(c)
	}
	buckets := table + uint64(binary.Size(header)) + 8*uint64(header.BloomWords)
	hashes := buckets + 4*uint64(header.Buckets)
	var first uint32
	if !decode(l.memory, buckets+4*uint64(wanted%header.Buckets), &first) || first < header.FirstSymbol {
		return 0, false
	}
	for i := uint64(first); i < uint64(first)+maxHashChain; i++ {
		var hash uint32 // its low bit ends the chain
		if !decode(l.memory, hashes+4*(i-uint64(header.FirstSymbol)), &hash) {
			break
		}
		var symbol elf.Sym64
		if hash|1 == wanted|1 && decode(l.memory, symbols+elf.Sym64Size*i, &symbol) {
			if text, _ := Read(l.memory, names+uint64(symbol.Name), uint64(len(name))+1); string(text) == name+"\x00" {
				return l.bias + symbol.Value, true
			}
		}
		if hash&1 != 0 {
			break
		}
	}
	return 0, false
}

// dynamicEntry returns the address that an entry gives, or 0. glibc has added the
// bias to the entries in memory, and other loaders have not.
func (l Library) dynamicEntry(tag elf.DynTag) uint64 {
	for i := range uint64(maxDynamicEntries) {
		var entry elf.Dyn64
		switch ok := decode(l.memory, l.dynamic+16*i, &entry); {
		case !ok || elf.DynTag(entry.Tag) == elf.DT_NULL:
			return 0
		case elf.DynTag(entry.Tag) != tag:
		case entry.Val < l.bias:
			return l.bias + entry.Val
		default:
			return entry.Val
		}
	}
	return 0
}
