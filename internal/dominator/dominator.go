// Package dominator finds, for each node of a graph, the nearest node that
// lies on every path to it from the roots.
//
// It uses the Semi-NCA algorithm of Georgiadis, Tarjan and Werneck ("Finding
// Dominators in Practice", 2006), and keeps its vocabulary. That algorithm's
// last pass climbs the tree one step at a time, which is quadratic on a list
// whose two ends share many leaves. Here it climbs by Myers's skew-binary jump
// pointers, so the whole takes O(m log n) time on any graph.
//
// It needs 20 bytes a node, and 8 for each edge that leads back to a node that
// the search has met. Nothing is recursive.
package dominator

import (
	"context"
	"math"
)

// A Graph has nodes numbered from 0, fewer than 2^31 of them, and fewer than 2^32 edges.
type Graph struct {
	Nodes int
	Roots []uint32
	// AppendTargets appends a node's successors to dst. It is called once for
	// each node that the roots reach.
	AppendTargets func(dst []uint32, node uint32) []uint32
}

// The values of Tree.Parent that are not nodes.
const (
	// Roots is the parent of a node that no single other node dominates.
	Roots = math.MaxUint32
	// Unreachable is the parent of a node that no path leads to.
	Unreachable = math.MaxUint32 - 1
)

// A Tree holds the dominators of a graph.
type Tree struct {
	// Parent is each node's immediate dominator.
	Parent []uint32
	// Order lists the reachable nodes, each after its parent.
	Order []uint32
}

// A vertex is a node's number in the order of a depth-first search. Vertex 0
// stands above all the roots. It is an alias so that arrays can pass from one
// use to the next.
type vertex = uint32

// pollEvery is how many steps pass between looks at the context.
const pollEvery = 1 << 16

// Compute returns the dominator tree. It fails only if ctx ends.
func Compute(ctx context.Context, g Graph) (Tree, error) {
	s := newSearch(g.Nodes)
	if err := s.run(ctx, g); err != nil {
		return Tree{}, err
	}
	// Each pass takes over the arrays that the one before is done with.
	ancestor, label := s.number[:len(s.parent)], s.latestEdge
	if err := s.semidominators(ctx, ancestor, label); err != nil {
		return Tree{}, err
	}
	idom := s.parent
	if err := immediateDominators(ctx, idom, s.semi, ancestor, label); err != nil {
		return Tree{}, err
	}
	return byNode(idom, s.node, s.number[:g.Nodes]), nil
}

// semidominators lowers semi by the edges that come from later vertices.
// label may be latestEdge: a vertex gets its label once its edges are read.
func (s *search) semidominators(ctx context.Context, ancestor, label []vertex) error {
	copy(ancestor, s.parent)
	f := forest{ancestor: ancestor, label: label}
	for w := vertex(len(s.parent) - 1); w > 0; w-- {
		if w%pollEvery == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		semi := s.semi[w]
		for id := s.latestEdge[w]; id != 0 && semi > 0; {
			e := s.edges.at(id)
			semi, id = min(semi, f.eval(e.from, w)), e.earlier
		}
		s.semi[w], label[w] = semi, semi
	}
	return nil
}

// A forest is the part of the search tree whose semidominators are known.
type forest struct {
	ancestor []vertex
	label    []vertex // the least semidominator from a vertex up to, but without, its ancestor
	path     []vertex
}

// eval returns the least semidominator among v and its ancestors that come
// after w, and shortens the path for the next call.
func (f *forest) eval(v, w vertex) vertex {
	path := f.path[:0]
	for ; f.ancestor[v] > w; v = f.ancestor[v] {
		path = append(path, v)
	}
	top, least := f.ancestor[v], f.label[v]
	for i := len(path) - 1; i >= 0; i-- {
		least = min(least, f.label[path[i]])
		f.ancestor[path[i]], f.label[path[i]] = top, least
	}
	f.path = path
	return least
}

// immediateDominators turns each vertex's parent in the search into its
// immediate dominator: the first of the parent's dominators that does not come
// after its semidominator.
func immediateDominators(ctx context.Context, idom, semi, jump []vertex, depth []uint32) error {
	jump[0], depth[0] = 0, 0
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

func byNode(idom []vertex, node, parent []uint32) Tree {
	for i := range parent {
		parent[i] = Unreachable
	}
	for w := 1; w < len(idom); w++ {
		parent[node[w]] = node[idom[w]]
	}
	return Tree{Parent: parent, Order: node[1:]}
}
