package graph

import (
	"cmp"
	"runtime"
	"slices"
	"sync"

	"github.com/heapsnap/heapsnap/snapshot"
)

// An edgeTable holds the edges in the order of their arrival. A target is first
// a 32-bit code for its address, and is then resolved, in place, to its object.
type edgeTable struct {
	targets column[Object]
	kinds   column[snapshot.EdgeKind]
	labels  column[snapshot.Label]
	far     column[snapshot.Address] // the addresses that have no short code
}

// encode gives an even code for a target within 8 GiB of its source, in units of
// 8 bytes, and an odd one, its row in far, for any other.
func (t *edgeTable) encode(source, target snapshot.Address) Object {
	distance := int64(target - source)
	if code := int32(distance >> 2); distance&7 == 0 && int64(code)<<2 == distance {
		return Object(code)
	}
	t.far.push(target)
	return Object(t.far.rows-1)<<1 | 1
}

func (t *edgeTable) decode(source snapshot.Address, code Object) snapshot.Address {
	if code&1 == 0 {
		return source + snapshot.Address(int64(int32(code))<<2)
	}
	return t.far.at(uint32(code >> 1))
}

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

// attachLinks moves the edges of each object that has links to the end of the
// table, where the links can follow them.
func (g *Graph) attachLinks(links snapshot.Links) {
	slices.SortStableFunc(links, func(a, b snapshot.Link) int { return cmp.Compare(a.From, b.From) })
	t := &g.edges
	push := func(code Object, kind snapshot.EdgeKind, label snapshot.Label) {
		t.kinds.pushSparse(t.targets.rows, kind)
		if label != 0 {
			t.labels.pushSparse(t.targets.rows, label)
		}
		t.targets.push(code)
	}
	for i, link := range links {
		from := g.At(link.From)
		if from == None {
			g.strayLinks = append(g.strayLinks, link)
			continue
		}
		if i == 0 || links[i-1].From != link.From {
			first, end := g.Edges(from)
			g.firstEdge[from] = Edge(t.targets.rows)
			for e := first; e < end; e++ {
				push(g.Target(e), g.Kind(e), g.Label(e))
			}
		}
		push(t.encode(link.From, link.To), link.Kind, link.Label)
		g.endEdge[from] = Edge(t.targets.rows)
	}
}

// resolveEdges turns every target into an object, on all cores.
func (g *Graph) resolveEdges() {
	parts := make([]Dangling, min(runtime.GOMAXPROCS(0)*4, g.Len()/smallRows+1))
	var workers sync.WaitGroup
	for i := range parts {
		first, end := g.Len()*i/len(parts), g.Len()*(i+1)/len(parts)
		workers.Go(func() { parts[i] = g.resolveRange(Object(first), Object(end)) })
	}
	workers.Wait()
	for _, part := range parts {
		g.dangling.Count += part.Count
		g.dangling.First = append(g.dangling.First, part.First[:min(len(part.First), MaxDangling-len(g.dangling.First))]...)
	}
	g.edges.far = column[snapshot.Address]{}
}

// resolveRange looks targets up in batches, so that their cache misses overlap.
func (g *Graph) resolveRange(first, end Object) (dangling Dangling) {
	finder := g.index.finder()
	var links [lookupBatch]struct {
		from Object
		edge Edge
	}
	var targets [lookupBatch]snapshot.Address
	var found [lookupBatch]Object
	waiting := 0
	resolve := func() {
		finder.atAll(targets[:waiting], found[:])
		for i, link := range links[:waiting] {
			*g.edges.targets.cell(uint32(link.edge)) = found[i]
			if found[i] != None {
				continue
			}
			dangling.Count++
			if len(dangling.First) < MaxDangling {
				dangling.First = append(dangling.First, DanglingEdge{link.from, link.edge, targets[i]})
			}
		}
		waiting = 0
	}
	for o := first; o < end; o++ {
		for e, last := g.Edges(o); e < last; e++ {
			links[waiting].from, links[waiting].edge = o, e
			targets[waiting] = g.edges.decode(g.addresses[o], g.Target(e))
			waiting++
			if waiting == lookupBatch {
				resolve()
			}
		}
	}
	resolve()
	return dangling
}
