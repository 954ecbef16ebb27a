package graph

import (
	"sync"

	"github.com/heapsnap/heapsnap/internal/bulk"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A DanglingEdge leads to an address where no object starts.
type DanglingEdge struct {
	From   Object
	Edge   Edge
	Target snapshot.Address
}

// MaxDangling is how many dangling edges are kept for a report. All are counted.
const MaxDangling = 1000

// Dangling is a graph's dangling edges.
type Dangling struct {
	First []DanglingEdge // at most MaxDangling
	Count int
}

// edgesPerPart is a multiple of 64, so that no two cores write one word of a bit set.
const edgesPerPart = 256 * groupEdges

// resolveEdges turns every target into an object, on all cores. It goes by the edges and
// not by their objects: a loop with no branch to mispredict lets its cache misses overlap.
func (g *Graph) resolveEdges() {
	t := &g.edges
	// An edge that dangles keeps its code for now, and has its bit set here.
	var unresolved []uint64
	makeUnresolved := sync.OnceFunc(func() { unresolved = make([]uint64, t.targets.rows/64+1) })
	bitmaps := newStartBitmaps(&g.addresses)
	bulk.InPartsOf(edgesPerPart, t.targets.rows, func(first, end int) {
		var addresses [groupEdges]snapshot.Address
		var found [groupEdges]Object
		for ; first < end; first += groupEdges {
			base, codes := t.bases.at(uint32(first/groupEdges)), t.targets.slice(first, min(groupEdges, end-first))
			for i, code := range codes {
				addresses[i] = t.decode(base, code)
			}
			bitmaps.atAll(addresses[:len(codes)], found[:])
			for i, o := range found[:len(codes)] {
				if o != None {
					codes[i] = o
				} else {
					makeUnresolved()
					unresolved[(first+i)/64] |= 1 << (i % 64)
				}
			}
		}
	})
	if unresolved != nil {
		g.listDangling(unresolved)
	}
	bitmaps.release()
	t.bases.release()
	t.far.release()
}

// listDangling finds the objects that the dangling edges belong to.
func (g *Graph) listDangling(unresolved []uint64) {
	for o := range g.Objects() {
		for e, end := g.Edges(o); e < end; e++ {
			if unresolved[e/64]&(1<<(e%64)) == 0 {
				continue
			}
			g.dangling.Count++
			if g.dangling.Count <= MaxDangling {
				g.dangling.First = append(g.dangling.First, DanglingEdge{o, e, g.edges.address(e)})
			}
			*g.edges.targets.cell(uint32(e)) = None
		}
	}
}
