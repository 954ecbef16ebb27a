package retain

import (
	"github.com/heapsnap/heapsnap/analyze/internal/graph"
	"github.com/heapsnap/heapsnap/internal/bulk"
)

// A holdWalk visits what one owner holds, breadth first. Its buffers serve many walks.
type holdWalk struct {
	*Claims
	// sideTable, if it is set, is what the visitor reads of each object. The walk loads it early.
	sideTable []OwnerSet

	queue, spare []graph.Object
	// kept has what a batch of objects refers to. The part of the i-th ends at ends[i].
	kept    []graph.Object
	ends    [holdBatch]int
	edges   [holdBatch]struct{ first, end graph.Edge }
	fetched uint32 // only keeps the compiler from dropping loads
}

// holdBatch is how many objects of the queue are expanded at a time.
const holdBatch = 128

// run offers enter each object with the one that it is reached from, which for the
// first of a path is itself. It goes on below those for which enter is true.
func (w *holdWalk) run(owner OwnerID, enter func(from, o graph.Object) bool) {
	for _, claim := range w.byOwner[owner] {
		switch o := claim.object; {
		case w.named.Has(o) && claim.kind != namedClaim:
		case claim.kind == belowPinClaim:
			w.queue = append(w.queue, o)
		case enter(o, o) && claim.kind != pinClaim:
			w.queue = append(w.queue, o)
		}
	}
	w.spread(enter)
}

// spread goes on from the objects in the queue, until it is empty.
func (w *holdWalk) spread(enter func(from, o graph.Object) bool) {
	for len(w.queue) > 0 {
		level := w.queue
		w.queue = w.spare[:0]
		for first := 0; first < len(level); first += holdBatch {
			w.expand(level[first:min(first+holdBatch, len(level))], enter)
		}
		w.spare = level
	}
}

// expand takes each step for all of some objects before the next, so that their cache
// misses overlap.
func (w *holdWalk) expand(objects []graph.Object, enter func(from, o graph.Object) bool) {
	g, edges := w.forest.graph, w.edges[:len(objects)]
	for i, o := range objects {
		edges[i].first, edges[i].end = g.Edges(o)
	}
	for _, e := range edges {
		if e.first < e.end {
			w.fetched += uint32(g.Target(e.first))
		}
	}
	w.kept = w.kept[:0]
	for i, o := range objects {
		if edges[i].first < edges[i].end {
			w.kept = w.appendKept(w.kept, o)
		}
		w.ends[i] = len(w.kept)
	}
	if w.sideTable != nil {
		for _, o := range w.kept {
			w.fetched += uint32(w.sideTable[o])
		}
	}
	next := 0
	for i, from := range objects {
		for ; next < w.ends[i]; next++ {
			if o := w.kept[next]; !w.named.Has(o) && enter(from, o) {
				w.queue = append(bulk.Grow(w.queue, 1), o)
			}
		}
	}
}

// release gives back the buffers' memory.
func (w *holdWalk) release() {
	for _, buffer := range [][]graph.Object{w.queue, w.spare, w.kept} {
		bulk.Release(buffer[:cap(buffer)])
	}
	w.queue, w.spare, w.kept = nil, nil, nil
}
