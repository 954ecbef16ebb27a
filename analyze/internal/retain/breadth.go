package retain

import "github.com/heapsnap/heapsnap/analyze/internal/graph"

// A breadthWalk goes through the graph breadth first. Its buffers serve many walks.
type breadthWalk struct {
	graph *graph.Graph
	// appendNext appends the objects that the walk may go on to from one.
	appendNext func(dst []graph.Object, o graph.Object) []graph.Object
	// barred has the objects that it never goes on to. The visitor may add to them.
	barred graph.Set
	// sideTable, if it is set, is what the visitor reads of each object. The walk loads it early.
	sideTable []OwnerSet

	queue[graph.Object]
	batch [expandBatch]graph.Object
	// next has what the batch refers to. The part of its i-th object ends at ends[i].
	next    []graph.Object
	ends    [expandBatch]int
	edges   [expandBatch]struct{ first, end graph.Edge }
	fetched uint32 // only keeps the compiler from dropping loads
}

// spread goes on from the objects that were pushed. It offers enter each object with the
// one that it is reached from, and goes on below those for which enter is true.
func (w *breadthWalk) spread(enter func(from, o graph.Object) bool) {
	for w.front() != nil {
		batch := w.batch[:0]
		for ; len(batch) < expandBatch && w.front() != nil; w.pop() {
			batch = append(batch, *w.front())
		}
		w.expand(batch, enter)
	}
}

// expand takes each step for all of some objects before the next, so that their cache
// misses overlap.
func (w *breadthWalk) expand(objects []graph.Object, enter func(from, o graph.Object) bool) {
	edges := w.edges[:len(objects)]
	for i, o := range objects {
		edges[i].first, edges[i].end = w.graph.Edges(o)
	}
	for _, e := range edges {
		if e.first < e.end {
			w.fetched += uint32(w.graph.Target(e.first))
		}
	}
	w.next = w.next[:0]
	for i, o := range objects {
		if edges[i].first < edges[i].end {
			w.next = w.appendNext(w.next, o)
		}
		w.ends[i] = len(w.next)
	}
	if w.sideTable != nil {
		for _, o := range w.next {
			w.fetched += uint32(w.sideTable[o])
		}
	}
	first := 0
	for i, from := range objects {
		for _, o := range w.next[first:w.ends[i]] {
			if !w.barred.Has(o) && enter(from, o) {
				w.push(o)
			}
		}
		first = w.ends[i]
	}
}

// reachable returns what some roots lead to, if some objects are gone.
func reachable(g *graph.Graph, roots, gone []graph.Object, appendNext func([]graph.Object, graph.Object) []graph.Object) graph.Set {
	met := g.NewSet(gone...)
	walk := breadthWalk{graph: g, appendNext: appendNext, barred: met}
	for _, o := range roots {
		if !met.Has(o) {
			met.Add(o)
			walk.push(o)
		}
	}
	walk.spread(func(_, o graph.Object) bool {
		met.Add(o)
		return true
	})
	for _, o := range gone {
		met.Remove(o)
	}
	return met
}
