package dotnet

import (
	"maps"
	"slices"

	"github.com/heapsnap/heapsnap/snapshot"
)

const (
	handlePinned      = 3
	handleAsyncPinned = 7
	handlesPerBlock   = 64
)

// A handleTable follows the pinned handles that are open.
type handleTable struct {
	open    map[uint64]snapshot.Pin
	lastPin snapshot.PinID
	// sentinel is the handle of the bare System.Object that every runtime pins
	// before it runs any of the program, or 0 while that is unknown.
	sentinel uint64
}

// handleSet is a new handle, or a new target for an old one.
func (t *Translator) handleSet(f *fields, stack []byte) {
	handle, object, kind := f.Pointer(), snapshot.Address(f.Pointer()), f.U32()
	if !f.OK() {
		return
	}
	t.addTraits(snapshot.HasPinEvents)
	pins := object != 0 && (kind == handlePinned || kind == handleAsyncPinned)
	if old, open := t.handles.open[handle]; open && pins && old.Object == object && t.lost == 0 {
		return
	}
	t.unpin(handle, 0)
	if !pins {
		return
	}
	if t.handles.lastPin == 0 && t.traits.Has(snapshot.FromStart) && t.lost == 0 && t.opensBlock(handle) {
		t.handles.sentinel = handle
	}
	t.pin(snapshot.Pin{
		Object: object, Handle: handle, Runtime: handle == t.handles.sentinel,
		Timing: snapshot.StartExact, Since: t.now, Stack: t.stack(stack), Thread: t.thread,
	}, 0)
}

func (t *Translator) handleDestroyed(f *fields) {
	if handle := f.Pointer(); f.OK() {
		t.addTraits(snapshot.HasPinEvents)
		t.unpin(handle, 0)
	}
}

// opensBlock reports whether a handle is the first that its block hands out,
// which is the block's last.
func (t *Translator) opensBlock(handle uint64) bool {
	size := uint64(t.header.PointerSize)
	return (handle+size)%(handlesPerBlock*size) == 0
}

func (t *Translator) pin(pin snapshot.Pin, flags snapshot.EventFlags) snapshot.Pin {
	t.handles.lastPin++
	pin.ID = t.handles.lastPin
	t.handles.open[pin.Handle] = pin
	event := pinEvent(snapshot.EventPin, pin, flags)
	event.Stack, event.Thread = pin.Stack, pin.Thread
	t.emit(event)
	return pin
}

func (t *Translator) unpin(handle uint64, flags snapshot.EventFlags) {
	if w := t.walk; w != nil && !w.ended && flags == 0 {
		w.released[handle] = true
	}
	pin, open := t.handles.open[handle]
	if !open {
		return
	}
	delete(t.handles.open, handle)
	event := pinEvent(snapshot.EventUnpin, pin, flags)
	if flags == 0 {
		event.Thread = t.thread
	}
	t.emit(event)
}

func pinEvent(kind snapshot.EventKind, pin snapshot.Pin, flags snapshot.EventFlags) snapshot.Event {
	if pin.Runtime {
		flags |= snapshot.ByRuntime
	}
	return snapshot.Event{Kind: kind, ID: uint64(pin.ID), Address: pin.Object, Handle: pin.Handle, Flags: flags}
}

// pinOf returns what is known of a pinned handle that a walk found. One that no
// event told of is followed from here on, so that its release is recorded.
func (t *Translator) pinOf(handle uint64, object snapshot.Address) snapshot.Pin {
	old, open := t.handles.open[handle]
	if open && old.Object == object {
		return old
	}
	pin := snapshot.Pin{Object: object, Handle: handle, Runtime: handle == t.handles.sentinel}
	if !t.traits.Has(snapshot.HasPinEvents) {
		return pin
	}
	pin.Timing = snapshot.StartBefore
	if open || t.lost > 0 || t.traits.Has(snapshot.FromStart) { // its event was missed
		t.unpin(handle, snapshot.Derived)
		pin.Since = t.now
		return t.pin(pin, snapshot.Derived)
	}
	t.handles.open[handle] = pin
	return pin
}

// dropAbsentPins ends the pins that a whole walk did not find.
func (t *Translator) dropAbsentPins(found []handleRoot) {
	if len(t.handles.open) == 0 {
		return
	}
	present := make(map[uint64]bool, len(found))
	for _, root := range found {
		present[root.handle] = true
	}
	for _, handle := range slices.Sorted(maps.Keys(t.handles.open)) {
		if !present[handle] {
			t.unpin(handle, snapshot.Derived)
		}
	}
}
