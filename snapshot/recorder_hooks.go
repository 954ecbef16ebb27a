package snapshot

import (
	"cmp"
	"iter"
	"maps"
	"slices"
)

type hookState struct {
	openPins map[pinKey]Pin
	lastPin  PinID
}

type pinKey struct {
	object Address
	handle uint64
}

// A World is a heap whose threads are stopped.
type World interface {
	// Blocks yields every block.
	Blocks() iter.Seq[Block]
	// Walk calls Object for each object of a block, and then Edge for each of
	// its references.
	Walk(Block, *Recorder)
	// Roots calls Root for each root, and Pin for each pin that did not go
	// through Pinned.
	Roots(*Recorder)
}

// Snapshot records a stopped world, with the pins that are open.
func (r *Recorder) Snapshot(label string, world World, end SnapshotEnd) {
	r.BeginSnapshot(SnapshotStart{Time: r.Clock(), Label: label})
	for block := range world.Blocks() {
		if r.err != nil {
			break
		}
		r.Block(block)
		world.Walk(block, r)
	}
	world.Roots(r)
	byAge := func(a, b Pin) int { return cmp.Compare(a.ID, b.ID) }
	for _, pin := range slices.SortedFunc(maps.Values(r.hooks.openPins), byAge) {
		r.Pin(pin)
	}
	r.EndSnapshot(end)
}

// Happened records an event at the Clock's time. It serves the kinds that have
// no hook of their own: collections, foreign calls, marks.
func (r *Recorder) Happened(event Event) {
	event.Time = r.Clock()
	r.Event(event)
}

// BlockAllocated records that the collector took a block for a space.
func (r *Recorder) BlockAllocated(address Address, size uint64, use SpaceID) {
	r.Happened(Event{Kind: EventBlockAlloc, Address: address, Size: size, Space: use})
}

// BlockFreed records that the collector gave a block back.
func (r *Recorder) BlockFreed(address Address, size uint64, use SpaceID) {
	r.Happened(Event{Kind: EventBlockFree, Address: address, Size: size, Space: use})
}

// Moved records that an object, or a run of them, moved.
func (r *Recorder) Moved(from, to Address, size uint64) {
	r.Happened(Event{Kind: EventMove, Address: from, To: to, Size: size})
}

// Pinned records a new pin, and lists it in every Snapshot until Unpinned. The
// Recorder sets its ID, Since and Timing. A pin with the Object and Handle of
// an open one is the same pin, as when a pin bit is set twice.
func (r *Recorder) Pinned(pin Pin) {
	key := pinKey{pin.Object, pin.Handle}
	if _, open := r.hooks.openPins[key]; open {
		return
	}
	if r.hooks.openPins == nil {
		r.hooks.openPins = make(map[pinKey]Pin)
	}
	r.hooks.lastPin++
	pin.ID, pin.Since, pin.Timing = r.hooks.lastPin, r.Clock(), StartExact
	r.hooks.openPins[key] = pin
	event := pinEvent(EventPin, pin)
	event.Time, event.Stack, event.Thread = pin.Since, pin.Stack, pin.Thread
	r.Event(event)
}

// Unpinned records the end of a pin. A collector also calls it when it frees an
// object whose pin is no root.
func (r *Recorder) Unpinned(object Address, handle uint64) {
	key := pinKey{object, handle}
	pin, open := r.hooks.openPins[key]
	if !open {
		pin = Pin{Object: object, Handle: handle}
		if handle == 0 {
			pin.Kind = PinFlag
		}
	}
	delete(r.hooks.openPins, key)
	r.Happened(pinEvent(EventUnpin, pin))
}

func pinEvent(kind EventKind, pin Pin) Event {
	event := Event{Kind: kind, ID: uint64(pin.ID), Address: pin.Object, PinKind: pin.Kind, Handle: pin.Handle}
	if pin.Runtime {
		event.Flags = ByRuntime
	}
	return event
}
