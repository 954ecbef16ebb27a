package mono

import (
	"cmp"
	"slices"

	"github.com/heapsnap/heapsnap/snapshot"
)

// A handleTable follows the pinned handles, and writes their pin and unpin events.
//
// The log's events say who pinned and when, but can be wrong about what: a target
// can be set, and a domain can take its handles with it, without an event, and a
// null target can read as another object. An event is also stamped after its deed,
// so a collection, or another thread's use of the same number, can come between.
// Where a move or a heapshot's roots contradict the events, derived ones put it right.
type handleTable struct {
	out *output
	// byNumber has, oldest first, the handles whose destroy event has not come.
	byNumber map[uint64][]*handle
	// byObject has the newest of an object's pins, which are linked to one another.
	byObject map[snapshot.Address]*handle
	lastID   snapshot.PinID

	domainsUnloaded int
	sited, siteless bool // whether some pin of the program's had a site, and some none
}

type handle struct {
	snapshot.Pin // Object is 0 while it is not known to pin anything
	// awaitsCreate is set if a root showed the handle before its event did.
	awaitsCreate    bool
	domainsUnloaded int  // when it was made
	confirmed       bool // by the roots, during reconcile
	older, newer    *handle
}

// maxPerNumber is far more than the threads that can be between deed and stamp.
const maxPerNumber = 64

func newHandleTable(out *output) handleTable {
	return handleTable{out: out, byNumber: make(map[uint64][]*handle), byObject: make(map[snapshot.Address]*handle)}
}

func (t *handleTable) created(number uint64, object snapshot.Address, thread snapshot.ThreadID, who caller) {
	if !who.runtime {
		t.sited, t.siteless = t.sited || who.hasSite, t.siteless || !who.hasSite
	}
	if early := t.newest(number); early != nil && early.awaitsCreate && early.Object == object {
		early.awaitsCreate, early.Thread, early.Stack, early.Runtime = false, thread, who.stack, who.runtime
		return
	}
	h := t.add(snapshot.Pin{Handle: number, Thread: thread, Stack: who.stack, Runtime: who.runtime, Timing: snapshot.StartExact})
	if object != 0 {
		t.pin(h, object, 0)
	}
}

// destroyed closes the thread's own oldest handle of that number, or else the oldest.
func (t *handleTable) destroyed(number uint64, thread snapshot.ThreadID) {
	open := t.byNumber[number]
	if len(open) == 0 {
		return
	}
	i := max(0, slices.IndexFunc(open, func(h *handle) bool { return h.Thread == thread }))
	t.unpin(open[i], thread, 0)
	t.forget(open[i])
}

// moved ends the pins of an object that the collector was evidently free to move.
func (t *handleTable) moved(object snapshot.Address) {
	var pins []*handle
	for h := t.byObject[object]; h != nil; h = h.older {
		pins = append(pins, h)
	}
	if pins != nil {
		t.release(pins)
	}
}

// reconcile makes the open pins those of a heapshot's roots, and returns them.
func (t *handleTable) reconcile(roots []snapshot.Pin) []snapshot.Pin {
	holders := make([]*handle, len(roots))
	for i, root := range roots {
		holders[i] = t.holder(root)
		if h := holders[i]; h != nil && h.Object == root.Object {
			h.confirmed = true
		}
	}
	var stale []*handle
	for _, h := range t.byObject {
		for ; h != nil; h = h.older {
			if !h.confirmed {
				stale = append(stale, h)
			}
			h.confirmed = false
		}
	}
	t.release(stale)

	for i, root := range roots {
		h := holders[i]
		if h == nil || !slices.Contains(t.byNumber[root.Handle], h) {
			h = t.add(snapshot.Pin{Handle: root.Handle, Timing: snapshot.StartBefore})
			h.awaitsCreate = true
		}
		if h.Object != root.Object {
			t.unpin(h, 0, snapshot.Derived)
			t.pin(h, root.Object, snapshot.Derived)
		}
		roots[i] = h.Pin
	}
	return roots
}

// holder returns the handle that a root shows, or nil. Of several with one number,
// all but the newest have been released.
func (t *handleTable) holder(root snapshot.Pin) *handle {
	for _, h := range slices.Backward(t.byNumber[root.Handle]) {
		if h.Object == root.Object {
			return h
		}
	}
	return t.newest(root.Handle)
}

// release ends pins that have no destroy event. The handles stay, since the event
// may be on its way, unless an unloaded domain explains them.
func (t *handleTable) release(handles []*handle) {
	slices.SortFunc(handles, func(a, b *handle) int { return cmp.Compare(a.ID, b.ID) })
	for _, h := range handles {
		t.unpin(h, 0, snapshot.Derived)
		if h.domainsUnloaded != t.domainsUnloaded {
			t.forget(h)
		}
	}
}

func (t *handleTable) newest(number uint64) *handle {
	if open := t.byNumber[number]; len(open) > 0 {
		return open[len(open)-1]
	}
	return nil
}

func (t *handleTable) add(pin snapshot.Pin) *handle {
	if open := t.byNumber[pin.Handle]; len(open) == maxPerNumber {
		t.unpin(open[0], 0, snapshot.Derived)
		t.forget(open[0])
	}
	pin.Kind, pin.Since = snapshot.PinHandle, t.out.now
	h := &handle{Pin: pin, domainsUnloaded: t.domainsUnloaded}
	t.byNumber[pin.Handle] = append(t.byNumber[pin.Handle], h)
	return h
}

func (t *handleTable) forget(gone *handle) {
	open := slices.DeleteFunc(t.byNumber[gone.Handle], func(h *handle) bool { return h == gone })
	if t.byNumber[gone.Handle] = open; len(open) == 0 {
		delete(t.byNumber, gone.Handle)
	}
}

func (t *handleTable) pin(h *handle, object snapshot.Address, flags snapshot.EventFlags) {
	t.lastID++
	h.ID, h.Object = t.lastID, object
	if h.older = t.byObject[object]; h.older != nil {
		h.older.newer = h
	}
	t.byObject[object] = h
	event := h.event(snapshot.EventPin, h.Thread, flags)
	event.Stack = h.Stack
	t.out.emit(event)
}

func (t *handleTable) unpin(h *handle, thread snapshot.ThreadID, flags snapshot.EventFlags) {
	if h.Object == 0 {
		return
	}
	t.out.emit(h.event(snapshot.EventUnpin, thread, flags))
	if h.older != nil {
		h.older.newer = h.newer
	}
	switch {
	case h.newer != nil:
		h.newer.older = h.older
	case h.older != nil:
		t.byObject[h.Object] = h.older
	default:
		delete(t.byObject, h.Object)
	}
	h.Object, h.older, h.newer = 0, nil, nil
}

func (h *handle) event(kind snapshot.EventKind, thread snapshot.ThreadID, flags snapshot.EventFlags) snapshot.Event {
	if h.Runtime {
		flags |= snapshot.ByRuntime
	}
	return snapshot.Event{Kind: kind, ID: uint64(h.ID), Address: h.Object, PinKind: h.Kind, Handle: h.Handle, Thread: thread, Flags: flags}
}
