package dominator

import (
	"context"
	"slices"
)

// A search numbers the nodes depth first, and sorts the edges as it goes. An
// edge to a later vertex is a candidate for that vertex's semidominator, and is
// used at once. Only the edges to earlier vertices need to be kept.
type search struct {
	number []vertex // by node; 0 until it is met

	// By vertex.
	node       []uint32
	parent     []vertex
	semi       []vertex
	latestEdge []edgeID // of those that lead to it from later vertices
	edges      edgeList

	pending []uint32 // nodes that wait for a visit
	frames  []frame
}

// A frame is a vertex whose successors are in pending, from start on.
type frame struct {
	from  vertex
	start uint32
}

func newSearch(nodes int) *search {
	byVertex := func(first uint32) []uint32 { return append(make([]uint32, 0, nodes+1), first) }
	return &search{
		number: make([]vertex, nodes+1),
		node:   byVertex(Roots), parent: byVertex(0), semi: byVertex(0), latestEdge: byVertex(0),
	}
}

func (s *search) run(ctx context.Context, g Graph) error {
	s.pending = slices.Clone(g.Roots)
	s.sortSuccessors(0, 0)
	for step := 0; len(s.pending) > 0; step++ {
		if step%pollEvery == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		from, node := s.pop()
		if w := s.number[node]; w != 0 {
			s.semi[w] = min(s.semi[w], from)
			continue
		}
		w, start := vertex(len(s.node)), len(s.pending)
		s.number[node] = w
		s.node, s.parent, s.semi, s.latestEdge = append(s.node, node), append(s.parent, from), append(s.semi, from), append(s.latestEdge, 0)
		s.pending = g.AppendTargets(s.pending, node)
		s.sortSuccessors(w, start)
	}
	s.pending, s.frames = nil, nil
	return nil
}

// pop drops a frame with its last successor, so a long list needs no deep stack.
func (s *search) pop() (from vertex, node uint32) {
	top, last := s.frames[len(s.frames)-1], len(s.pending)-1
	node, s.pending = s.pending[last], s.pending[:last]
	if int(top.start) == last {
		s.frames = s.frames[:len(s.frames)-1]
	}
	return top.from, node
}

// sortSuccessors goes through the successors of v, which are pending from start
// on, and leaves only those that have not been met.
func (s *search) sortSuccessors(v vertex, start int) {
	end := start
	for _, node := range s.pending[start:] {
		switch w := s.number[node]; {
		case w == 0:
			s.pending[end] = node
			end++
		case w != v && s.semi[w] > 0:
			s.latestEdge[w] = s.edges.add(edge{from: v, earlier: s.latestEdge[w]})
		}
	}
	if s.pending = s.pending[:end]; end > start {
		// Heaps are mostly laid out first field first, so that order is kindest to the cache.
		slices.Reverse(s.pending[start:])
		s.frames = append(s.frames, frame{v, uint32(start)})
	}
}

// An edgeID counts from 1.
type edgeID = uint32

type edge struct {
	from    vertex
	earlier edgeID // the next edge to the same vertex, or 0
}

// An edgeList grows by chunks, so that it is never copied.
type edgeList struct {
	chunks []*[chunkEdges]edge
	last   edgeID
}

const chunkEdges = 1 << 13

func (l *edgeList) add(e edge) edgeID {
	if l.last++; int(l.last/chunkEdges) == len(l.chunks) {
		l.chunks = append(l.chunks, new([chunkEdges]edge))
	}
	*l.at(l.last) = e
	return l.last
}

func (l *edgeList) at(id edgeID) *edge { return &l.chunks[id/chunkEdges][id%chunkEdges] }
