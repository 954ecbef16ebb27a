package retain

import (
	"slices"
	"sync"

	"github.com/heapsnap/heapsnap/analyze/internal/graph"
	"github.com/heapsnap/heapsnap/internal/bulk"
)

// Referrers are a graph's edges reversed, weak ones and those of garbage too. They
// never change.
type Referrers struct {
	// The referrers of object o are from[starts[o]:starts[o+1]]. A graph has fewer than 2^32 edges.
	starts []uint32
	from   []graph.Object
}

// Reverse sorts the edges by target, in two passes. It keeps 4 bytes for each object
// and each edge.
func Reverse(g *graph.Graph) *Referrers {
	eachEdge := func(visit func(from, to graph.Object)) {
		for o := g.Objects(); o > 0; o-- {
			for e, end := g.Edges(o - 1); e < end; e++ {
				if target := g.Target(e); target != graph.None {
					visit(o-1, target)
				}
			}
		}
	}
	r := &Referrers{starts: bulk.Make[uint32](g.Len() + 1)}
	eachEdge(func(_, to graph.Object) { r.starts[to]++ })
	for i := 1; i < len(r.starts); i++ {
		r.starts[i] += r.starts[i-1]
	}
	// Each start is now the end of its range, and is moved back as that fills.
	r.from = bulk.Make[graph.Object](int(r.starts[g.Len()]))
	eachEdge(func(from, to graph.Object) {
		r.starts[to]--
		r.from[r.starts[to]] = from
	})
	return r
}

// ReferrersOf is Reverse(g).Of(o), for one object. It only looks at each edge, on all cores.
func ReferrersOf(g *graph.Graph, o graph.Object) (referrers []graph.Object) {
	var mu sync.Mutex
	bulk.InParts(g.Len(), func(first, end int) {
		var found []graph.Object
		for from := graph.Object(first); from < graph.Object(end); from++ {
			for e, last := g.Edges(from); e < last; e++ {
				if g.Target(e) == o {
					found = append(found, from)
					break
				}
			}
		}
		mu.Lock()
		defer mu.Unlock()
		referrers = append(referrers, found...)
	})
	slices.Sort(referrers)
	return referrers
}

// Of returns the objects that refer to one, each once, in address order.
func (r *Referrers) Of(o graph.Object) []graph.Object {
	return slices.Compact(slices.Clone(r.of(o)))
}

func (r *Referrers) of(o graph.Object) []graph.Object { return r.from[r.starts[o]:r.starts[o+1]] }
