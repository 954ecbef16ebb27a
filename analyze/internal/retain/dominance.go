package retain

import (
	"context"
	"math"
	"slices"

	"github.com/heapsnap/heapsnap/analyze/internal/contents"
	"github.com/heapsnap/heapsnap/analyze/internal/graph"
	"github.com/heapsnap/heapsnap/internal/bulk"
	"github.com/heapsnap/heapsnap/internal/dominator"
	"github.com/heapsnap/heapsnap/internal/limit"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A Dominance is a heap's dominator tree, with what each object retains: itself,
// and all that would be collected without it. It never changes.
//
// The live objects stand in a row, each followed by those that it retains. So what an
// object retains is a stretch of the row, and a question about all of them runs through
// memory in order. That takes 20 bytes for each live object.
type Dominance struct {
	graph *graph.Graph
	roots []graph.Object
	row   dominator.Tree

	// These are by place in the row.
	typeIDs     []snapshot.TypeID // hiddenType for a hidden object
	bytesBefore []uint64          // of all earlier places, and one more for the end

	hidden []uint32 // the places of the hidden objects, in order
}

const hiddenType snapshot.TypeID = math.MaxUint32

// These fail to compile if a snapshot may outgrow the 32 bits of a place or a count of edges.
const (
	_ = uint32(dominator.MaxNodes - limit.Objects)
	_ = uint32(limit.Edges)
)

// An Amount is some objects that are not hidden, and their size.
type Amount struct{ Objects, Bytes uint64 }

// Dominate finds the dominators of a complete snapshot. That takes a few times as
// long as Search. It fails only if ctx ends.
func Dominate(ctx context.Context, heap *contents.Snapshot) (*Dominance, error) {
	g := heap.Graph
	d := &Dominance{graph: g, roots: allRoots(heap)}
	input := dominator.Graph{
		Nodes:         g.Len(),
		AppendTargets: func(dst []uint32, node uint32) []uint32 { return appendHeld(dst, g, graph.Object(node)) },
	}
	for _, root := range d.roots {
		input.Roots = append(input.Roots, uint32(root))
	}
	row, err := dominator.Compute(ctx, input)
	if err != nil {
		return nil, err
	}
	d.row = row
	d.addUp()
	return d, nil
}

// addUp gives each place its object's type and size, and then sums the sizes up.
func (d *Dominance) addUp() {
	g, places := d.graph, len(d.row.Nodes)
	d.typeIDs, d.bytesBefore = bulk.Make[snapshot.TypeID](places), bulk.Make[uint64](places+1)
	bulk.InParts(places, func(first, end int) {
		for place := first; place < end; place++ {
			if o := graph.Object(d.row.Nodes[place]); g.Is(o, snapshot.Hidden) {
				d.typeIDs[place] = hiddenType
			} else {
				d.typeIDs[place], d.bytesBefore[place+1] = g.Type(o), g.Size(o)
			}
		}
	})
	for place, typeID := range d.typeIDs {
		d.bytesBefore[place+1] += d.bytesBefore[place]
		if typeID == hiddenType {
			d.hidden = append(d.hidden, uint32(place))
		}
	}
}

func (d *Dominance) places() uint32 { return uint32(len(d.row.Nodes)) }

func (d *Dominance) objectAt(place uint32) graph.Object { return graph.Object(d.row.Nodes[place]) }

// retainedAt returns the bytes that the object at a place retains.
func (d *Dominance) retainedAt(place uint32) uint64 {
	return d.bytesBefore[d.row.Ends[place]] - d.bytesBefore[place]
}

// amountIn returns what lies in a stretch of the row.
func (d *Dominance) amountIn(first, end uint32) Amount {
	hiddenBefore, _ := slices.BinarySearch(d.hidden, first)
	hidden, _ := slices.BinarySearch(d.hidden[hiddenBefore:], end)
	return Amount{uint64(end-first) - uint64(hidden), d.bytesBefore[end] - d.bytesBefore[first]}
}

// Live returns all the live objects.
func (d *Dominance) Live() Amount { return d.amountIn(0, d.places()) }

// allRoots returns the objects that live whether or not another refers to them.
func allRoots(heap *contents.Snapshot) (roots []graph.Object) {
	for _, root := range heap.Roots {
		roots = append(roots, heap.RootTarget(root))
	}
	for _, pin := range heap.Pins {
		if pin.Kind.IsRoot() {
			roots = append(roots, heap.PinTarget(pin))
		}
	}
	roots = slices.AppendSeq(roots, heap.Graph.Having(snapshot.Permanent))
	return slices.DeleteFunc(roots, func(o graph.Object) bool { return o == graph.None })
}

// appendHeld appends the objects that an object keeps alive. It may release dst.
func appendHeld(dst []uint32, g *graph.Graph, o graph.Object) []uint32 {
	e, end := g.Edges(o)
	for dst = bulk.Grow(dst, int(end-e)); e < end; e++ {
		if target := g.Target(e); target != graph.None && g.Kind(e) != snapshot.Weak {
			dst = append(dst, uint32(target))
		}
	}
	return dst
}

// A TypeShare is the bytes of some types' live objects, and what those retain.
type TypeShare struct{ Live, Retained uint64 }

// ByType returns the share of each group of types, with no byte retained twice. It
// counts only the objects among some, unless that set is nil.
//
// What an object retains counts for its group, unless the object lies in the stretch
// of an earlier one.
func (d *Dominance) ByType(among graph.Set, groups int, groupOf func(snapshot.TypeID) int) []TypeShare {
	shares, stretchEnds := make([]TypeShare, groups), make([]uint32, groups)
	for place := range d.places() {
		if d.typeIDs[place] == hiddenType || !among.Allows(d.objectAt(place)) {
			continue
		}
		group := groupOf(d.typeIDs[place])
		shares[group].Live += d.bytesBefore[place+1] - d.bytesBefore[place]
		if place >= stretchEnds[group] {
			shares[group].Retained += d.retainedAt(place)
			stretchEnds[group] = d.row.Ends[place]
		}
	}
	return shares
}

// RetainedTogether returns what would be collected without all of some live
// objects. It searches the whole graph, unless none of them refers to anything.
func (d *Dominance) RetainedTogether(objects []graph.Object) Amount {
	g := d.graph
	if !slices.ContainsFunc(objects, g.HasEdges) { // most pinned objects are buffers
		own := Amount{Objects: uint64(len(objects))}
		for _, o := range objects {
			own.Bytes += g.Size(o)
		}
		return own
	}
	lost, alive := d.Live(), reachable(g, d.roots, objects, nil)
	for o := range g.Objects() {
		if alive.Has(o) && !g.Is(o, snapshot.Hidden) {
			lost.Objects--
			lost.Bytes -= g.Size(o)
		}
	}
	return lost
}
