package space

import (
	"cmp"
	"slices"
	"sort"

	"github.com/heapsnap/heapsnap/analyze/internal/graph"
	"github.com/heapsnap/heapsnap/snapshot"
)

// An Extent is a snapshot's block with the objects that start in it.
type Extent struct {
	snapshot.Block
	First, End graph.Object
}

// Extents is a snapshot's blocks in address order.
type Extents []Extent

// Place sorts the blocks and gives each the objects that start in it. No object is
// in two, even if a corrupt heap's blocks overlap.
func Place(g *graph.Graph, blocks snapshot.Blocks) Extents {
	extents := make(Extents, len(blocks))
	for i, b := range blocks {
		extents[i].Block = b
	}
	slices.SortStableFunc(extents, func(a, b Extent) int { return cmp.Or(cmp.Compare(a.Address, b.Address), cmp.Compare(a.Used, b.Used)) })
	var taken graph.Object
	for i := range extents {
		e := &extents[i]
		e.First = max(g.Rank(e.Address), taken)
		e.End = max(g.Rank(graph.Past(e.Address, e.Used)), e.First)
		taken = e.End
	}
	return extents
}

// Holding returns the index of the extent that holds an object, and false if none does.
func (extents Extents) Holding(o graph.Object) (int, bool) {
	i := sort.Search(len(extents), func(i int) bool { return extents[i].End > o })
	return i, i < len(extents) && extents[i].First <= o
}
