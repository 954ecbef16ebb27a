// Package dominator finds, for each node of a graph, the nearest node that
// lies on every path to it from the roots.
//
// It uses the Semi-NCA algorithm of Georgiadis, Tarjan and Werneck ("Finding
// Dominators in Practice", 2006), and keeps its vocabulary. That algorithm's
// last pass climbs the tree one step at a time, which is quadratic on a list
// whose two ends share many leaves. Here it climbs by Myers's skew-binary jump
// pointers, so the whole takes O(m log n) time on any graph.
//
// On a large heap the time goes to cache misses, so what is read together is
// stored together. It needs 40 bytes a node, and 8 for each edge that leads back
// to a node that the search has met. Nothing is recursive.
package dominator

import (
	"context"
	"math"

	"github.com/heapsnap/heapsnap/internal/bulk"
)

// A Graph has nodes numbered from 0, fewer than 2^31 of them, and fewer than 2^32 edges.
type Graph struct {
	Nodes int
	Roots []uint32
	// AppendTargets appends a node's successors to dst. It is called at most
	// twice for each node.
	AppendTargets func(dst []uint32, node uint32) []uint32
}

// The results of Tree.Parent that are not nodes.
const (
	// Roots is the parent of a node that no single other node dominates.
	Roots = math.MaxUint32
	// Unreachable is the parent of a node that no path leads to.
	Unreachable = math.MaxUint32 - 1
)

// A Tree holds the dominators of a graph, by vertex. A vertex comes after its
// dominators, so one pass over the vertices goes down the tree.
type Tree struct {
	Node   []uint32 // by vertex
	Above  []vertex // by vertex: its immediate dominator
	Vertex []vertex // by node; 0 if it is unreachable
}

// Parent returns a node's immediate dominator, Roots or Unreachable.
func (t Tree) Parent(node uint32) uint32 {
	if t.Vertex[node] == 0 {
		return Unreachable
	}
	return t.Node[t.Above[t.Vertex[node]]]
}

// A vertex is a node's number in the order of a depth-first search. Vertex 0
// stands above all the roots. It is an alias so that arrays can pass from one
// use to the next.
type vertex = uint32

// pollEvery is how many steps pass between looks at the context.
const pollEvery = 1 << 16

// Compute returns the dominator tree. It fails only if ctx ends.
func Compute(ctx context.Context, g Graph) (Tree, error) {
	s := newSearch(g)
	if err := s.run(ctx, g); err != nil {
		return Tree{}, err
	}
	numbers := s.numbers()
	semi, err := s.semidominators(ctx)
	if err != nil {
		return Tree{}, err
	}
	if err := immediateDominators(ctx, s.parent, semi); err != nil {
		return Tree{}, err
	}
	return Tree{Node: s.node, Above: s.parent, Vertex: numbers}, nil
}

// semidominators lowers each vertex's semidominator by the edges that come from
// later vertices.
func (s *search) semidominators(ctx context.Context) ([]vertex, error) {
	semi := s.semi
	sources, ends := s.backEdges.byTarget(len(semi))
	f := forest{links: bulk.Make[forestLink](len(semi))}
	for w, parent := range s.parent {
		f.links[w].ancestor = parent
	}
	next, warmed := len(sources), len(sources)
	for w := vertex(len(semi) - 1); w > 0; w-- {
		if w%pollEvery == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		for ; next > int(ends[w-1]); next-- {
			if next == warmed {
				warmed = max(next-warmBatch, 0)
				f.warm(sources[warmed:next])
			}
			if semi[w] > 0 {
				semi[w] = min(semi[w], f.eval(sources[next-1], w))
			}
		}
		f.links[w].label = semi[w]
	}
	return semi, nil
}

// A forest is the part of the search tree whose semidominators are known.
type forest struct {
	links []forestLink
	path  []vertex
	ahead [warmBatch]vertex
}

type forestLink struct {
	ancestor vertex
	label    vertex // the least semidominator from the vertex up to, but without, its ancestor
}

const warmBatch = 64

// warm takes the first steps of several evals side by side, so that their cache
// misses overlap.
func (f *forest) warm(vertices []vertex) {
	ahead := f.ahead[:copy(f.ahead[:], vertices)]
	for range 3 {
		for i, v := range ahead {
			ahead[i] = f.links[v].ancestor
		}
	}
}

// eval returns the least semidominator among v and its ancestors that come
// after w, and shortens the path for the next call.
func (f *forest) eval(v, w vertex) vertex {
	path := f.path[:0]
	for ; f.links[v].ancestor > w; v = f.links[v].ancestor {
		path = append(path, v)
	}
	top := f.links[v]
	for i := len(path) - 1; i >= 0; i-- {
		top.label = min(top.label, f.links[path[i]].label)
		f.links[path[i]] = top
	}
	f.path = path
	return top.label
}

// immediateDominators turns each vertex's parent in the search into its
// immediate dominator: the first of the parent's dominators that does not come
// after its semidominator.
func immediateDominators(ctx context.Context, idom, semi []vertex) error {
	jump, depth := bulk.Make[vertex](len(idom)), bulk.Make[uint32](len(idom))
	for w := 1; w < len(idom); w++ {
		if w%pollEvery == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		d := idom[w]
		for d > semi[w] {
			if jump[d] > semi[w] {
				d = jump[d]
			} else {
				d = idom[d]
			}
		}
		idom[w], jump[w], depth[w] = d, d, depth[d]+1
		if j := jump[d]; depth[d]-depth[j] == depth[j]-depth[jump[j]] {
			jump[w] = jump[j]
		}
	}
	return nil
}
