package dominator

import (
	"context"
	"slices"

	"github.com/heapsnap/heapsnap/internal/bulk"
)

// A search numbers the nodes depth first, and sorts the edges as it goes. An
// edge to a later vertex is a candidate for that vertex's semidominator, and is
// used at once. Only the edges to earlier vertices need to be kept.
//
// Each step down has to wait for memory. So that nothing else does, the search steers
// by a set that fits the cache, and leaves the edges to visited nodes for a batch.
type search struct {
	graph   Graph
	cards   cards
	visited nodeSet
	// pending has the nodes that wait for a visit. When the search goes down from a
	// vertex that has more of them, it puts that vertex on top, marked with isVertex.
	pending []uint32
	met     []edge // from a vertex to a visited node, whose vertex is yet to be looked up
	fetched uint32 // only keeps the compiler from dropping a load

	// links has each vertex's parent, and its semidominator so far.
	links     []link
	backEdges *backEdges
}

const metBatch = 256

type nodeSet []uint64

func (s nodeSet) has(node uint32) bool { return s[node/64]&(1<<(node%64)) != 0 }
func (s nodeSet) add(node uint32)      { s[node/64] |= 1 << (node % 64) }

func newSearch(g Graph) *search {
	return &search{
		graph: g, cards: newCards(g), visited: bulk.Make[uint64](g.Nodes/64 + 1), pending: slices.Clone(g.Roots),
		links: bulk.Make[link](g.Nodes + 1)[:1], backEdges: newBackEdges(g.Nodes + 1),
	}
}

func (s *search) run(ctx context.Context) error {
	var from vertex
	for step := 0; len(s.pending) > 0; step++ {
		if step%pollEvery == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		last := len(s.pending) - 1
		node := s.pending[last]
		s.pending = s.pending[:last]
		switch {
		case node >= isVertex:
			from = node - isVertex
		case s.visited.has(node):
			s.meet(from, node)
		default:
			// The search need not come back for nothing, so a long list makes no deep stack.
			if last > 0 && s.pending[last-1] < isVertex {
				s.pending = append(bulk.Grow(s.pending, 1+cardWords), from+isVertex)
			}
			from = s.visit(from, node)
		}
	}
	s.sortMet()
	bulk.Release(s.pending[:cap(s.pending)])
	s.pending = nil
	return nil
}

// visit gives a node its vertex, and leaves pending those of its successors that have none.
// Heaps are mostly laid out first field first, so the first goes on top.
func (s *search) visit(parent vertex, node uint32) vertex {
	v, c := vertex(len(s.links)), s.cards.of(node)
	s.links = append(s.links, link{ancestor: parent, label: parent})
	s.visited.add(node)
	overflows, targets := c.overflows(), [...]uint32{c[2], c[1], c[0]}
	c[0] = v + isVertex
	if overflows {
		s.takeMany(v, node)
		return v
	}
	for _, target := range &targets {
		switch {
		case target == noTarget:
		case s.visited.has(target):
			s.meet(v, target)
		default:
			s.pending = append(s.pending, target)
			s.fetched += s.cards.of(target)[0] // so that the siblings' cache misses overlap
		}
	}
	return v
}

// takeMany is the rest of a visit whose card overflows.
func (s *search) takeMany(v vertex, node uint32) {
	start := len(s.pending)
	all := s.graph.AppendTargets(s.pending, node)
	s.pending = all[:start]
	for _, target := range all[start:] {
		if s.visited.has(target) {
			s.meet(v, target)
		} else {
			s.pending = append(s.pending, target)
		}
	}
	slices.Reverse(s.pending[start:])
}

// meet notes an edge to a node that has been visited.
func (s *search) meet(from vertex, node uint32) {
	s.met = append(s.met, edge{from, node})
	if len(s.met) == metBatch {
		s.sortMet()
	}
}

func (s *search) sortMet() {
	for i, e := range s.met {
		s.met[i].to = s.cards.vertex(e.to)
	}
	for _, e := range s.met {
		switch {
		case e.to < e.from:
			s.backEdges.add(e)
		case e.to > e.from:
			s.links[e.to].label = min(s.links[e.to].label, e.from)
		}
	}
	s.met = s.met[:0]
}
