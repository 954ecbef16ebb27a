package graph

import (
	"errors"
	"sync"
	"sync/atomic"

	"github.com/heapsnap/heapsnap/internal/bulk"
	"github.com/heapsnap/heapsnap/internal/limit"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A Builder collects one snapshot's objects and edges. The zero Builder is empty.
type Builder struct {
	objects arrivals
	shapes  shapeTable
	edges   edgeTable
	links   snapshot.Links

	// The tables are filled from a copy of each batch, on another core, while
	// the producer makes the next.
	batch   snapshot.Objects
	filling sync.WaitGroup
}

var errHeapTooLarge = errors.New("a snapshot has more than 2 billion objects or references, and is too large to be analyzed")

// AddLinks takes in edges that came apart from their objects. It fails if the heap is
// too large to be numbered.
func (b *Builder) AddLinks(links snapshot.Links) error {
	b.filling.Wait()
	b.links = append(b.links, links...)
	return b.checkRoom(0, 0)
}

// AddObjects takes in a batch, and keeps no part of it. It fails if the heap is
// too large to be numbered.
func (b *Builder) AddObjects(batch snapshot.Objects) error {
	b.filling.Wait()
	if err := b.checkRoom(len(batch.Addresses), len(batch.Targets)); err != nil {
		return err
	}
	old := b.batch
	b.batch = snapshot.Objects{
		Addresses: append(old.Addresses[:0], batch.Addresses...), Sizes: append(old.Sizes[:0], batch.Sizes...),
		Types: append(old.Types[:0], batch.Types...), Flags: append(old.Flags[:0], batch.Flags...),
		EdgeCounts: append(old.EdgeCounts[:0], batch.EdgeCounts...), Continued: batch.Continued,
		Targets: append(old.Targets[:0], batch.Targets...), Kinds: append(old.Kinds[:0], batch.Kinds...),
		Labels: append(old.Labels[:0], batch.Labels...),
	}
	b.filling.Go(func() { b.fill(b.batch) })
	return nil
}

// checkRoom makes sure that more objects and edges can be numbered. An object with links
// has its edges stored a second time, so each link may cost as many as any object has.
func (b *Builder) checkRoom(objects, edges int) error {
	twice := min(int64(len(b.links))*(int64(b.shapes.mostEdges)+int64(edges)), int64(b.edges.targets.rows)+int64(edges))
	if uint64(b.objects.shapes.rows)+uint64(objects) > limit.Objects || !b.edges.hasRoomFor(int64(edges)+int64(len(b.links))+twice) {
		return errHeapTooLarge
	}
	return nil
}

func (b *Builder) fill(batch snapshot.Objects) {
	b.objects.add(batch, Edge(b.edges.targets.rows), &b.shapes)
	b.edges.add(batch.Addresses, batch.Targets, batch.Kinds, batch.Labels)
}

// Build sorts the objects, gives them the flags of their annotations, and finds
// each edge's target. It empties the builder.
func (b *Builder) Build(annotations snapshot.Annotations) *Graph {
	b.filling.Wait()
	g := &Graph{edges: b.edges}
	g.place(&b.objects, b.shapes.all)
	b.objects.shapes.release()
	b.objects.offsets.release()
	g.addresses.finish()

	for _, annotation := range annotations {
		if o := g.At(annotation.Object); o != None && annotation.Flags != 0 {
			g.addFlags(o, annotation.Flags, &b.shapes)
		}
	}
	g.attachLinks(b.links, &b.shapes)
	g.shapes = b.shapes.all
	for _, s := range g.shapes {
		g.allFlags |= s.flags
	}
	*b = Builder{}
	g.resolveEdges()
	return g
}

// runsPerPart is how many runs are worth a turn of a core.
const runsPerPart = 64

// place lays the objects out in address order, on all cores.
func (g *Graph) place(objects *arrivals, shapes []shape) {
	order := objects.inAddressOrder(shapes)
	g.objects, g.addresses = bulk.Make[objectRow](objects.shapes.rows), newAddressTable(objects.shapes.rows)
	var next Object
	var end snapshot.Address
	for i, r := range order {
		order[i].firstObject = next
		g.addresses.enterZone(zoneStart(r.first), next)
		// Objects that overlap are never in one run.
		g.overlaps = g.overlaps || end > r.first
		next, end = next+Object(r.rows), Past(r.last, shapes[objects.shapes.at(r.row+r.rows-1)].size)
	}

	var visibleObjects, visibleBytes atomic.Uint64
	bulk.InPartsOf(runsPerPart, len(order), func(first, end int) {
		var part Total
		for _, r := range order[first:end] {
			visible := objects.copyRun(r, shapes, g.objects[r.firstObject:], g.addresses.offsets[r.firstObject:])
			part.Objects, part.Bytes = part.Objects+visible.Objects, part.Bytes+visible.Bytes
		}
		visibleObjects.Add(part.Objects)
		visibleBytes.Add(part.Bytes)
	})
	g.visible = Total{visibleObjects.Load(), visibleBytes.Load()}
}

func (g *Graph) addFlags(o Object, flags snapshot.Flags, shapes *shapeTable) {
	row := &g.objects[o]
	if old := shapes.all[row.shape]; flags&^old.flags&snapshot.Hidden != 0 {
		g.visible.Objects, g.visible.Bytes = g.visible.Objects-1, g.visible.Bytes-old.size
	}
	row.shape = shapes.with(row.shape, 0, flags)
}
