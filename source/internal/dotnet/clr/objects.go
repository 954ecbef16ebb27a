package clr

import (
	"errors"
	"iter"
	"unicode/utf16"

	"github.com/heapsnap/heapsnap/source/internal/memory"
)

const (
	lengthOffset = 8  // of an array or a string
	textOffset   = 12 // of a string
	// markBits are set in an object's first word while a collection marks it.
	markBits = 7
)

var errNoObject = errors.New("no object starts there")

// A Cursor reads objects. It is fastest when their addresses rise.
type Cursor struct {
	runtime *Runtime
	window  window
	// absent is the first slot that the memory lacked, or 0.
	absent uint64
}

// Cursor returns a cursor on some view of the process's memory. For a live process
// that may be a fresher one than the types are read from.
func (rt *Runtime) Cursor(m memory.Memory) *Cursor {
	return &Cursor{runtime: rt, window: window{memory: m}}
}

// Object reads the object that starts at an address.
func (c *Cursor) Object(address uint64) (Object, error) {
	first, ok := c.window.peek(address)
	if !ok {
		if first, ok = c.window.move(address); !ok {
			return Object{}, absentError(address)
		}
	}
	if first&^markBits == 0 {
		return Object{}, errNoObject
	}
	t := c.runtime.recentType(first &^ markBits)
	if t == nil {
		var err error
		if t, err = c.runtime.Type(first &^ markBits); err != nil {
			return Object{}, err
		}
	}
	if t.BaseSize < objectHeaderBytes+wordBytes/2 { // an interface has no objects
		return Object{}, errNoObject
	}
	o := Object{Address: address, Type: t}
	if t.ElementSize != 0 {
		if o.Length, ok = c.window.word(address + lengthOffset); !ok {
			return Object{}, absentError(address + lengthOffset)
		}
		o.Length &= 1<<32 - 1
	}
	o.Size = (t.BaseSize + o.Length*t.ElementSize + wordBytes - 1) &^ (wordBytes - 1)
	return o, nil
}

// References yields the slots of an object that are not null, and what they hold.
// It stops where the memory does.
func (c *Cursor) References(o Object) iter.Seq2[Slot, uint64] {
	return func(yield func(Slot, uint64) bool) {
		runs, elements := o.Type.slots.runs, uint64(1)
		if o.Type.slots.repeats {
			elements = o.Length
		}
		for element := range elements {
			number, first := 0, element*o.Type.ElementSize
			for _, run := range runs {
				for i := range run.count {
					offset := first + run.offset + i*wordBytes
					target, ok := c.window.peek(o.Address + offset)
					if !ok {
						if target, ok = c.window.move(o.Address + offset); !ok {
							c.absent = o.Address + offset
							return
						}
					}
					if target != 0 && !yield(Slot{number, element, offset}, target) {
						return
					}
					number++
				}
			}
		}
	}
}

// Text returns at most so many UTF-16 units of a string.
func (c *Cursor) Text(o Object, most uint64) (string, bool) {
	data, ok := memory.Read(c.window.memory, o.Address+textOffset, 2*min(o.Length, most))
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = le.Uint16(data[2*i:])
	}
	return string(utf16.Decode(units)), ok
}
