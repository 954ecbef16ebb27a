package mono

import (
	"cmp"

	"github.com/heapsnap/heapsnap/snapshot"
)

// A heapshot is the one being read. Its objects go straight to the output.
type heapshot struct {
	open       bool
	thread     uint64
	count      int // so far
	incomplete string
	hasObjects bool
	last       snapshot.Address // the latest object
	words      rootWords
}

func (r *reader) beginHeapshot(b *buffer) {
	r.abandonHeapshot()
	if r.stopper != b.thread { // its sync point was lost
		r.applyHeld()
		r.stopper = b.thread
	}
	r.out.advance(b.clock)
	r.out.BeginSnapshot(snapshot.SnapshotStart{Time: r.out.now})
	r.shot = heapshot{open: true, thread: b.thread, count: r.shot.count + 1}
	if r.options.MemoryBefore != nil {
		for _, figure := range r.options.MemoryBefore(int(r.header.pid), b.clock) {
			r.out.Figure(figure)
		}
	}
}

// decodeObject is where nearly all the time goes, so it keeps its own position.
func (r *reader) decodeObject(b *buffer) {
	data := b.data
	distance, pos := signedAt(data, b.pos)
	vtable, pos := signedAt(data, pos)
	size, pos := unsignedAt(data, pos)
	generation := uint64(major)
	if r.header.format >= generationsFormat {
		generation, pos = unsignedAt(data, pos)
	}
	references, pos := unsignedAt(data, pos)
	if pos > len(data) {
		b.fail()
		return
	}

	// Mono sign-extends the size from 32 bits. An object with many references goes
	// on in records of size 0.
	address, size := b.objectAt(distance), uint64(uint32(size))
	if size != 0 || address != r.shot.last || !r.shot.hasObjects {
		if !r.shot.open {
			r.beginHeapshot(b)
			r.shot.incomplete = "The start of this heapshot is missing. Use another snapshot, or record again."
		}
		if !r.shot.hasObjects {
			r.shot.words = r.takeRootWords()
		}
		if len(r.shot.words) > 0 {
			r.shot.words.claim(address, size)
		}
		r.shot.last, r.shot.hasObjects = address, true
		vtable = (b.pointerBase + vtable) & b.addressMask
		r.out.Object(address, size, r.classes.typeOf(vtable), 0)
		r.layout.place(address, size, vtable, generation == minor)
	}

	var offset, step uint64
	for range references {
		step, pos = unsignedAt(data, pos)
		if distance, pos = signedAt(data, pos); pos > len(data) {
			b.fail()
			return
		}
		if offset += step; b.objectAt(distance) != 0 {
			r.out.Edge(b.objectAt(distance), snapshot.Strong, snapshot.OffsetLabel(offset))
		}
	}
	b.pos = pos
}

func (r *reader) endHeapshot(b *buffer) {
	if !r.shot.open || b.thread != r.shot.thread {
		return
	}
	r.out.advance(b.clock)
	r.collections.endPause()
	if len(r.roots.entries)+len(r.shot.words) == 0 {
		r.shot.incomplete = cmp.Or(r.shot.incomplete,
			"This heapshot has no roots, so what is pinned is not recorded. Record again without the profiler option nogcroot.")
	}
	r.closeHeapshot()
}

// abandonHeapshot closes a heapshot whose end event has not come.
func (r *reader) abandonHeapshot() {
	if r.shot.open {
		r.shot.incomplete = cmp.Or(r.shot.incomplete, "This heapshot has no end. Use an earlier snapshot, or record again.")
		r.closeHeapshot()
	}
}

func (r *reader) closeHeapshot() {
	whole := r.shot.incomplete == ""
	if r.header.format < generationsFormat {
		r.layout.separateNursery()
	}
	pins := r.writeRoots()
	if whole && r.out.traits.Has(snapshot.HasPinEvents) {
		pins = r.handles.reconcile(pins)
	}
	for _, pin := range pins {
		r.out.Pin(pin)
	}
	hasBlocks := whole && r.layout.write(&r.classes, pins)
	r.out.EndSnapshot(snapshot.SnapshotEnd{Incomplete: r.shot.incomplete, Shutdown: r.threads.shuttingDown, NoBlocks: !hasBlocks})
	r.layout.reset()
	r.roots.reset()
	r.shot = heapshot{count: r.shot.count}
}
