package sim

import (
	"github.com/heapsnap/heapsnap/sim/internal/gc"
	"github.com/heapsnap/heapsnap/snapshot"
)

const (
	slotBytes      = 8
	maxObjectBytes = 1 << 30
	// methodBytes stands for a method's header and bytecodes.
	methodBytes = 48
)

// A Type is a class of objects.
type Type struct{ id snapshot.TypeID }

// An Object refers to a simulated object wherever it moves, and is never equal
// to another object of the run. The zero Object is the null reference.
type Object struct {
	row    gc.ID
	serial uint32
}

// Type defines a type. Its fields hold references, and are numbered from 0. A
// type without fields serves for arrays and buffers, so it is marked as a container.
func (m *Machine) Type(name string, fields ...string) Type {
	if name == "" {
		m.fail("a type needs a name")
	}
	labels := make([]snapshot.Label, len(fields))
	for i, field := range fields {
		labels[i] = snapshot.FieldLabel(m.recorder.Symbol(field))
	}
	m.fields = append(m.fields, labels)
	typ := snapshot.Type{ID: m.recorder.Type(""), Name: name}
	if len(fields) == 0 {
		typ.Role = snapshot.RoleContainer
	}
	m.recorder.DefineType(typ)
	return Type{typ.ID}
}

// New allocates an object with its type's fields, all null.
func (m *Machine) New(t Type) Object {
	m.checkType(t)
	return m.allocate(m.request(t, m.model.ObjectHeader, len(m.fields[t.id]), 0))
}

// NewArray allocates an array of references, all null.
func (m *Machine) NewArray(t Type, length int) Object {
	return m.allocate(m.request(t, m.model.ArrayHeader, length, 0))
}

// NewBytes allocates a buffer or a string.
func (m *Machine) NewBytes(t Type, length int) Object {
	return m.allocate(m.request(t, m.model.ArrayHeader, 0, length))
}

// NewPinned allocates a buffer that is pinned for life: in the pinned heap under
// Regions, and otherwise among the old objects with a pin that is never released.
func (m *Machine) NewPinned(t Type, length int) Object {
	request := m.request(t, m.model.ArrayHeader, 0, length)
	request.Immovable = true
	o := m.allocate(request)
	m.endIf(m.heap.PinForLife(o.row, m.site(), m.stack()))
	return o
}

// Garbage allocates count buffers of a length, each dead at once.
func (m *Machine) Garbage(t Type, count, length int) {
	for range count {
		m.NewBytes(t, length)
		m.locals = m.locals[:len(m.locals)-1]
	}
}

// Compile allocates a method with string literals, which are its slots in the
// order given. Like any object, it lives for as long as something holds it.
func (m *Machine) Compile(name string, literals ...string) Object {
	if m.methodType.id == 0 {
		m.methodType, m.literalType = m.Type("CompiledMethod"), m.Type("String")
	}
	request := m.request(m.methodType, m.model.ObjectHeader, len(literals), methodBytes)
	request.Flags = snapshot.Code
	method := m.withText(m.allocate(request), name)
	for i, text := range literals {
		request := m.request(m.literalType, m.model.ArrayHeader, 0, len(text))
		request.Flags = snapshot.Literal | snapshot.Immutable
		m.heap.Store(method.row, i, m.withText(m.allocate(request), text).row)
		m.locals = m.locals[:len(m.locals)-1]
	}
	return method
}

func (m *Machine) withText(o Object, text string) Object {
	m.texts[o.row] = text
	m.heap.Watch(o.row)
	return o
}

// Set stores a reference, or the null one, in a field or an element.
func (m *Machine) Set(holder Object, slot int, target Object) {
	row := m.rowWithSlot(holder, slot)
	if m.heap.Object(row).Flags&snapshot.Code != 0 {
		m.fail("the literals of %s cannot be changed; compile it again", m.texts[row])
	}
	m.heap.Store(row, slot, m.rowOrNull(target))
}

// Get returns the reference in a field or an element.
func (m *Machine) Get(holder Object, slot int) Object {
	return m.object(m.heap.Slots(m.rowWithSlot(holder, slot))[slot])
}

func (m *Machine) checkType(t Type) {
	if t.id == 0 || int(t.id) >= len(m.fields) {
		m.fail("the type is not one that Type returned in this run")
	}
}

func (m *Machine) request(t Type, header uint64, slots, bytes int) gc.Request {
	m.checkType(t)
	if slots < 0 || bytes < 0 || slots > maxObjectBytes/slotBytes || bytes > maxObjectBytes {
		m.fail("cannot allocate %d references and %d bytes; an object holds from nothing to 1GiB", slots, bytes)
	}
	if m.heap.Full() {
		m.fail("a run is limited to 2^32 objects and as many references; make it smaller")
	}
	return gc.Request{Type: t.id, Size: header + uint64(slots)*slotBytes + uint64(bytes), Slots: uint32(slots)}
}

func (m *Machine) allocate(request gc.Request) Object {
	row, exhausted := m.heap.Allocate(request)
	m.endIf(exhausted)
	m.locals = append(m.locals, row)
	return m.object(row)
}

// endIf ends the run, with a last snapshot, if a request could not be met.
func (m *Machine) endIf(exhausted *gc.Exhausted) {
	if exhausted == nil {
		return
	}
	m.recorder.Happened(snapshot.Event{
		Kind: snapshot.EventAllocationFailed, Size: exhausted.Size, Space: exhausted.Space, Stack: m.stack(), Thread: gc.Thread,
	})
	if m.truth != nil {
		m.truth.FailedAllocation = exhausted.Size
	}
	m.endEarly("out of memory", "the run ended early, at its heap limit")
}

func (m *Machine) object(row gc.ID) Object {
	if row == 0 {
		return Object{}
	}
	return Object{row, m.heap.Object(row).Serial}
}

func (m *Machine) row(o Object) gc.ID {
	switch {
	case o.row == 0:
		m.fail("the object is null")
	case !m.heap.Holds(o.row, o.serial):
		m.fail("the object was collected; hold it in a static, in another object or with Keep")
	}
	return o.row
}

func (m *Machine) rowOrNull(o Object) gc.ID {
	if o.row == 0 {
		return 0
	}
	return m.row(o)
}

func (m *Machine) rowWithSlot(o Object, slot int) gc.ID {
	row := m.row(o)
	if slots := len(m.heap.Slots(row)); slot < 0 || slot >= slots {
		m.fail("slot %d is outside an object that has %d", slot, slots)
	}
	return row
}
