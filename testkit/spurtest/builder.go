// Package spurtest builds small Spur images for tests. They are sound as heaps,
// but have no bytecodes and do not run.
//
// Objects lie in the order in which they are made:
//
//	b := spurtest.New(spurtest.Pharo, 64)
//	library := b.Class("Library", b.Kernel("Object"))
//	b.Hole(1 << 20)
//	b.Method(library, "path", b.String("libc.so").Pin())
//	file := b.File()
//
// It shares no code with the reader, so that each checks the other.
package spurtest

import (
	"encoding/binary"
	"math"
)

// A Value is what a slot holds: an *Object, a *Class, an Int, a Char or a Raw.
// Go's nil stands for Smalltalk's.
type Value interface{ word(b *Builder) uint64 }

type (
	// Int is a SmallInteger.
	Int int64
	// Char is a Character.
	Char rune
	// Raw is any bit pattern, such as a dangling pointer.
	Raw uint64
)

func (i Int) word(b *Builder) uint64   { return uint64(i)<<(b.wordSize/2-1) | 1 }
func (c Char) word(b *Builder) uint64  { return uint64(c)<<(b.wordSize/4+1) | 2 }
func (r Raw) word(*Builder) uint64     { return uint64(r) }
func (o *Object) word(*Builder) uint64 { return o.Address }

// A Format says what an object's slots hold.
type Format uint64

// The formats.
const (
	Empty     Format = 0
	Named     Format = 1
	Indexed   Format = 2
	Mixed     Format = 3
	Weak      Format = 4
	Ephemeron Format = 5
	Forwarder Format = 7
	Words64   Format = 9
	Words32   Format = 10
	Bytes     Format = 16
	Code      Format = 24
)

// Bits of an object's header.
const (
	ImmutableBit  = 1 << 23
	RememberedBit = 1 << 29
	PinnedBit     = 1 << 30
	MarkedBit     = 1 << 55
)

// An Object may be changed at will until the image is written, also into one
// that is not valid.
type Object struct {
	Class      *Class
	ClassIndex int // of an object without a Class
	Format     Format
	Slots      []Value
	Data       []byte // follows the slots
	Hash       int
	Bits       uint64 // further bits of the header

	// These are set when the image is written.
	Address uint64 // what a pointer to the object holds
	Start   uint64 // its first byte: below Address if it has 255 slots or more
	Size    uint64
	Offset  int // of its header in a single file

	hole uint64 // the size of a free chunk
}

// Pin sets the object's pin, and returns it.
func (o *Object) Pin() *Object {
	o.Bits |= PinnedBit
	return o
}

// A Builder collects the objects of an image.
type Builder struct {
	Nil, False, True *Object
	// The VM's own objects, for tests that damage them.
	FreeLists, HiddenRoots, SpecialObjects, MournQueue *Object
	// ActiveProcess has no context until a test gives it one.
	ActiveProcess *Object

	dialect   Dialect
	wordSize  int
	segments  []*segment
	permanent segment
	current   *segment

	kernel     map[string]*Class
	symbols    map[string]*Object
	globals    *Object
	classPages []*Object
	nextIndex  int
}

type segment struct {
	objects       []*Object
	gapBefore     uint64
	address, size uint64 // with the bridge
}

func (b *Builder) add(o *Object) *Object {
	b.current.objects = append(b.current.objects, o)
	return o
}

// Hole leaves a free chunk. Its size is a multiple of 8, and at least 16.
func (b *Builder) Hole(size uint64) *Object { return b.add(&Object{hole: size}) }

// Segment starts a new segment, so many bytes above the end of the last.
func (b *Builder) Segment(gap uint64) {
	b.current = &segment{gapBefore: gap}
	b.segments = append(b.segments, b.current)
}

// Permanently puts the objects that build makes into the permanent space, which
// only Dir writes.
func (b *Builder) Permanently(build func()) {
	old := b.current
	b.current = &b.permanent
	build()
	b.current = old
}

// New makes an instance. Instance variables that get no value are nil.
func (b *Builder) New(c *Class, values ...Value) *Object {
	slots := make([]Value, max(len(values), len(c.fields)))
	copy(slots, values)
	return b.add(&Object{Class: c, Format: c.format, Slots: slots})
}

func (b *Builder) newData(class string, data []byte) *Object {
	o := b.New(b.Kernel(class))
	o.Data = data
	return o
}

// Array makes an Array.
func (b *Builder) Array(values ...Value) *Object { return b.New(b.Kernel("Array"), values...) }

// ByteArray makes a ByteArray.
func (b *Builder) ByteArray(data []byte) *Object { return b.newData("ByteArray", data) }

// String makes a ByteString, or a WideString if the text needs one.
func (b *Builder) String(text string) *Object {
	var narrow, wide []byte
	class := "ByteString"
	for _, r := range text {
		narrow, wide = append(narrow, byte(r)), binary.LittleEndian.AppendUint32(wide, uint32(r))
		if r > math.MaxUint8 {
			class = "WideString"
		}
	}
	if class == "WideString" {
		return b.newData(class, wide)
	}
	return b.newData(class, narrow)
}

// Symbol returns the one symbol with this ASCII text.
func (b *Builder) Symbol(text string) *Object {
	if b.symbols[text] == nil {
		b.symbols[text] = b.newData("ByteSymbol", []byte(text))
	}
	return b.symbols[text]
}

// Float makes a boxed float.
func (b *Builder) Float(value float64) *Object {
	return b.newData("BoxedFloat64", binary.LittleEndian.AppendUint64(nil, math.Float64bits(value)))
}

// Forward makes a forwarder.
func (b *Builder) Forward(to Value) *Object {
	return b.add(&Object{ClassIndex: 8, Format: Forwarder, Slots: []Value{to}})
}

// Global makes a global variable, and returns its binding.
func (b *Builder) Global(name string, value Value) *Object { return b.Bind(b.globals, name, value) }

// Dictionary makes an empty dictionary.
func (b *Builder) Dictionary() *Object { return b.New(b.Kernel("Dictionary"), Int(0), b.Array(nil)) }

// Bind adds a binding to a dictionary, and returns it.
func (b *Builder) Bind(dictionary *Object, name string, value Value) *Object {
	binding := b.New(b.Kernel("Association"), b.Symbol(name), value)
	array := dictionary.Slots[1].(*Object)
	dictionary.Slots[0], array.Slots = Int(len(array.Slots)), append(array.Slots, binding)
	return binding
}

// Context makes the context of a call, with the given values on its stack.
func (b *Builder) Context(sender Value, method *Object, receiver Value, stack ...Value) *Object {
	return b.New(b.Kernel("Context"), append([]Value{sender, Int(1), Int(len(stack)), method, nil, receiver}, stack...)...)
}

// Mourn puts an object on the VM's queue of objects to finalize.
func (b *Builder) Mourn(o Value) {
	count := b.MournQueue.Slots[0].(Raw)
	b.MournQueue.Slots[0], b.MournQueue.Slots[4+count] = count+1, o
}
