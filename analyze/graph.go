package analyze

import (
	"cmp"
	"math"
	"slices"

	"github.com/heapsnap/heapsnap/snapshot"
)

// An object is its rank in address order.
type object = uint32

const noObject object = math.MaxUint32

// A graph is a snapshot's objects and edges, in arrays that hold no pointers.
type graph struct {
	addresses []snapshot.Address
	sizes     []uint32
	hugeSizes map[snapshot.Address]uint64
	types     []snapshot.TypeID
	flags     []snapshot.Flags
	firstEdge []edge
	endEdge   []edge
	index     addressIndex

	edges      edgeTable
	resolved   bool
	dangling   danglingEdges
	strayLinks snapshot.Links // from an address where no object starts
}

// newGraph sorts a stage's objects, and empties its columns one by one so that
// their memory can be used again.
func newGraph(s *stage) graph {
	s.settle()
	n := s.addresses.rows
	order := addressOrder(s)
	g := graph{hugeSizes: s.hugeSizes, edges: s.edges}
	s.firstEdge.push(edge(s.edges.targets.rows))
	s.edges = edgeTable{}
	g.addresses, s.addresses = s.addresses.gather(order, n, 0), column[snapshot.Address]{}
	g.sizes, s.sizes = s.sizes.gather(order, n, 0), column[uint32]{}
	g.types, s.types = s.types.gather(order, n, 0), column[snapshot.TypeID]{}
	g.flags, s.flags = s.flags.gather(order, n, 0), column[snapshot.Flags]{}
	g.firstEdge = s.firstEdge.gather(order, n, 0)
	g.endEdge, s.firstEdge = s.firstEdge.gather(order, n, 1), column[edge]{}
	g.index = newAddressIndex(g.addresses)
	g.attachLinks(s.links)
	return g
}

// runGap is a distance between objects that another block could lie in.
const runGap = 4096

// addressOrder returns the stage's rows in address order. Runtimes list each
// block's objects in order, so sorting the runs is nearly always enough.
func addressOrder(s *stage) []rowRange {
	var runs []rowRange
	var previous, reach snapshot.Address
	for row := range uint32(s.addresses.rows) {
		address := s.addresses.at(row)
		if row == 0 || address < previous || address >= reach {
			runs = append(runs, rowRange{first: row})
		}
		runs[len(runs)-1].count++
		previous, reach = address, address+snapshot.Address(s.sizes.at(row))+runGap
	}
	byAddress := func(a, b rowRange) int {
		return cmp.Or(cmp.Compare(s.addresses.at(a.first), s.addresses.at(b.first)), cmp.Compare(a.first, b.first))
	}
	slices.SortFunc(runs, byAddress)

	// Runs that reach into one another are sorted row by row.
	order := make([]rowRange, 0, len(runs))
	lastOf := func(r rowRange) snapshot.Address { return s.addresses.at(r.first + r.count - 1) }
	for len(runs) > 0 {
		tangled, last := 1, lastOf(runs[0])
		for ; tangled < len(runs) && s.addresses.at(runs[tangled].first) < last; tangled++ {
			last = max(last, lastOf(runs[tangled]))
		}
		if tangled == 1 {
			order = append(order, runs[0])
		} else {
			sorted := len(order)
			for _, run := range runs[:tangled] {
				for i := range run.count {
					order = append(order, rowRange{run.first + i, 1})
				}
			}
			slices.SortFunc(order[sorted:], byAddress)
		}
		runs = runs[tangled:]
	}
	return order
}

func (g *graph) len() int { return len(g.addresses) }

func (g *graph) size(o object) uint64 {
	if size := g.sizes[o]; size != hugeSize {
		return uint64(size)
	}
	return g.hugeSizes[g.addresses[o]]
}

// addressOf returns the address that results give for an object: the one that
// its runtime knows it by.
func (g *graph) addressOf(o object) snapshot.Address {
	if g.is(o, snapshot.Prefixed) {
		return g.addresses[o] + snapshot.PrefixBytes
	}
	return g.addresses[o]
}

func (g *graph) endOf(o object) snapshot.Address { return past(g.addresses[o], g.size(o)) }

// past adds without wrapping around, which a corrupt heap's sizes would.
func past(address snapshot.Address, size uint64) snapshot.Address {
	return address + min(snapshot.Address(size), ^address)
}

func (g *graph) is(o object, flags snapshot.Flags) bool { return g.flags[o]&flags != 0 }

func (g *graph) edgesOf(o object) (first, end edge) { return g.firstEdge[o], g.endEdge[o] }

// target needs resolved edges. It is noObject for a dangling one.
func (g *graph) target(e edge) object { return g.edges.targets.at(e) }

func (g *graph) kind(e edge) snapshot.EdgeKind { return g.edges.kinds.sparseAt(e) }

func (g *graph) label(e edge) snapshot.Label { return g.edges.labels.sparseAt(e) }

// at returns the object that starts at an address, or noObject.
func (g *graph) at(address snapshot.Address) object {
	finder := g.index.finder()
	return finder.at(address)
}

// containing returns the object that an address points into, or noObject.
func (g *graph) containing(address snapshot.Address) object {
	o, exact := slices.BinarySearch(g.addresses, address)
	switch {
	case exact:
		return object(o)
	case o > 0 && address < g.endOf(object(o-1)):
		return object(o - 1)
	}
	return noObject
}

// rank returns the first object at or after an address.
func (g *graph) rank(address snapshot.Address) object {
	o, _ := slices.BinarySearch(g.addresses, address)
	return object(o)
}
