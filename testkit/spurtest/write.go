package spurtest

import (
	"encoding/binary"
	"fmt"
	"slices"
	"testing/fstest"
)

const (
	bridgeSize    = 16
	overflowSlots = 255
	headerFlags   = 2 // little-endian floats
)

// File returns the image as a single file.
func (b *Builder) File() []byte {
	b.layOut()
	words := func(out []byte, values ...uint64) []byte {
		for _, value := range values {
			out = b.appendWord(out, value)
		}
		return out
	}
	out := binary.LittleEndian.AppendUint32(nil, uint32(b.format()))
	out = binary.LittleEndian.AppendUint32(out, uint32(16*b.wordSize))
	out = words(out, b.oldSize(), b.segments[0].address, b.SpecialObjects.Address, 0, 0, headerFlags)
	out = words(append(out, make([]byte, 16)...), b.segments[0].size, b.freeBytes())
	out = append(out, make([]byte, 16*b.wordSize-len(out))...)
	for i, s := range b.segments {
		out = b.appendBridge(b.appendObjects(out, s), i)
	}
	return out
}

// Dir returns the image in Pharo's composed format.
func (b *Builder) Dir() fstest.MapFS {
	b.layOut()
	dir := fstest.MapFS{"header.ston": {Data: fmt.Appendf(nil,
		"SpurImageHeaderStruct {\n\t#dataSize : %d,\n\t#oldBaseAddr : %d,\n\t#initialSpecialObjectsOop : %d,\n\t#headerFlags : %d,\n"+
			"\t#imageFormat : %d,\n\t#freeOldSpaceInImage : %d,\n\t#hdrOldSpaceSize : %d\n}\n",
		b.oldSize()+b.permanent.size, b.segments[0].address, b.SpecialObjects.Address, headerFlags, b.format(), b.freeBytes(), b.oldSize())}}
	add := func(name string, s *segment, data []byte) {
		dir[name+".data"] = &fstest.MapFile{Data: data}
		dir[name+".ston"] = &fstest.MapFile{Data: fmt.Appendf(nil, "ComposedMetadataStruct {\n\t#startAddress : %d,\n\t#dataSize : %d\n}\n", s.address, s.size)}
	}
	for i, s := range b.segments {
		add(fmt.Sprint("seg", i), s, b.appendBridge(b.appendObjects(nil, s), i))
	}
	add("permSpace", &b.permanent, b.appendObjects(nil, &b.permanent))
	return dir
}

func (b *Builder) format() int {
	if b.wordSize == 4 {
		return 6521
	}
	return 68021
}

func (b *Builder) oldSize() (size uint64) {
	for _, s := range b.segments {
		size += s.size
	}
	return size
}

func (b *Builder) freeBytes() (size uint64) {
	for _, o := range b.Objects() {
		size += o.hole
	}
	return size
}

// Objects returns all that was made, holes and the VM's own objects included.
func (b *Builder) Objects() (objects []*Object) {
	for _, s := range b.segments {
		objects = append(objects, s.objects...)
	}
	return append(objects, b.permanent.objects...)
}

func (b *Builder) layOut() {
	// As in the VM, a class enters the table when it has an instance.
	for _, o := range b.Objects() {
		if o.Class != nil && o.Class.Hash == 0 {
			b.enter(o.Class, b.nextIndex)
			b.nextIndex++
		}
	}
	b.linkHoles()
	base := uint64(1) << 40
	if b.wordSize == 4 {
		base = 1 << 30
	}
	address := base
	for _, s := range b.segments {
		b.place(s, address+s.gapBefore)
		s.size += bridgeSize
		address = s.address + s.size
	}
	b.place(&b.permanent, 2*base)
}

func (b *Builder) place(s *segment, address uint64) {
	s.address = address
	for _, o := range s.objects {
		o.Start, o.Address = address, address
		if b.overflows(o) {
			o.Address += 8
		}
		o.Size = o.Address - o.Start + 8 + max(8, uint64(b.slotCount(o)*b.wordSize+7)&^7)
		address += o.Size
	}
	s.size = address - s.address
}

func (b *Builder) overflows(o *Object) bool {
	if o.hole != 0 {
		return int(o.hole-8)/b.wordSize >= overflowSlots
	}
	return b.slotCount(o) >= overflowSlots
}

func (b *Builder) slotCount(o *Object) int {
	switch {
	case o.hole == 0:
		return len(o.Slots) + (len(o.Data)+b.wordSize-1)/b.wordSize
	case b.overflows(o):
		return int(o.hole-16) / b.wordSize
	}
	return int(o.hole-8) / b.wordSize
}

// linkHoles puts each small chunk on the list for its size, and the large ones
// into a tree of such lists.
func (b *Builder) linkHoles() {
	const next, smaller, larger = 0, 3, 4
	for i := range b.FreeLists.Slots {
		b.FreeLists.Slots[i] = Raw(0)
	}
	for _, o := range b.Objects() {
		if o.hole == 0 {
			continue
		}
		if list := o.hole / 8; list < uint64(8*b.wordSize) {
			o.Slots, b.FreeLists.Slots[list] = []Value{b.FreeLists.Slots[list]}, o
			continue
		}
		o.Slots = slices.Repeat([]Value{Raw(0)}, larger+1)
		link := &b.FreeLists.Slots[0]
		for *link != Raw(0) {
			switch node := (*link).(*Object); {
			case o.hole < node.hole:
				link = &node.Slots[smaller]
			case o.hole > node.hole:
				link = &node.Slots[larger]
			default:
				link = &node.Slots[next]
			}
		}
		*link = o
	}
}

func (b *Builder) appendWord(out []byte, value uint64) []byte {
	if b.wordSize == 4 {
		return binary.LittleEndian.AppendUint32(out, uint32(value))
	}
	return binary.LittleEndian.AppendUint64(out, value)
}

func (b *Builder) appendObjects(out []byte, s *segment) []byte {
	for _, o := range s.objects {
		end := len(out) + int(o.Size)
		slots := uint64(b.slotCount(o))
		if b.overflows(o) {
			out, slots = binary.LittleEndian.AppendUint64(out, overflowSlots<<56|slots), overflowSlots
		}
		o.Offset = len(out)
		out = binary.LittleEndian.AppendUint64(out, slots<<56|b.headerBits(o))
		for _, value := range o.Slots {
			if value == nil {
				value = b.Nil
			}
			out = b.appendWord(out, value.word(b))
		}
		out = append(out, o.Data...)
		out = append(out, make([]byte, end-len(out))...)
	}
	return out
}

func (b *Builder) headerBits(o *Object) uint64 {
	index, unused := o.ClassIndex, -len(o.Data)&(b.wordSize-1)
	if o.Class != nil {
		index = o.Class.Hash
	}
	if o.Format == Words32 {
		unused /= 4
	}
	return uint64(o.Hash)<<32 | (uint64(o.Format)+uint64(unused))<<24 | uint64(index) | o.Bits
}

func (b *Builder) appendBridge(out []byte, after int) []byte {
	first, nextSize := uint64(MarkedBit|PinnedBit|Words64<<24|3), uint64(0)
	if after+1 < len(b.segments) {
		next := b.segments[after+1]
		if nextSize = next.size; next.gapBefore > 0 {
			first = overflowSlots<<56 | next.gapBefore/uint64(b.wordSize)
		}
	}
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(out, first), nextSize)
}
