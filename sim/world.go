package sim

import (
	"iter"

	"github.com/heapsnap/heapsnap/sim/internal/gc"
	"github.com/heapsnap/heapsnap/snapshot"
)

// Snapshot records the heap as it is, garbage included. Call Collect first for
// a heap like the ones that real runtimes dump.
func (m *Machine) Snapshot(label string) {
	end := snapshot.SnapshotEnd{HasRemembered: true}
	if m.heap.Compacted {
		end.After = snapshot.AfterCompaction
	}
	m.recorder.Snapshot(label, &world{Machine: m}, end)
	m.snapshots++
	if m.truth != nil {
		m.truth.Snapshots = append(m.truth.Snapshots, m.tellTruth(label))
	}
	m.checkRunning()
}

// world is the stopped machine as a Recorder sees it.
type world struct {
	*Machine
	current        []gc.ID // the objects of the block that Blocks last yielded
	objects, bytes uint64
}

func (w *world) Blocks() iter.Seq[snapshot.Block] {
	return func(yield func(snapshot.Block) bool) {
		for block, objects := range w.heap.Blocks() {
			w.checkRunning()
			if w.current = objects; !yield(block) {
				return
			}
		}
	}
}

func (w *world) Walk(_ snapshot.Block, r *snapshot.Recorder) {
	for _, id := range w.current {
		o := w.heap.Object(id)
		size := uint64(o.Size)
		w.objects++
		w.bytes += size
		if id == w.damage.object && w.damage.kind == BadSize {
			size = w.damage.value
		}
		r.Object(o.Address, size, o.Type, o.Flags)
		w.walkEdges(id, o, r)
		switch {
		case o.Flags&snapshot.Code != 0:
			r.Annotate(snapshot.Annotation{Object: o.Address, Name: w.texts[id], Kind: snapshot.OwnerMethod})
		case o.Flags&snapshot.Literal != 0 && o.Pinned():
			r.Annotate(snapshot.Annotation{Object: o.Address, Preview: w.texts[id], HasPreview: true})
		}
	}
}

func (w *world) walkEdges(id gc.ID, o *gc.Object, r *snapshot.Recorder) {
	kind, fields := snapshot.Strong, w.fields[o.Type]
	if o.Flags&snapshot.Code != 0 {
		kind = snapshot.LiteralEdge
	}
	damaged := id == w.damage.object && w.damage.kind == BadPointer
	for slot, target := range w.heap.Slots(id) {
		label := snapshot.IndexLabel(uint64(slot))
		if slot < len(fields) {
			label = fields[slot]
		}
		switch {
		case damaged && slot == w.damage.slot:
			r.Edge(snapshot.Address(w.damage.value), kind, label)
		case target != 0:
			r.Edge(w.heap.Object(target).Address, kind, label)
		}
	}
}

func (w *world) Roots(r *snapshot.Recorder) {
	for i, s := range w.statics {
		switch {
		case w.damage.kind == BadRoot && i == w.damage.slot:
			r.Root(snapshot.Root{Object: snapshot.Address(w.damage.value), Kind: snapshot.OwnerStatic, Name: s.name})
		case s.object != 0:
			r.Root(snapshot.Root{Object: w.heap.Object(s.object).Address, Kind: snapshot.OwnerStatic, Name: s.name})
		}
	}
	for i, f := range w.frames {
		end := len(w.locals)
		if i+1 < len(w.frames) {
			end = w.frames[i+1].firstLocal
		}
		for _, id := range w.locals[f.firstLocal:end] {
			r.Root(snapshot.Root{Object: w.heap.Object(id).Address, Kind: snapshot.OwnerThread, Name: f.symbol, Thread: gc.Thread})
		}
	}
	for id := range w.heap.RememberedSet() {
		r.Remember(w.heap.Object(id).Address)
	}
	footprint := w.heap.Footprint()
	r.Figure(snapshot.Figure{Kind: snapshot.FigureObjects, Value: w.objects})
	r.Figure(snapshot.Figure{Kind: snapshot.FigureFootprint, Value: footprint})
	r.Figure(snapshot.Figure{Kind: snapshot.FigureFreeBytes, Value: footprint - w.bytes})
}
