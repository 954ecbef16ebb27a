// Package graph holds one snapshot's objects and the references between them.
//
// A [Builder] takes the records in the order of their arrival, and makes a [Graph].
// A Graph never changes, so any number of goroutines may read it. Only this
// package knows how it is stored: others hold an [Object] or an [Edge], and ask.
//
// Objects are numbered in address order, so the objects of a block are a range of
// numbers, and a side table about objects is a plain slice. Edges stay where they
// arrived. The large arrays hold no pointers, so Go's collector never scans them.
//
// An object takes about 10 bytes: 4 for its shape, 4 for its first edge, and 2 for its
// address. An edge takes 4, and a little over 1 for a label.
package graph

import (
	"iter"
	"math"

	"github.com/heapsnap/heapsnap/snapshot"
)

// An Object is an object's rank in address order, from 0.
type Object uint32

// None stands for no object.
const None Object = math.MaxUint32

// An Edge is one reference. The edges of an object are consecutive.
type Edge uint32

// A Graph is a snapshot's objects and edges. A question about one object or edge
// takes constant time, unless its comment says otherwise.
type Graph struct {
	objects   []objectRow
	shapes    []shape
	addresses addressTable
	edges     edgeTable

	// These are gathered while the graph is built, so that nobody needs a pass for them.
	allFlags snapshot.Flags
	visible  Total
	overlaps bool

	dangling   Dangling
	strayLinks snapshot.Links
}

// An objectRow has all that a search needs of an object, so that it costs one cache miss.
type objectRow struct {
	shape     shapeID
	firstEdge Edge
}

func (g *Graph) shapeOf(o Object) *shape { return &g.shapes[g.objects[o].shape] }

// Len returns the number of objects.
func (g *Graph) Len() int { return len(g.objects) }

// Objects returns the end of the objects, so that "for o := range g.Objects()"
// visits them all.
func (g *Graph) Objects() Object { return Object(len(g.objects)) }

// A Total counts some objects.
type Total struct{ Objects, Bytes uint64 }

// Visible returns the total of the objects that are not hidden.
func (g *Graph) Visible() Total { return g.visible }

// Having visits the objects that have any of some flags. It takes a pass over all
// objects, unless there are none such.
func (g *Graph) Having(flags snapshot.Flags) iter.Seq[Object] {
	return func(yield func(Object) bool) {
		if g.allFlags&flags == 0 {
			return
		}
		for o := range g.Objects() {
			if g.Is(o, flags) && !yield(o) {
				return
			}
		}
	}
}

// Start returns the address of an object's first byte.
func (g *Graph) Start(o Object) snapshot.Address { return g.addresses.start(o) }

// Starts visits the objects from first up to end, each with its Start. It is faster
// than asking for each.
func (g *Graph) Starts(first, end Object) iter.Seq2[Object, snapshot.Address] {
	return g.addresses.starts(first, end)
}

// End returns the address after an object's last byte.
func (g *Graph) End(o Object) snapshot.Address { return Past(g.Start(o), g.Size(o)) }

// Address returns the address that an object's runtime knows it by. Results give
// this one, and not Start.
func (g *Graph) Address(o Object) snapshot.Address {
	if g.Is(o, snapshot.Prefixed) {
		return g.Start(o) + snapshot.PrefixBytes
	}
	return g.Start(o)
}

// Past adds a size to an address without wrapping around, which a corrupt heap's
// sizes would.
func Past(address snapshot.Address, size uint64) snapshot.Address {
	return address + min(snapshot.Address(size), ^address)
}

// Size returns an object's size in bytes.
func (g *Graph) Size(o Object) uint64 { return g.shapeOf(o).size }

// VisibleSize is Size, but 0 for a hidden object.
func (g *Graph) VisibleSize(o Object) uint64 {
	if s := g.shapeOf(o); s.flags&snapshot.Hidden == 0 {
		return s.size
	}
	return 0
}

// Type returns an object's type.
func (g *Graph) Type(o Object) snapshot.TypeID { return g.shapeOf(o).typ }

// Is reports whether an object has any of some flags.
func (g *Graph) Is(o Object, flags snapshot.Flags) bool { return g.shapeOf(o).flags&flags != 0 }

// Edges returns the range of an object's edges.
func (g *Graph) Edges(o Object) (first, end Edge) {
	row := g.objects[o]
	return row.firstEdge, row.firstEdge + Edge(g.shapes[row.shape].edges)
}

// HasEdges reports whether an object refers to anything.
func (g *Graph) HasEdges(o Object) bool { return g.shapeOf(o).edges > 0 }

// Target returns the object that an edge leads to, or None if it dangles.
func (g *Graph) Target(e Edge) Object { return g.edges.targets.at(uint32(e)) }

// Kind returns how an edge holds its target.
func (g *Graph) Kind(e Edge) snapshot.EdgeKind { return g.edges.kinds.sparseAt(uint32(e)) }

// Label returns where in its object an edge sits. It costs some tens of times what
// Target does.
func (g *Graph) Label(e Edge) snapshot.Label { return g.edges.labels.at(e) }

// At returns the object that starts at an address, or None. It takes logarithmic time.
func (g *Graph) At(address snapshot.Address) Object { return g.addresses.at(address) }

// Containing returns the object that an address points into, or None. It takes
// logarithmic time.
func (g *Graph) Containing(address snapshot.Address) Object {
	if o := g.At(address); o != None {
		return o
	}
	if next := g.Rank(address); next > 0 && address < g.End(next-1) {
		return next - 1
	}
	return None
}

// Rank returns the first object at or after an address. It takes logarithmic time.
func (g *Graph) Rank(address snapshot.Address) Object { return g.addresses.rank(address) }

// Dangling returns the edges that lead to no object.
func (g *Graph) Dangling() Dangling { return g.dangling }

// StrayLinks returns the links that come from an address where no object starts.
func (g *Graph) StrayLinks() snapshot.Links { return g.strayLinks }

// HasOverlaps reports whether any object reaches into the next.
func (g *Graph) HasOverlaps() bool { return g.overlaps }
