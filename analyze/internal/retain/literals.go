package retain

import (
	"cmp"
	"slices"

	"github.com/heapsnap/heapsnap/analyze/internal/contents"
	"github.com/heapsnap/heapsnap/analyze/internal/graph"
	"github.com/heapsnap/heapsnap/analyze/internal/names"
	"github.com/heapsnap/heapsnap/snapshot"
)

// The searches of all objects share one allowance of edges, since methods that
// share a literal full of pinned ones would make the answer quadratic. Each adds a
// little, and every edge of the heap can be followed once.
const (
	sharedLiteralEdges = 1 << 18
	ownLiteralEdges    = 16
	// moreMethods ends a list that ran out of edges.
	moreMethods = "(more methods than were searched for)"
)

// LiteralOf names, for each of some objects, the surviving methods that reach it
// through literal edges alone. It looks at every edge, unless no object has a name.
func LiteralOf(heap *contents.Snapshot, survives func(graph.Object) bool, objects []graph.Object) [][]string {
	methods := make([][]string, len(objects))
	if len(heap.Named) == 0 || len(objects) == 0 {
		return methods
	}
	s := literalSearch{named: heap.Named, edges: literalEdges(heap.Graph, survives)}
	s.allowance = sharedLiteralEdges + len(s.edges)
	for i, o := range objects {
		s.allowance += ownLiteralEdges
		methods[i] = s.methodsAbove(o)
	}
	return methods
}

// literalEdges returns the literal edges of surviving objects, sorted by target.
func literalEdges(g *graph.Graph, survives func(graph.Object) bool) []graph.Reference {
	var edges []graph.Reference
	for o := range g.Objects() {
		for e, end := g.Edges(o); e < end; e++ {
			if g.Kind(e) == snapshot.LiteralEdge && survives(o) {
				edges = append(edges, graph.Reference{From: o, To: g.Target(e), Edge: e})
			}
		}
	}
	slices.SortFunc(edges, func(a, b graph.Reference) int { return cmp.Or(cmp.Compare(a.To, b.To), cmp.Compare(a.From, b.From)) })
	return edges
}

type literalSearch struct {
	named     map[graph.Object]names.OwnerRef
	edges     []graph.Reference
	allowance int
}

// methodsAbove follows the literal edges backwards, breadth first.
func (s *literalSearch) methodsAbove(literal graph.Object) (methods []string) {
	seen := make(map[graph.Object]bool)
	var more []string
	for queue := []graph.Object{literal}; len(queue) > 0 && more == nil; queue = queue[1:] {
		i, _ := slices.BinarySearchFunc(s.edges, queue[0], func(r graph.Reference, o graph.Object) int { return cmp.Compare(r.To, o) })
		for ; i < len(s.edges) && s.edges[i].To == queue[0]; i++ {
			if s.allowance == 0 {
				more = []string{moreMethods}
				break
			}
			s.allowance--
			from := s.edges[i].From
			if owner := s.named[from]; owner.Is(snapshot.OwnerMethod) {
				methods = append(methods, owner.Text)
			} else if !seen[from] {
				seen[from] = true
				queue = append(queue, from)
			}
		}
	}
	slices.Sort(methods)
	return append(slices.Compact(methods), more...)
}
