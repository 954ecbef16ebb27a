package snapshot

import (
	"context"
	"errors"
)

// A ValueReader reads the inside of one object from a capture that has the heap's
// memory, as a dump or an image does. What it reads is no [Record], so it enters no
// recording.
type ValueReader interface {
	// Values reads the object whose first byte is at an address. It fails with
	// ErrNoValues if the capture has no such memory.
	Values(ctx context.Context, object Address, limits ValueLimits) (Values, error)
}

// ErrNoValues says that a capture holds only the shape of the heap.
var ErrNoValues = errors.New("the capture has no values")

// ValueLimits bound what is read of a large object.
type ValueLimits struct {
	Fields int
	Text   int // the characters of a string, or the bytes of a buffer
}

// Values is the inside of one object.
type Values struct {
	// Value is the object as a whole, if it is a string or a number.
	Value Value
	// Length counts the elements or characters, if HasLength.
	Length    uint64
	HasLength bool
	// Bytes is the start of a buffer of bytes, whose elements are then no Fields.
	Bytes []byte
	// Fields has the named fields, and then the elements that are not null references.
	Fields        []Field
	FieldsLeftOut uint64
}

// A Field is a field or an element of an object.
type Field struct {
	Name string // as a path would name it: "count" or "[3]"
	// Target is the first byte of the object that it refers to, or 0.
	Target Address
	// Value is what it holds, or the target if that is a string or a number.
	Value Value
}

// A Value is written as its language would: 42, true, null. The zero Value is none.
type Value struct {
	Text string
	// IsString means that Text is the contents of a string, with no quotes or escapes.
	IsString bool
	// Cut means that the string goes on.
	Cut bool
}
