package analyze

import (
	"cmp"
	"runtime"
	"slices"
	"sync"

	"github.com/heapsnap/heapsnap/snapshot"
)

// An edge is a row of the edge table.
type edge = uint32

// An edgeTable holds the edges in the order of their arrival. A target is first
// a 32-bit code for its address, and is then resolved, in place, to its object.
type edgeTable struct {
	targets column[object]
	kinds   column[snapshot.EdgeKind]
	labels  column[snapshot.Label]
	far     column[snapshot.Address] // the addresses that have no short code
}

// encode gives an even code for a target within 8 GiB of its source, in units of
// 8 bytes, and an odd one, its row in far, for any other.
func (t *edgeTable) encode(source, target snapshot.Address) object {
	distance := int64(target - source)
	if code := int32(distance >> 2); distance&7 == 0 && int64(code)<<2 == distance {
		return object(code)
	}
	t.far.push(target)
	return object(t.far.rows-1)<<1 | 1
}

func (t *edgeTable) decode(source snapshot.Address, code object) snapshot.Address {
	if code&1 == 0 {
		return source + snapshot.Address(int64(int32(code))<<2)
	}
	return t.far.at(code >> 1)
}

// A danglingEdge leads to an address where no object starts.
type danglingEdge struct {
	from   object
	edge   edge
	target snapshot.Address
}

// maxDangling is how many dangling edges are kept for a report. All are counted.
const maxDangling = 1000

type danglingEdges struct {
	first []danglingEdge
	count int
}

// attachLinks moves the edges of each object that has links to the end of the
// table, where the links can follow them.
func (g *graph) attachLinks(links snapshot.Links) {
	slices.SortStableFunc(links, func(a, b snapshot.Link) int { return cmp.Compare(a.From, b.From) })
	t := &g.edges
	push := func(code object, kind snapshot.EdgeKind, label snapshot.Label) {
		t.kinds.pushSparse(t.targets.rows, kind)
		if label != 0 {
			t.labels.pushSparse(t.targets.rows, label)
		}
		t.targets.push(code)
	}
	for i, link := range links {
		from := g.at(link.From)
		if from == noObject {
			g.strayLinks = append(g.strayLinks, link)
			continue
		}
		if i == 0 || links[i-1].From != link.From {
			first, end := g.edgesOf(from)
			g.firstEdge[from] = edge(t.targets.rows)
			for e := first; e < end; e++ {
				push(t.targets.at(e), g.kind(e), g.label(e))
			}
		}
		push(t.encode(link.From, link.To), link.Kind, link.Label)
		g.endEdge[from] = edge(t.targets.rows)
	}
}

// resolveEdges turns every target into an object, on all cores.
func (g *graph) resolveEdges() {
	if g.resolved {
		return
	}
	g.resolved = true
	parts := make([]danglingEdges, min(runtime.GOMAXPROCS(0)*4, g.len()/smallRows+1))
	var workers sync.WaitGroup
	for i := range parts {
		first, end := g.len()*i/len(parts), g.len()*(i+1)/len(parts)
		workers.Go(func() { parts[i] = g.resolveRange(object(first), object(end)) })
	}
	workers.Wait()
	for _, part := range parts {
		g.dangling.count += part.count
		g.dangling.first = append(g.dangling.first, part.first[:min(len(part.first), maxDangling-len(g.dangling.first))]...)
	}
	g.edges.far = column[snapshot.Address]{}
}

func (g *graph) resolveRange(first, end object) (dangling danglingEdges) {
	finder := g.index.finder()
	var links [lookupBatch]struct {
		from object
		edge edge
	}
	var targets [lookupBatch]snapshot.Address
	var found [lookupBatch]object
	waiting := 0
	resolve := func() {
		finder.atAll(targets[:waiting], found[:])
		for i, link := range links[:waiting] {
			if *g.edges.targets.cell(link.edge) = found[i]; found[i] != noObject {
				continue
			}
			if dangling.count++; len(dangling.first) < maxDangling {
				dangling.first = append(dangling.first, danglingEdge{link.from, link.edge, targets[i]})
			}
		}
		waiting = 0
	}
	for o := first; o < end; o++ {
		for e, last := g.edgesOf(o); e < last; e++ {
			links[waiting].from, links[waiting].edge = o, e
			targets[waiting] = g.edges.decode(g.addresses[o], g.edges.targets.at(e))
			if waiting++; waiting == lookupBatch {
				resolve()
			}
		}
	}
	resolve()
	return dangling
}
