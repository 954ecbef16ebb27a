package spur

// An object is the offset of a header in a memory's data. Every accessor
// accepts none, and any slot number, so a corrupt heap needs no special care.
type object int

const none object = 0

// A pointer is the contents of a slot: an address, or an immediate value.
type pointer uint64

// missing stands for a slot that an object does not have. It is neither an
// immediate nor the address of anything.
const missing pointer = 1 << 63

// A header is the first word of an object.
type header uint64

const (
	immutableBit  header = 1 << 23
	rememberedBit header = 1 << 29
	pinnedBit     header = 1 << 30
	greyBit       header = 1 << 31
	markedBit     header = 1 << 55
	unusedBits    header = 1<<22 | 1<<54

	// overflowMask takes the slot count from the word before a large object.
	overflowMask = 1<<56 - 1
)

func (h header) has(bits header) bool { return h&bits != 0 }
func (h header) classIndex() int      { return int(h & (1<<22 - 1)) }
func (h header) format() format       { return format(h >> 24 & 31) }
func (h header) hash() int            { return int(h >> 32 & (1<<22 - 1)) }
func (h header) overflows() bool      { return h>>56 == 255 }
func (h header) hidden() bool         { return h.classIndex() <= lastHiddenIndex }

// The class indices that the VM fixes.
const (
	freeChunkIndex     = 0
	lastImmediateIndex = 7
	forwarderIndex     = 8
	lastHiddenIndex    = 31
	largeNegativeIndex = 32
	largePositiveIndex = 33
	floatIndex         = 34
	contextIndex       = 36
	arrayIndex         = 51
	byteStringIndex    = 52
)

// A format says what an object's slots hold. From words32 on, its low bits
// count the unused elements of the last slot.
type format uint8

const (
	noSlots      format = 0
	namedSlots   format = 1
	indexedSlots format = 2
	mixedSlots   format = 3
	weakSlots    format = 4
	ephemeron    format = 5
	forwarder    format = 7
	words64      format = 9
	words32      format = 10
	words16      format = 12
	bytes8       format = 16
	compiledCode format = 24
)

// family drops the count of unused elements, which gives the format as a class states it.
func (f format) family() format {
	for _, first := range [...]format{compiledCode, bytes8, words16, words32} {
		if f >= first {
			return first
		}
	}
	return f
}

func (m *memory) header(o object) header {
	if o == none {
		return 0
	}
	return header(wordAt(m.data, int(o), 8))
}

func (m *memory) is(o object, f format) bool { return o != none && m.header(o).format().family() == f }

func (m *memory) hasPointers(o object) bool { return o != none && m.header(o).format() <= ephemeron }

func (m *memory) isForwarder(o object) bool {
	h := m.header(o)
	return h.classIndex() == forwarderIndex && h.format() == forwarder
}

func (m *memory) slotCount(o object) int {
	h := m.header(o)
	if h.overflows() {
		return int(wordAt(m.data, int(o)-unit, 8) & overflowMask)
	}
	return int(h >> 56)
}

// prefix is the number of bytes that an object occupies before its address.
func (m *memory) prefix(o object) int {
	if m.header(o).overflows() {
		return unit
	}
	return 0
}

func (m *memory) size(o object) int {
	body := (m.slotCount(o)*m.wordSize + unit - 1) &^ (unit - 1)
	return m.prefix(o) + unit + max(unit, body)
}

// word returns a slot's contents, whatever the object's format.
func (m *memory) word(o object, slot int) pointer {
	if slot < 0 || slot >= m.slotCount(o) {
		return missing
	}
	return pointer(wordAt(m.data, int(o)+unit+slot*m.wordSize, m.wordSize))
}

// ref returns the object that a slot refers to.
func (m *memory) ref(o object, slot int) object {
	if !m.hasPointers(o) && !m.is(o, compiledCode) {
		return none
	}
	_, target := m.follow(m.word(o, slot))
	return target
}

func (m *memory) isImmediate(p pointer) bool { return p&pointer(m.wordSize-1) != 0 }

// integer returns the SmallInteger in a slot.
func (m *memory) integer(o object, slot int) (int64, bool) {
	p := m.word(o, slot)
	if m.wordSize == 4 {
		return int64(int32(p) >> 1), p&1 == 1
	}
	return int64(p) >> 3, p&7 == 1
}

// bytes returns the contents of an object of bytes or of 32-bit words.
func (m *memory) bytes(o object) []byte {
	f := m.header(o).format()
	unused := int(f - f.family())
	if m.is(o, words32) {
		unused *= 4
	} else if !m.is(o, bytes8) {
		return nil
	}
	return m.data[int(o)+unit:][:max(0, m.slotCount(o)*m.wordSize-unused)]
}

// literalCount returns how many literals compiled code claims, and how many of
// them it has room for.
func (m *memory) literalCount(code object) (claimed, present int) {
	value, ok := m.integer(code, 0)
	if !ok {
		return 0, 0
	}
	claimed = int(value & (1<<15 - 1))
	return claimed, min(claimed, m.slotCount(code)-1)
}

// pointerSlots returns the range of slots that the collector follows.
func (m *memory) pointerSlots(o object) (first, end int) {
	const stackPointerSlot, contextFields = 2, 6
	switch {
	case m.is(o, compiledCode):
		_, literals := m.literalCount(o)
		return 1, 1 + literals
	case !m.hasPointers(o):
		return 0, 0
	case m.header(o).classIndex() == contextIndex:
		depth, ok := m.integer(o, stackPointerSlot)
		if !ok || depth < 0 {
			depth = 0
		}
		return 0, int(min(contextFields+depth, int64(m.slotCount(o))))
	}
	return 0, m.slotCount(o)
}
