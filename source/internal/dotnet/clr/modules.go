package clr

import (
	"errors"
	"io"
	"iter"
	"slices"

	"github.com/heapsnap/heapsnap/source/internal/memory"
	"github.com/heapsnap/heapsnap/source/internal/metadata"
)

const typeRefMap = 8 // in a module

// A module is the one module of a loaded assembly.
type module struct {
	address uint64
	// metadata is nil until it has been read, and if it is absent or is not this module's.
	metadata *metadata.Metadata
	tried    bool
	emitted  bool // by Reflection.Emit
	fromCopy bool // some of the metadata is from a file on this machine
	wrong    bool // there was metadata, and the runtime's types contradict it
	path     string
	fullName string // of its assembly, once it is needed
}

func (r *reader) moduleAt(address uint64) *module {
	if r.modules[address] == nil {
		r.modules[address] = &module{address: address}
	}
	return r.modules[address]
}

func (m *module) distrust() { m.metadata, m.wrong = nil, true }

// typeName returns the name of a TypeDef row, or "" without metadata.
func (m *module) typeName(row uint32) string {
	if m.metadata == nil {
		return ""
	}
	return m.metadata.TypeName(metadata.Token(metadata.TypeDefTable)<<24 | metadata.Token(row))
}

// An imageReader reads from a base address, and notes whether it needed more than
// the process's own memory.
type imageReader struct {
	*reader
	base     uint64
	usedCopy bool
}

func (i *imageReader) ReadAt(p []byte, offset int64) (n int, err error) {
	for n < len(p) && i.ok() {
		address := i.base + uint64(offset) + uint64(n)
		piece := i.process.At(address)
		if len(piece) == 0 {
			piece = i.images.At(address)
			i.usedCopy = i.usedCopy || len(piece) > 0
		}
		if len(piece) == 0 {
			break
		}
		copied := copy(p[n:], piece)
		i.spend(uint64(copied) / wordBytes)
		n += copied
	}
	if n < len(p) {
		return n, io.ErrUnexpectedEOF
	}
	return n, nil
}

// readMetadata reads a module's metadata, if it can be had. To lack it is no failure.
func (r *reader) readMetadata(m *module) {
	if m.tried {
		return
	}
	m.tried = true
	own := r.reader()
	from := &imageReader{reader: own}
	if image := own.word(own.word(m.address+r.layout.moduleFile) + 8); image != 0 {
		m.metadata = from.imageMetadata(m, image)
	} else {
		m.metadata, m.emitted = from.emittedMetadata(m), true
	}
	m.fromCopy = from.usedCopy
	if m.fromCopy && (m.metadata == nil || !own.namesItself(m)) {
		m.distrust()
	}
	if errors.Is(own.err, ErrTooMuchWork) {
		r.fail(own.err)
	}
}

func (i *imageReader) imageMetadata(m *module, image uint64) *metadata.Metadata {
	const layoutBase, layoutFlags, isMapped = 8, 20, 1
	loaded := i.word(image + i.layout.imageLayout)
	i.base = i.word(loaded + layoutBase)
	shape := metadata.Flat
	if i.u32(loaded+layoutFlags)&isMapped != 0 {
		shape = metadata.Mapped
	}
	if mapping, ok := i.process.MappingAt(i.base); ok {
		m.path = mapping.Path
	}
	opened, err := metadata.OpenImage(i, shape)
	if err != nil {
		return nil
	}
	found, _ := opened.Metadata() // nil if it is absent or damaged
	return found
}

// emittedMetadata reads what the runtime keeps for a module of Reflection.Emit.
func (i *imageReader) emittedMetadata(m *module) *metadata.Metadata {
	const bytesPointer8 = 16
	buffer := i.word(m.address + i.layout.moduleEmitted)
	size := i.u32(buffer)
	i.base = buffer + 4
	if i.layout.isNet8() {
		i.base = i.word(buffer + bytesPointer8)
	}
	found, _ := metadata.Read(i, 0, int64(size)) // nil if it is absent or damaged
	return found
}

