package mono

import (
	"cmp"
	"slices"

	"github.com/heapsnap/heapsnap/snapshot"
)

// The kinds of sync point. Before the first two, every thread of the program has
// written its buffers.
const (
	syncPeriodic = iota
	syncWorldStopped
	syncWorldRestarts
)

// Sync points come every second. These bounds are for a log that lacks them.
const (
	maxHeldEvents = 1 << 21
	maxHeldWords  = 1 << 24
)

// An event is one whose effect depends on what other threads did before it.
type event struct {
	clock, thread uint64
	id            uint64 // a handle, a thread, or the start of a range
	key           uint64 // a handle's object, or what a range belongs to
	size          uint64
	text          string
	// Its moves or its stack, outermost frame first, are lists[listStart:listEnd].
	listStart, listEnd    int
	tag, kind, generation byte
}

type heldEvents struct {
	events []event
	lists  []uint64
}

func (r *reader) submit(e event) {
	e.listEnd = len(r.held.lists)
	if e.thread == r.stopper {
		r.apply(&e)
		r.held.lists = r.held.lists[:e.listStart]
		return
	}
	r.held.events = append(r.held.events, e)
	if len(r.held.events) >= maxHeldEvents || len(r.held.lists) >= maxHeldWords {
		r.applyHeld()
	}
}

func (r *reader) applyHeld() {
	slices.SortStableFunc(r.held.events, func(a, b event) int { return cmp.Compare(a.clock, b.clock) })
	for i := range r.held.events {
		r.apply(&r.held.events[i])
	}
	r.held.events, r.held.lists = r.held.events[:0], r.held.lists[:0]
}

func (r *reader) sync(kind byte, thread uint64) {
	if kind == syncPeriodic && r.stopper != 0 {
		return // the profiler's helper may be late with it
	}
	r.restartWorld()
	r.abandonHeapshot()
	r.roots.reset()
	if kind != syncWorldRestarts {
		r.applyHeld()
	}
	if kind == syncWorldStopped {
		r.stopper = thread
	}
}

func (r *reader) restartWorld() {
	r.collections.endPause()
	r.stopper = 0
}

func (r *reader) apply(e *event) {
	r.out.advance(e.clock)
	list := r.held.lists[e.listStart:e.listEnd]
	switch e.tag {
	case tagPhase:
		r.roots.phase(e.kind, e.generation)
		r.collections.phase(e.kind, e.generation)
	case tagMoves:
		r.collections.moved(list)
	case tagHandleCreated:
		r.handles.created(e.id, snapshot.Address(e.key), r.threads.id(e.thread), r.methods.caller(list))
	case tagHandleDestroyed:
		r.handles.destroyed(e.id, r.threads.id(e.thread))
	case tagRangeAdded:
		r.ranges.add(rootRange{start: e.id, size: e.size, source: e.kind, key: e.key, label: e.text})
	case tagRangeRemoved:
		r.removeRange(e.id)
	default:
		if e.kind == metaThread {
			r.threads.apply(e)
		} else if e.tag == tagUnload {
			r.handles.domainsUnloaded++
		}
	}
}
