package clr

import "iter"

// A slotMap says where in its objects a type has references. It comes from the
// collector's own description, below the method table, and so needs no metadata.
type slotMap struct {
	runs []slotRun
	// In an array, the runs are those of the first element, and repeat for each.
	repeats bool
}

// A slotRun is a row of references, by its distance from the object's start.
type slotRun struct{ offset, count uint64 }

// slotMap reads the description, which grows downwards from a signed count.
func (r *reader) slotMap(t *Type) slotMap {
	switch count := int64(r.word(t.Address - 8)); {
	case count < 0:
		return r.structArraySlots(t, uint64(-count))
	case t.IsArray():
		return r.plainArraySlots(t)
	default:
		return r.objectSlots(t, uint64(count))
	}
}

// objectSlots reads runs whose lengths are stored less the object's size.
func (r *reader) objectSlots(t *Type, runs uint64) (m slotMap) {
	end := uint64(wordBytes)
	for i := uint64(0); i < runs && r.ok(); i++ {
		entry := t.Address - 24 - 16*i
		length, offset := r.word(entry)+t.BaseSize, r.word(entry+8)
		fits := end <= offset && offset < t.BaseSize && wordBytes <= length && length <= t.BaseSize-offset
		r.require(fits, "a type has references outside its objects")
		m.runs, end = append(m.runs, slotRun{offset, length / wordBytes}), offset+length
	}
	return m
}

// plainArraySlots covers arrays of references, and of structs that hold nothing else.
func (r *reader) plainArraySlots(t *Type) slotMap {
	offset := r.word(t.Address - 16)
	r.require(offset == t.DataOffset() && t.ElementSize > 0 && t.ElementSize%wordBytes == 0, "an array has references outside its elements")
	return slotMap{[]slotRun{{offset, t.ElementSize / wordBytes}}, true}
}

// structArraySlots reads items of so many references and then so many other bytes.
func (r *reader) structArraySlots(t *Type, items uint64) slotMap {
	m := slotMap{repeats: true}
	first := r.word(t.Address - 16)
	offset := first
	for i := uint64(0); i < items && r.ok(); i++ {
		item := t.Address - 24 - 8*i
		count := r.u32(item)
		r.require(count > 0 && offset >= t.DataOffset() && offset-t.DataOffset()+count*wordBytes <= t.ElementSize,
			"an array has references outside its elements")
		m.runs = append(m.runs, slotRun{offset, count})
		offset += count*wordBytes + r.u32(item+4)
	}
	r.require(offset-first == t.ElementSize, "an array's references do not repeat with its elements")
	return m
}

// An Object is an object on the heap.
type Object struct {
	Address uint64
	Size    uint64 // with its padding
	Length  uint64 // of an array or a string
	Type    *Type
}

// A Slot is a place for a reference in an object.
type Slot struct {
	// Number counts the slots of the object, or in an array those of one element.
	Number int
	// Element is the index in an array, with all its dimensions as one.
	Element uint64
	Offset  uint64 // from the object's start
}

// slotOffsets yields the offset of each slot of a type, or in an array of those of the
// first element. They rise, and come in the order of Slot.Number.
func (t *Type) slotOffsets() iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for _, run := range t.slots.runs {
			for i := range run.count {
				if !yield(run.offset + i*wordBytes) {
					return
				}
			}
		}
	}
}
