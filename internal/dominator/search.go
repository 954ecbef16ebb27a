package dominator

import (
	"context"
	"math"
	"slices"

	"github.com/heapsnap/heapsnap/internal/bulk"
)

// A search numbers the nodes depth first, and sorts the edges as it goes. An
// edge to a later vertex is a candidate for that vertex's semidominator, and is
// used at once. Only the edges to earlier vertices need to be kept.
type search struct {
	cards []card // by node

	// By vertex.
	node   []uint32
	parent []vertex
	semi   []vertex

	backEdges edgeList
	pending   []uint32 // nodes that wait for a visit
	frames    []frame
}

// A card has all that a visit needs of most nodes, in one cache line.
type card struct {
	number  vertex    // 0 until the node is met
	targets [3]uint32 // filled up with noTarget, or starting with manyTargets
}

const (
	noTarget    = math.MaxUint32
	manyTargets = math.MaxUint32 - 1
)

// A frame is a vertex whose successors are in pending, from start on.
type frame struct {
	from  vertex
	start uint32
}

func newSearch(g Graph) *search {
	byVertex := func(first uint32) []uint32 { return append(bulk.Make[uint32](g.Nodes + 1)[:0], first) }
	s := &search{cards: bulk.Make[card](g.Nodes), node: byVertex(Roots), parent: byVertex(0), semi: byVertex(0)}
	var targets []uint32
	for node := range s.cards {
		c := card{targets: [3]uint32{noTarget, noTarget, noTarget}}
		if targets = g.AppendTargets(targets[:0], uint32(node)); len(targets) > len(c.targets) {
			c.targets[0] = manyTargets
		} else {
			for i, target := range targets { //nolint:staticcheck // copy would be a call for at most three words
				c.targets[i] = target
			}
		}
		s.cards[node] = c
	}
	return s
}

func (s *search) run(ctx context.Context, g Graph) error {
	s.pending = slices.Clone(g.Roots)
	s.sortSuccessors(0, 0)
	for step := 0; len(s.pending) > 0; step++ {
		if step%pollEvery == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		from, node := s.pop()
		c := &s.cards[node]
		if c.number != 0 {
			s.semi[c.number] = min(s.semi[c.number], from)
			continue
		}
		c.number = vertex(len(s.node))
		s.node, s.parent, s.semi = append(s.node, node), append(s.parent, from), append(s.semi, from)
		start := len(s.pending)
		if c.targets[0] == manyTargets {
			s.pending = g.AppendTargets(s.pending, node)
		}
		for i := 0; i < len(c.targets) && c.targets[i] < manyTargets; i++ {
			s.pending = append(s.pending, c.targets[i])
		}
		s.sortSuccessors(c.number, start)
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
		switch w := s.cards[node].number; w {
		case 0:
			s.pending[end] = node
			end++
		case v:
		default:
			s.backEdges.add(edge{v, w})
		}
	}
	if s.pending = s.pending[:end]; end > start {
		// Heaps are mostly laid out first field first, so that order is kindest to the cache.
		slices.Reverse(s.pending[start:])
		s.frames = append(s.frames, frame{v, uint32(start)})
	}
}

// numbers returns each node's vertex, and lets the cards go.
func (s *search) numbers() []vertex {
	numbers := bulk.Make[vertex](len(s.cards))
	for node := range s.cards {
		numbers[node] = s.cards[node].number
	}
	s.cards = nil
	return numbers
}

type edge struct{ from, to vertex }

// An edgeList grows by chunks, so that it is never copied.
type edgeList struct {
	chunks [][]edge
	count  int
}

const chunkEdges = 1 << 13

func (l *edgeList) add(e edge) {
	if l.count%chunkEdges == 0 {
		l.chunks = append(l.chunks, make([]edge, 0, chunkEdges))
	}
	last := &l.chunks[len(l.chunks)-1]
	*last = append(*last, e)
	l.count++
}

// byTarget empties the list. The edges to w come from sources[ends[w-1]:ends[w]].
func (l *edgeList) byTarget(vertices int) (sources []vertex, ends []uint32) {
	sources, ends = bulk.Make[vertex](l.count), bulk.Make[uint32](vertices+1)
	for _, chunk := range l.chunks {
		for _, e := range chunk {
			ends[e.to+1]++
		}
	}
	for w := range vertices {
		ends[w+1] += ends[w]
	}
	for _, chunk := range l.chunks {
		for _, e := range chunk {
			sources[ends[e.to]] = e.from
			ends[e.to]++
		}
	}
	*l = edgeList{}
	return sources, ends
}
