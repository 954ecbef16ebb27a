package retain

import "github.com/heapsnap/heapsnap/analyze/internal/graph"

// A breadthWalk goes through the graph breadth first. Its buffers serve many walks.
type breadthWalk struct {
	follower *graph.Follower
	// barred has the objects that it never goes on to. The visitor may add to them.
	barred graph.Set
	// cut, if it is set, tells the references that it does not follow.
	cut func(graph.Reference) bool
	// sideTable, if it is set, is what the visitor reads of each object. The walk loads
	// that for a batch of objects first, so that their cache misses overlap.
	sideTable []OwnerSet
	fetched   OwnerSet // only keeps the compiler from dropping those loads

	queue[graph.Object]
	batch []graph.Object
}

// spread goes on from the objects that were pushed. It offers enter each object with the
// one that it is reached from, and goes on below those for which enter is true.
func (w *breadthWalk) spread(enter func(from, o graph.Object) bool) {
	take := func(references []graph.Reference) {
		if w.sideTable != nil {
			for _, r := range references {
				w.fetched += w.sideTable[r.To]
			}
		}
		for _, r := range references {
			if w.barred.Has(r.To) || w.cut != nil && w.cut(r) {
				continue
			}
			if enter(r.From, r.To) {
				w.push(r.To)
			}
		}
	}
	for w.front() != nil {
		w.batch = w.popBlock(w.batch[:0])
		w.follower.Follow(w.batch, w.barred, take)
	}
}

// reachable returns what some roots lead to, if some objects are gone and some references
// are cut. A nil cut leaves them all.
func reachable(g *graph.Graph, roots, gone []graph.Object, cut func(graph.Reference) bool) graph.Set {
	met := g.NewSet(gone...)
	walk := breadthWalk{follower: g.NewFollower(), barred: met, cut: cut}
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
