package retain

import (
	"cmp"
	"slices"

	"github.com/heapsnap/heapsnap/analyze/internal/graph"
	"github.com/heapsnap/heapsnap/internal/bulk"
	"github.com/heapsnap/heapsnap/snapshot"
)

// An object is heavy if one part in heavyShare of the live bytes lies below it.
const heavyShare = 100

// An Accumulation is a place where the heap's bytes part into many small pieces, as
// they do at the array of a large list.
type Accumulation struct {
	// Piece is a typical one of those pieces, or the one object if it has none.
	Piece graph.Object
	Bytes uint64
}

// Accumulations divides the live bytes among the places where they accumulate, in the order
// of their pieces, which all differ. It is a quick way to say what a heap is: it takes a few
// passes over the objects, and needs no dominators. What several owners share counts for
// the nearest.
//
// It adds up the bytes below each object of the forest. Each heavy object, and each
// root, then keeps what does not lie below a heavy child.
func (f *Forest) Accumulations() (found []Accumulation) {
	below, live := f.bytesBelow()
	g, heavy := f.graph, max(live/heavyShare, 1)
	counted := g.NewSet() // a parent may have several edges to one child
	for o := range g.Objects() {
		if below[o] == 0 || below[o] < heavy && f.parents[o] != o {
			continue
		}
		here, largest := Accumulation{o, below[o]}, uint64(0)
		for e, end := g.Edges(o); e < end && below[o] >= heavy; e++ {
			child := g.Target(e)
			switch {
			case child == graph.None || child == o || f.parents[child] != o || counted.Has(child):
			case below[child] >= heavy:
				counted.Add(child)
				here.Bytes -= below[child]
			case below[child] > largest:
				here.Piece, largest = child, below[child]
			}
		}
		if below[o] >= heavy {
			here.Piece = f.typicalPiece(o, here.Piece, below, heavy)
		}
		found = append(found, here)
	}
	slices.SortFunc(found, func(a, b Accumulation) int { return cmp.Compare(a.Piece, b.Piece) })
	return found
}

// typicalPiece returns a piece of the type that has most of the bytes below a collection.
// Its largest piece can be a stray, as in a list of all that must be disposed.
func (f *Forest) typicalPiece(o, largest graph.Object, below []uint64, heavy uint64) graph.Object {
	const fewestElements = 64
	g := f.graph
	e, end := g.Edges(o)
	if end-e < fewestElements {
		return largest
	}
	typical, byType := largest, make(map[snapshot.TypeID]uint64)
	for ; e < end; e++ {
		child := g.Target(e)
		if child == graph.None || child == o || f.parents[child] != o || below[child] >= heavy {
			continue
		}
		typ := g.Type(child)
		byType[typ] += below[child]
		if typ != g.Type(typical) && byType[typ] > byType[g.Type(typical)] {
			typical = child
		}
	}
	if g.Type(typical) == g.Type(largest) {
		return largest
	}
	return typical
}

// bytesBelow returns, for each live object, its size and that of all below it in the
// forest. It climbs from each leaf for as long as it is the last child to arrive.
func (f *Forest) bytesBelow() (below []uint64, live uint64) {
	const done = ^uint32(0)
	g := f.graph
	below, waiting := bulk.Make[uint64](g.Len()), bulk.Make[uint32](g.Len())
	for o := range g.Objects() {
		if !f.Live(o) {
			waiting[o] = done
			continue
		}
		if !g.Is(o, snapshot.Hidden) {
			below[o] = g.Size(o)
			live += below[o]
		}
		if parent := f.parents[o]; parent != o {
			waiting[parent]++
		}
	}
	for leaf := range g.Objects() {
		for o := leaf; waiting[o] == 0; o = f.parents[o] {
			waiting[o] = done
			if parent := f.parents[o]; parent != o {
				below[parent] += below[o]
				waiting[parent]--
			}
		}
	}
	return below, live
}