// namesItself checks a copy of a file. The runtime points at the assembly's name
// inside the metadata, and in another build that name is seldom at the same place.
func (r *reader) namesItself(m *module) bool {
	name := m.metadata.Assembly().Name + "\x00"
	found, _ := memory.Read(r.images, r.word(m.address+r.layout.moduleName), uint64(len(name)))
	return string(found) == name
}

// listModules reads the domain's list of assemblies, which is a chain of blocks.
func (r *reader) listModules() (modules []*module) {
	const firstBlock, blockCapacity, blockEntries = 8, 8, 16
	list := r.global(r.layout.domain) + r.layout.assemblies
	left := r.u32(list)
	for block := list + firstBlock; left > 0 && r.ok(); block = r.word(block) {
		entries := min(left, r.u32(block+blockCapacity))
		for i := uint64(0); i < entries && r.ok(); i++ {
			entry := r.element(block+blockEntries, i)
			if entry == 0 { // it was unloaded
				continue
			}
			// An assembly that is still being loaded has no module yet.
			if assembly := r.word(entry); assembly != 0 && r.word(assembly+r.layout.assemblyModule) != 0 {
				modules = append(modules, r.moduleAt(r.word(assembly+r.layout.assemblyModule)))
			}
		}
		left -= entries
		if left == 0 {
			break
		}
	}
	r.require(slices.Contains(modules, r.object.module), "the list of assemblies lacks the core library")
	return modules
}

// A map from metadata rows to what the runtime has loaded is a chain of blocks.
const mapEntries, mapCount, mapFlagBits = 8, 16, 24

// lookUp returns the entry of a map for one row, or 0.
func (r *reader) lookUp(block uint64, row uint32) uint64 {
	flagBits := r.word(block + mapFlagBits)
	for index := uint64(row); block != 0 && r.ok(); block = r.word(block) {
		count := r.u32(block + mapCount)
		if index < count {
			return r.element(r.word(block+mapEntries), index) &^ flagBits
		}
		index -= count
	}
	return 0
}

// definedTypes yields the method tables of the types that a module defines.
func (r *reader) definedTypes(m *module) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		first := m.address + r.layout.typeDefMap
		flagBits := r.word(first + mapFlagBits)
		for block := first; block != 0 && r.ok(); block = r.word(block) {
			entries, count := r.word(block+mapEntries), r.u32(block+mapCount)
			for i := uint64(0); i < count && r.ok(); i++ {
				if table := r.element(entries, i) &^ flagBits; table != 0 && !yield(table) {
					return
				}
			}
		}
	}
}

// constructedTypes returns the arrays and instantiations that a module has made,
// which it keeps in a hash table.
func (r *reader) constructedTypes(m *module) (tables []uint64) {
	const tableBuckets, tableCount, newerBuckets, firstBucket = 16, 24, 8, 24
	table := r.word(m.address + r.layout.constructedTypes)
	if table == 0 {
		r.require(m != r.object.module, "the core library has made no arrays")
		return nil
	}
	stated, found := r.u32(table+tableCount), uint64(0)
	buckets := r.word(table + tableBuckets)
	growing := r.word(buckets+newerBuckets) != 0
	for ; buckets != 0 && r.ok(); buckets = r.word(buckets + newerBuckets) {
		for i, count := uint64(0), r.word(buckets); i < count && r.ok(); i++ {
			// A chain ends at 0, or at an odd value.
			for entry := r.element(buckets+firstBucket, i); entry != 0 && entry&1 == 0; entry = r.word(entry + 8) {
				if handle := r.word(entry) &^ 1; !isDescriptor(handle) {
					tables = append(tables, handle)
				}
				found++
			}
		}
	}
	// An entry is linked in before it is counted, and a live process goes on adding them.
	r.require((found >= stated || growing) && (found > 0 || m != r.object.module), "a table of types is shorter than its count")
	return tables
}
