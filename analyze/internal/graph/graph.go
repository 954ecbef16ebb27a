// Package graph holds one snapshot's objects and the references between them.
//
// A [Builder] takes the records in the order of their arrival, and makes a [Graph].
// A Graph never changes, so any number of goroutines may read it. Only this
// package knows how it is stored: others hold an [Object] or an [Edge], and ask.
//
// Objects are numbered in address order, so the objects of a block are a range of
// numbers, and a side table about objects is a plain slice. Edges stay where they
// arrived. The large arrays hold no pointers, so Go's collector never scans them.
package graph

import (
	"math"
	"slices"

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
	addresses []snapshot.Address
	sizes     []uint32
	hugeSizes map[snapshot.Address]uint64
	types     []snapshot.TypeID
	flags     []snapshot.Flags
	firstEdge []Edge
	endEdge   []Edge
	index     addressIndex

	edges      edgeTable
	dangling   Dangling
	strayLinks snapshot.Links
}

// Len returns the number of objects.
func (g *Graph) Len() int { return len(g.addresses) }

// Objects returns the end of the objects, so that "for o := range g.Objects()"
// visits them all.
func (g *Graph) Objects() Object { return Object(len(g.addresses)) }

// Start returns the address of an object's first byte.
func (g *Graph) Start(o Object) snapshot.Address { return g.addresses[o] }

// End returns the address after an object's last byte.
func (g *Graph) End(o Object) snapshot.Address { return Past(g.addresses[o], g.Size(o)) }

// Address returns the address that an object's runtime knows it by. Results give
// this one, and not Start.
func (g *Graph) Address(o Object) snapshot.Address {
	if g.Is(o, snapshot.Prefixed) {
		return g.addresses[o] + snapshot.PrefixBytes
	}
	return g.addresses[o]
}

// Past adds a size to an address without wrapping around, which a corrupt heap's
// sizes would.
func Past(address snapshot.Address, size uint64) snapshot.Address {
	return address + min(snapshot.Address(size), ^address)
}

// Size returns an object's size in bytes.
func (g *Graph) Size(o Object) uint64 {
	if size := g.sizes[o]; size != hugeSize {
		return uint64(size)
	}
	return g.hugeSizes[g.addresses[o]]
}

// Type returns an object's type.
func (g *Graph) Type(o Object) snapshot.TypeID { return g.types[o] }

// Is reports whether an object has any of some flags.
func (g *Graph) Is(o Object, flags snapshot.Flags) bool { return g.flags[o]&flags != 0 }

// Edges returns the range of an object's edges.
func (g *Graph) Edges(o Object) (first, end Edge) { return g.firstEdge[o], g.endEdge[o] }

// HasEdges reports whether an object refers to anything.
func (g *Graph) HasEdges(o Object) bool { return g.firstEdge[o] < g.endEdge[o] }

// Target returns the object that an edge leads to, or None if it dangles.
func (g *Graph) Target(e Edge) Object { return g.edges.targets.at(uint32(e)) }

// Kind returns how an edge holds its target.
func (g *Graph) Kind(e Edge) snapshot.EdgeKind { return g.edges.kinds.sparseAt(uint32(e)) }

// Label returns where in its object an edge sits.
func (g *Graph) Label(e Edge) snapshot.Label { return g.edges.labels.sparseAt(uint32(e)) }

// At returns the object that starts at an address, or None.
func (g *Graph) At(address snapshot.Address) Object {
	finder := g.index.finder()
	return finder.at(address)
}

// Containing returns the object that an address points into, or None. It takes
// logarithmic time.
func (g *Graph) Containing(address snapshot.Address) Object {
	o, exact := slices.BinarySearch(g.addresses, address)
	switch {
	case exact:
		return Object(o)
	case o > 0 && address < g.End(Object(o-1)):
		return Object(o - 1)
	}
	return None
}

// Rank returns the first object at or after an address. It takes logarithmic time.
func (g *Graph) Rank(address snapshot.Address) Object {
	o, _ := slices.BinarySearch(g.addresses, address)
	return Object(o)
}

// Dangling returns the edges that lead to no object.
func (g *Graph) Dangling() Dangling { return g.dangling }

// StrayLinks returns the links that come from an address where no object starts.
func (g *Graph) StrayLinks() snapshot.Links { return g.strayLinks }

// HasOverlaps reports whether any object reaches into the next. It looks at them all.
func (g *Graph) HasOverlaps() bool {
	for o := Object(1); o < g.Objects(); o++ {
		if g.End(o-1) > g.addresses[o] {
			return true
		}
	}
	return false
}
