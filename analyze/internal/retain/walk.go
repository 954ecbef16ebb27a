package retain

import (
	"slices"

	"github.com/heapsnap/heapsnap/analyze/internal/graph"
	"github.com/heapsnap/heapsnap/analyze/internal/names"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A descent is one step down a tree, with what the walker made of the steps above.
type descent[S any] struct {
	object graph.Object
	state  S
}

// walkTo visits, parents first, the live objects on the paths to the targets.
// It gets each tree's state from begin, and each child's from step. The cost is
// that of the paths' union, however many targets share them.
func walkTo[S any](f *Forest, targets []graph.Object, begin func(root graph.Object) S, step func(above S, e graph.Edge, o graph.Object) S) {
	onPath := f.graph.NewSet()
	var roots []graph.Object
	for _, o := range targets {
		for ; f.Live(o) && !onPath.Has(o); o = f.parents[o] {
			onPath.Add(o)
			if f.parents[o] == o {
				roots = append(roots, o)
			}
		}
	}
	var stack []descent[S]
	for _, root := range roots {
		onPath.Remove(root)
		stack = append(stack, descent[S]{root, begin(root)})
		for len(stack) > 0 {
			at := stack[len(stack)-1]
			stack = stack[:len(stack)-1]
			// An object may be held twice by its parent: name the ordinary edge.
			for _, ephemeral := range [...]bool{false, true} {
				for e, end := f.graph.Edges(at.object); e < end; e++ {
					o := f.graph.Target(e)
					if o == graph.None || !onPath.Has(o) || f.parents[o] != at.object {
						continue
					}
					if kind := f.graph.Kind(e); kind != snapshot.Weak && (kind == snapshot.Ephemeron) == ephemeral {
						onPath.Remove(o)
						state := step(at.state, e, o)
						if f.graph.HasEdges(o) { // an array's million leaves need not wait here
							stack = append(stack, descent[S]{o, state})
						}
					}
				}
			}
		}
	}
}

// A PathEnd is how a live object is reached from its owner, in brief.
type PathEnd struct {
	Owner names.OwnerRef
	// Distance is the number of edges on the path, and Last the last few of them.
	Distance int
	Last     []graph.Edge
}

// PathEnds returns the end of the path to each of some live objects.
func (f *Forest) PathEnds(objects []graph.Object) map[graph.Object]PathEnd {
	type progress struct {
		root  graph.Object
		steps int
		last  [3]graph.Edge
	}
	ends, wanted := make(map[graph.Object]PathEnd, len(objects)), f.graph.NewSet(objects...)
	arrive := func(p progress, o graph.Object) progress {
		if wanted.Has(o) {
			ends[o] = PathEnd{f.ownerAt(p.root, o), p.steps, slices.Clone(p.last[max(0, len(p.last)-p.steps):])}
		}
		return p
	}
	walkTo(f, objects,
		func(root graph.Object) progress { return arrive(progress{root: root}, root) },
		func(above progress, e graph.Edge, o graph.Object) progress {
			return arrive(progress{above.root, above.steps + 1, [3]graph.Edge{above.last[1], above.last[2], e}}, o)
		})
	return ends
}
