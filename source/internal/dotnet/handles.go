package dotnet

import (
	"cmp"
	"maps"
	"slices"

	"github.com/heapsnap/heapsnap/snapshot"
)

const (
	handlePinned      = 3
	handleAsyncPinned = 7
	handlesPerBlock   = 64
)

// A pinKey is a handle. An async-pinned one may pin several buffers, and has a key for each.
type pinKey struct {
	handle uint64
	buffer snapshot.Address
}

// A handleTable follows the pinned handles that are open.
type handleTable struct {
	open       map[pinKey]snapshot.Pin
	buffers    map[uint64][]snapshot.Address // of each async-pinned handle
	operations map[snapshot.ThreadID]*operation
	lastPin    snapshot.PinID
	// sentinel is the handle of the bare System.Object that every runtime pins
	// before it runs any of the program, or 0 while that is unknown.
	sentinel uint64
}

func newHandleTable() handleTable {
	return handleTable{
		open: make(map[pinKey]snapshot.Pin), buffers: make(map[uint64][]snapshot.Address), operations: make(map[snapshot.ThreadID]*operation),
	}
}

func (h *handleTable) add(key pinKey, pin snapshot.Pin) {
	h.open[key] = pin
	if key.buffer != 0 {
		h.buffers[key.handle] = append(h.buffers[key.handle], key.buffer)
	}
}

// handleSet is a new handle, or a new target for an old one.
func (t *Translator) handleSet(f *fields, stack []byte) {
	handle, object, kind := f.Pointer(), snapshot.Address(f.Pointer()), f.U32()
	if !f.OK() {
		return
	}
	t.addTraits(snapshot.HasPinEvents)
	if kind == handlePinned && t.bufferSet(handle, object, stack) {
		return
	}
	key, pins := pinKey{handle: handle}, object != 0 && kind == handlePinned
	if old, open := t.handles.open[key]; open && pins && old.Object == object && t.lost == 0 {
		return
	}
	t.release(handle)
	if kind == handleAsyncPinned {
		t.handles.operations[t.thread] = &operation{handle: handle, data: object}
	}
	if !pins {
		return
	}
	if t.handles.lastPin == 0 && t.traits.Has(snapshot.FromStart) && t.lost == 0 && t.opensBlock(handle) {
		t.handles.sentinel = handle
	}
	t.pin(key, snapshot.Pin{
		Object: object, Handle: handle, Runtime: handle == t.handles.sentinel,
		Timing: snapshot.StartExact, Since: t.now, Stack: t.stack(stack), Thread: t.thread,
	}, 0)
}

func (t *Translator) handleDestroyed(f *fields) {
	if handle := f.Pointer(); f.OK() {
		t.addTraits(snapshot.HasPinEvents)
		t.release(handle)
	}
}

// release ends whatever a handle pins.
func (t *Translator) release(handle uint64) {
	if w := t.walk; w != nil && !w.ended {
		w.released[handle] = true
	}
	t.unpin(pinKey{handle: handle}, 0)
	t.releaseBuffers(handle)
}

// opensBlock reports whether a handle is the first that its block hands out,
// which is the block's last.
func (t *Translator) opensBlock(handle uint64) bool {
	size := uint64(t.header.PointerSize)
	return (handle+size)%(handlesPerBlock*size) == 0
}

func (t *Translator) pin(key pinKey, pin snapshot.Pin, flags snapshot.EventFlags) snapshot.Pin {
	t.handles.lastPin++
	pin.ID = t.handles.lastPin
	t.handles.add(key, pin)
	event := pinEvent(snapshot.EventPin, pin, flags)
	event.Stack, event.Thread = pin.Stack, pin.Thread
	t.emit(event)
	return pin
}

func (t *Translator) unpin(key pinKey, flags snapshot.EventFlags) {
	pin, open := t.handles.open[key]
	if !open {
		return
	}
	delete(t.handles.open, key)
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
func (t *Translator) pinOf(root handleRoot) snapshot.Pin {
	old, open := t.handles.open[root.pinKey]
	if open && old.Object == root.object {
		return old
	}
	pin := snapshot.Pin{Object: root.object, Handle: root.handle, Runtime: root.handle == t.handles.sentinel}
	if !t.traits.Has(snapshot.HasPinEvents) {
		return pin
	}
	pin.Timing = snapshot.StartBefore
	if open || t.lost > 0 || t.traits.Has(snapshot.FromStart) { // its event was missed
		t.unpin(root.pinKey, snapshot.Derived)
		pin.Since = t.now
		return t.pin(root.pinKey, pin, snapshot.Derived)
	}
	t.handles.add(root.pinKey, pin)
	return pin
}

// dropAbsentPins ends the pins that a whole walk did not find.
func (t *Translator) dropAbsentPins(found []handleRoot) {
	if len(t.handles.open) == 0 {
		return
	}
	present := make(map[pinKey]bool, len(found))
	for _, root := range found {
		present[root.pinKey] = true
	}
	inOrder := func(a, b pinKey) int { return cmp.Or(cmp.Compare(a.handle, b.handle), cmp.Compare(a.buffer, b.buffer)) }
	for _, key := range slices.SortedFunc(maps.Keys(t.handles.open), inOrder) {
		if !present[key] {
			t.unpin(key, snapshot.Derived)
		}
	}
}
