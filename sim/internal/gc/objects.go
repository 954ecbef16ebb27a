package gc

import "github.com/heapsnap/heapsnap/snapshot"

// An ID is an object's row in the table. It is kept when the object moves, and
// reused after it dies. Zero is the null reference.
type ID uint32

// An Object has no pointers, so Go's own collector never scans the table.
type Object struct {
	Address snapshot.Address
	Size    uint32
	Serial  uint32 // never reused; 0 in a free row
	Type    snapshot.TypeID
	Flags   snapshot.Flags

	generation uint8
	state      state
	firstSlot  uint32
	slotCount  uint32
}

type state uint8

const (
	pinned state = 1 << iota
	remembered
	watched
)

func (o *Object) is(s state) bool { return o.state&s != 0 }

// Pinned reports whether the object has a pin.
func (o *Object) Pinned() bool { return o.is(pinned) }

const (
	pageRows  = 1 << 12
	pageSlots = 1 << 16
)

// A table holds the objects and their references in pages, so that growing it
// copies nothing. A long array has a page of slots to itself.
type table struct {
	pages     []*[pageRows]Object
	lastRow   ID
	freeRows  []ID
	slots     [][]ID
	freeSlots map[uint32][]uint32 // by length
	marks     []uint64
}

// Object returns an object's row, which stays where it is.
func (t *table) Object(id ID) *Object { return &t.pages[id/pageRows][id%pageRows] }

// Slots returns an object's references, which are written through Store.
func (t *table) Slots(id ID) []ID { return t.slotsOf(t.Object(id)) }

func (t *table) slotsOf(o *Object) []ID {
	if o.slotCount == 0 {
		return nil
	}
	return t.slots[o.firstSlot/pageSlots][o.firstSlot%pageSlots:][:o.slotCount]
}

func (t *table) addRow(slots uint32) (ID, *Object) {
	var id ID
	if last := len(t.freeRows) - 1; last >= 0 {
		id, t.freeRows = t.freeRows[last], t.freeRows[:last]
	} else {
		t.lastRow++
		id = t.lastRow
	}
	if int(id/pageRows) == len(t.pages) {
		t.pages = append(t.pages, new([pageRows]Object))
		t.marks = append(t.marks, make([]uint64, pageRows/64)...)
	}
	o := t.Object(id)
	if slots > 0 {
		o.firstSlot, o.slotCount = t.takeSlots(slots), slots
	}
	return id, o
}

func (t *table) takeSlots(count uint32) uint32 {
	if free := t.freeSlots[count]; len(free) > 0 {
		t.freeSlots[count] = free[:len(free)-1]
		return free[len(free)-1]
	}
	last := len(t.slots) - 1
	if last < 0 || len(t.slots[last])+int(count) > pageSlots {
		t.slots = append(t.slots, make([]ID, 0, max(count, pageSlots)))
		last++
	}
	offset := len(t.slots[last])
	t.slots[last] = t.slots[last][:offset+int(count)]
	return uint32(last)*pageSlots + uint32(offset)
}

func (t *table) removeRow(id ID) {
	o := t.Object(id)
	if o.slotCount > 0 {
		clear(t.slotsOf(o))
		t.freeSlots[o.slotCount] = append(t.freeSlots[o.slotCount], o.firstSlot)
	}
	*o = Object{}
	t.freeRows = append(t.freeRows, id)
}

func (t *table) marked(id ID) bool { return t.marks[id/64]&(1<<(id%64)) != 0 }
func (t *table) flipMark(id ID)    { t.marks[id/64] ^= 1 << (id % 64) }

// Holds reports whether the object with that serial number is still in its row.
func (t *table) Holds(id ID, serial uint32) bool {
	return id <= t.lastRow && t.Object(id).Serial == serial
}
