package clr

import "math/bits"

// .NET 8 packs the rare parts of a method table behind its virtual methods, and keeps
// statics in a block for each module.

// The second flags of a method table.
const (
	multipurposeFlags  = 0x1f // each asks for a word
	moduleOverrideFlag = 0x10
	genericStaticsFlag = 4 // among the first flags
	dynamicStaticsMask = 6
)

// tail8 returns where a method table's words after its virtual methods start, how
// many multipurpose words it has, and where its optional members start. The first
// two multipurpose words lie in the table's fixed part.
func (r *reader) tail8(table uint64) (tail, words, optional uint64) {
	const fixedBytes, virtualsOffset, perChunk = 64, 12, 8
	words = uint64(bits.OnesCount64(r.u16(table+tableFlags2) & multipurposeFlags))
	tail = table + fixedBytes + wordBytes*((r.u16(table+virtualsOffset)+perChunk-1)/perChunk)
	return tail, words, tail + wordBytes*(max(words, 2)-2)
}

// definition8 returns the module and the TypeDef row that define a type.
func (r *reader) definition8(t *Type) (module, row uint64) {
	const rowOffset, interfacesOffset, rowOverflows = 10, 14, 0xffff
	module, row = r.word(t.canonical+tableModule), r.u16(t.Address+rowOffset)
	// A List<T> of a collectible T belongs to the module of T, and names its own apart.
	if flags := r.u16(t.canonical + tableFlags2); flags&moduleOverrideFlag != 0 {
		tail, words, _ := r.tail8(t.canonical)
		switch others := flags & multipurposeFlags &^ moduleOverrideFlag; {
		case words > 2:
			module = r.element(tail, words-3)
		case others == 0 || others == 2:
			module = r.word(t.canonical + 48)
		default:
			module = r.word(t.canonical + 56)
		}
	}
	if row == rowOverflows {
		_, _, member := r.tail8(t.Address)
		if t.ElementSize == 0 && t.flags&genericStaticsFlag != 0 {
			member += 2 * wordBytes
		}
		if r.u16(t.Address+interfacesOffset) > 0 {
			member += wordBytes
		}
		row = r.u32(member) & (1<<24 - 1)
	}
	return module, row
}

// staticsIndex8 returns a type's place in its module's table of statics. A type
// without one keeps its statics among the module's own.
func (r *reader) staticsIndex8(t *Type) (index uint64, indexed bool) {
	const classOptional = 8
	switch {
	case t.ElementSize != 0 || t.flags&dynamicStaticsMask == 0:
		return 0, false
	case t.flags&genericStaticsFlag != 0:
		_, _, optional := r.tail8(t.Address)
		return r.word(optional + wordBytes), true
	}
	return r.u32(r.word(t.class+classOptional) + r.layout.classStaticsIndex), true
}

// staticsEntry8 returns the first word of a type's block, given a table and its length.
func (r *reader) staticsEntry8(tableField, index uint64) (first uint64, collectible bool) {
	const entryBytes, entryFlags, collectibleFlag = 16, 8, 8
	if index >= r.word(tableField+wordBytes) {
		return 0, false
	}
	entry := r.word(tableField) + entryBytes*index
	return r.target(r.word(entry)), r.u32(entry+entryFlags)&collectibleFlag != 0
}

func (r *reader) moduleStatics8(t *Type) uint64 {
	return r.word(r.word(t.Address+tableModule) + r.layout.moduleStatics)
}

func (r *reader) staticsBase8(t *Type) uint64 {
	const blockTable, blockReferences = 8, 32
	block := r.moduleStatics8(t)
	index, indexed := r.staticsIndex8(t)
	if block == 0 {
		return 0
	}
	if !indexed {
		return r.word(block + blockReferences)
	}
	first, collectible := r.staticsEntry8(block+blockTable, index)
	if collectible {
		return elementsOf(r.allocatorSlot8(t, first))
	}
	return first
}

func (r *reader) threadStaticsBase8(t *Type, thread Thread) uint64 {
	const moduleIndex, blockReferences = 40, 16
	shared, table := r.moduleStatics8(t), thread.address+r.layout.threadStatics
	if shared == 0 || r.word(shared+moduleIndex) >= r.word(table+wordBytes) {
		return 0
	}
	block := r.element(r.word(table), r.word(shared+moduleIndex))
	index, indexed := r.staticsIndex8(t)
	if block == 0 {
		return 0
	}
	if !indexed {
		return elementsOf(r.target(r.word(block + blockReferences)))
	}
	first, collectible := r.staticsEntry8(block, index)
	if collectible {
		return elementsOf(r.allocatorSlot8(t, first))
	}
	return elementsOf(r.target(first))
}

// elementsOf returns where the elements of an array start. The array may be 0.
func elementsOf(array uint64) uint64 {
	if array == 0 {
		return 0
	}
	return array + objectHeaderBytes
}

// allocatorSlot8 returns what a collectible type's handle holds. Such a handle is a
// number, which stands for an element of the array m_slots of the loader allocator's
// managed object. That is the only array that the object refers to, so it is found
// without metadata too.
func (r *reader) allocatorSlot8(t *Type, handle uint64) uint64 {
	if handle < 2 {
		return 0
	}
	cursor := r.Cursor(r.process.Memory)
	allocator, err := cursor.Object(r.allocatorObject(t))
	if err != nil { // it is being unloaded
		return 0
	}
	for _, target := range cursor.References(allocator) {
		r.spend(1)
		if slots, err := cursor.Object(target); err == nil && slots.Type.HoldsReferences() && handle/2 <= slots.Length {
			return r.element(elementsOf(target), handle/2-1)
		}
		if !r.ok() {
			break
		}
	}
	return 0
}
