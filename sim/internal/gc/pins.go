package gc

import (
	"iter"
	"time"

	"github.com/heapsnap/heapsnap/snapshot"
)

// Thread is the one thread of a simulated program.
const Thread snapshot.ThreadID = 1

const firstHandle = 0x7f00_0000_1000

// A Pin is one row of the table of pins.
type Pin struct {
	Object ID // 0 in a free row
	Kind   snapshot.PinKind
	Site   string
	Since  time.Duration

	serial uint64
	holds  int // an object has one pin bit, however often it is set
}

// A PinRef names a row for as long as the same pin is in it.
type PinRef struct {
	row    int
	serial uint64
}

type pinTable struct {
	rows       []Pin
	freeRows   []int
	byObject   map[ID]pinCount
	lastSerial uint64
}

type pinCount struct{ pins, latestRow int }

// Pins yields the open pins.
func (h *Heap) Pins() iter.Seq[Pin] {
	return func(yield func(Pin) bool) {
		for _, pin := range h.pins.rows {
			if pin.Object != 0 && !yield(pin) {
				return
			}
		}
	}
}

// Pin pins an object in the collector's own way. It may collect, so the object
// must be reachable.
func (h *Heap) Pin(id ID, site string, stack snapshot.StackID) (PinRef, *Exhausted) {
	o := h.Object(id)
	if o.is(pinned) && h.model.PinKind == snapshot.PinFlag {
		row := h.pins.byObject[id].latestRow
		h.pins.rows[row].holds++
		return PinRef{row, h.pins.rows[row].serial}, nil
	}
	if !h.collector.readyToPin(id) {
		if h.CollectAll(); !h.collector.readyToPin(id) {
			return PinRef{}, &Exhausted{uint64(o.Size), h.collector.home(Request{Immovable: true}).ID}
		}
	}
	return h.addPin(Pin{Object: id, Kind: h.model.PinKind, Site: site}, stack), nil
}

// PinForLife pins an object that was allocated as Immovable.
func (h *Heap) PinForLife(id ID, site string, stack snapshot.StackID) *Exhausted {
	if h.pinnedHeap != nil {
		h.addPin(Pin{Object: id, Kind: snapshot.PinHeap, Site: site}, stack)
		return nil
	}
	_, exhausted := h.Pin(id, site, stack)
	return exhausted
}

func (h *Heap) addPin(pin Pin, stack snapshot.StackID) PinRef {
	t := &h.pins
	row := len(t.rows)
	if last := len(t.freeRows) - 1; last >= 0 {
		row, t.freeRows = t.freeRows[last], t.freeRows[:last]
	} else {
		t.rows = append(t.rows, Pin{})
	}
	t.lastSerial++
	pin.serial, pin.holds, pin.Since = t.lastSerial, 1, h.Now
	t.rows[row] = pin
	t.byObject[pin.Object] = pinCount{t.byObject[pin.Object].pins + 1, row}
	o := h.Object(pin.Object)
	o.state |= pinned
	h.recorder.Pinned(snapshot.Pin{Object: o.Address, Kind: pin.Kind, Stack: stack, Handle: t.handle(row), Thread: Thread})
	return PinRef{row, pin.serial}
}

// Unpin releases a pin. One that has ended already is left alone.
func (h *Heap) Unpin(ref PinRef) {
	if ref.serial == 0 || h.pins.rows[ref.row].serial != ref.serial {
		return
	}
	h.Compacted = false
	pin := &h.pins.rows[ref.row]
	pin.holds--
	if pin.holds == 0 {
		h.removePin(ref.row)
	}
}

func (h *Heap) removePin(row int) {
	t := &h.pins
	id := t.rows[row].Object
	o := h.Object(id)
	h.recorder.Unpinned(o.Address, t.handle(row))
	t.rows[row] = Pin{}
	t.freeRows = append(t.freeRows, row)
	count := t.byObject[id]
	count.pins--
	if count.pins > 0 {
		t.byObject[id] = count
		return
	}
	delete(t.byObject, id)
	o.state &^= pinned
}

// handle is the address of a row, as if the table lay in the process. Like real
// handles, rows are reused.
func (t *pinTable) handle(row int) uint64 {
	if t.rows[row].Kind != snapshot.PinHandle {
		return 0
	}
	return firstHandle + uint64(row)*8
}

// sweepPins ends the pins of the objects that marking did not reach, and
// returns how many others the collection has to work around.
func (h *Heap) sweepPins() (met uint64) {
	for row, pin := range h.pins.rows {
		if pin.Object == 0 {
			continue
		}
		switch o := h.Object(pin.Object); {
		case o.generation > h.condemned || o.Flags&snapshot.Permanent != 0:
		case !h.marked(pin.Object):
			h.removePin(row)
		case pin.Kind != snapshot.PinHeap:
			met++
		}
	}
	return met
}
