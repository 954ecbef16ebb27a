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
// stored together. Each stage releases what the next does not need, so none has
// more than 20 bytes a node, and 6 for each edge that leads back to a node that the
// search has met. Nothing is recursive.
package dominator

import (
	"context"

	"github.com/heapsnap/heapsnap/internal/bulk"
)

// MaxNodes is the most nodes that a Graph may have.
const MaxNodes = noTarget

// A Graph has nodes numbered from 0, and fewer than 2^32 edges.
type Graph struct {
	Nodes int
	Roots []uint32
	// AppendTargets appends a node's successors to dst. It is called at most
	// twice for each node, from several goroutines.
	AppendTargets func(dst []uint32, node uint32) []uint32
}

// A Tree has the reachable nodes in a row, each followed by all that it dominates.
type Tree struct {
	Nodes []uint32
	// Nodes[i] dominates Nodes[i:Ends[i]], and no others.
	Ends []uint32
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
	if err := s.run(ctx); err != nil {
		return Tree{}, err
	}
	vertices, parent, semi := s.cards.recycle(len(s.links))
	if err := semidominators(ctx, s.links, s.backEdges, parent, semi); err != nil {
		return Tree{}, err
	}
	// No later stage needs the links, so their memory serves for the jumps.
	if err := immediateDominators(ctx, parent, semi, s.links); err != nil {
		return Tree{}, err
	}
	bulk.Release(s.links)
	bulk.Release(semi)
	defer bulk.Release(s.cards)
	return layOut(vertices, parent), ctx.Err()
}

// immediateDominators turns each vertex's parent in the search into its
// immediate dominator: the first of the parent's dominators that does not come
// after its semidominator. A jump's ancestor is a dominator further up, and its
// label is the vertex's own depth in the tree.
func immediateDominators(ctx context.Context, idom, semi []vertex, jumps []link) error {
	for w := 1; w < len(idom); w++ {
		if w%pollEvery == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		d := idom[w]
		for d > semi[w] {
			if far := jumps[d].ancestor; far > semi[w] {
				d = far
			} else {
				d = idom[d]
			}
		}
		first := jumps[d]
		second := jumps[first.ancestor]
		idom[w], jumps[w] = d, link{ancestor: d, label: first.label + 1}
		if first.label-second.label == second.label-jumps[second.ancestor].label {
			jumps[w].ancestor = second.ancestor
		}
	}
	return nil
}

// layOut puts the nodes in a row, given each node's vertex and each vertex's
// immediate dominator. It overwrites the latter.
func layOut(vertices, idom []vertex) Tree {
	below := bulk.Make[uint32](len(idom)) // how many other vertices each dominates
	for v := len(idom) - 1; v > 0; v-- {
		below[idom[v]] += below[v] + 1
	}
	// A vertex comes after its dominators. So by its turn, they no longer need their
	// entries in below and idom, which then hold these.
	nextFree, placeOf := below, idom
	tree := Tree{Ends: bulk.Make[uint32](len(idom) - 1)}
	nextFree[0] = 0
	for v := 1; v < len(idom); v++ {
		place := nextFree[idom[v]]
		end := place + 1 + below[v]
		nextFree[idom[v]], tree.Ends[place] = end, end
		nextFree[v], placeOf[v] = place+1, place
	}
	tree.Nodes = below[:len(tree.Ends)]
	bulk.InParts(len(vertices), func(first, end int) {
		for node := first; node < end; node++ {
			if v := vertices[node]; v != 0 {
				tree.Nodes[placeOf[v]] = uint32(node)
			}
		}
	})
	return tree
}
