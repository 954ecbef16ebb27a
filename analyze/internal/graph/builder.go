package graph

import (
	"errors"
	"math"
	"sync"

	"github.com/heapsnap/heapsnap/internal/limit"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A Builder collects one snapshot's objects and edges. The zero Builder is empty.
type Builder struct {
	addresses column[snapshot.Address]
	sizes     column[uint32]
	hugeSizes map[snapshot.Address]uint64
	types     column[snapshot.TypeID]
	flags     column[snapshot.Flags]
	firstEdge column[Edge]
	edges     edgeTable
	links     snapshot.Links

	// The columns are filled from a copy of each batch, on another core, while
	// the producer makes the next.
	batch   snapshot.Objects
	filling sync.WaitGroup
}

// hugeSize stands for a size that needs more than 32 bits.
const hugeSize = math.MaxUint32

var errHeapTooLarge = errors.New("a snapshot has more than 2 billion objects or 4 billion references, which is more than can be analyzed")

// AddLinks takes in edges that came apart from their objects.
func (b *Builder) AddLinks(links snapshot.Links) { b.links = append(b.links, links...) }

// AddObjects takes in a batch, and keeps no part of it. It fails if the heap is
// too large to be numbered.
func (b *Builder) AddObjects(batch snapshot.Objects) error {
	b.filling.Wait()
	if uint64(b.addresses.rows+len(batch.Addresses)) > limit.Objects || uint64(b.edges.targets.rows+len(batch.Targets)) > limit.Edges {
		return errHeapTooLarge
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

// Build sorts the objects, gives them the flags of their annotations, and finds
// each edge's target. It empties the builder column by column, so that the memory
// can be used again.
func (b *Builder) Build(annotations snapshot.Annotations) *Graph {
	b.filling.Wait()
	n, order := b.addresses.rows, addressOrder(b)
	g := &Graph{hugeSizes: b.hugeSizes, edges: b.edges}
	b.firstEdge.push(Edge(b.edges.targets.rows))
	b.batch, b.edges = snapshot.Objects{}, edgeTable{}
	g.addresses, b.addresses = b.addresses.gather(order, n, 0), column[snapshot.Address]{}
	g.sizes, b.sizes = b.sizes.gather(order, n, 0), column[uint32]{}
	g.types, b.types = b.types.gather(order, n, 0), column[snapshot.TypeID]{}
	g.flags, b.flags = b.flags.gather(order, n, 0), column[snapshot.Flags]{}
	g.firstEdge = b.firstEdge.gather(order, n, 0)
	g.endEdge, b.firstEdge = b.firstEdge.gather(order, n, 1), column[Edge]{}
	g.index = newAddressIndex(g.addresses)
	for _, annotation := range annotations {
		if o := g.At(annotation.Object); o != None {
			g.flags[o] |= annotation.Flags
		}
	}
	g.attachLinks(b.links)
	b.links = nil
	g.resolveEdges()
	return g
}

func (b *Builder) fill(batch snapshot.Objects) {
	objects, edges := b.addresses.rows, b.edges.targets.rows
	b.addTargets(batch)
	b.edges.kinds.pushSparse(edges, batch.Kinds...)
	b.edges.labels.pushSparse(edges, batch.Labels...)

	next := Edge(edges) + Edge(batch.Continued)
	for counts := batch.EdgeCounts; len(counts) > 0; {
		firsts := b.firstEdge.extend(len(counts))
		for i := range firsts {
			firsts[i] = next
			next += Edge(counts[i])
		}
		counts = counts[len(firsts):]
	}
	b.addSizes(batch)
	b.addresses.pushAll(batch.Addresses)
	b.types.pushAll(batch.Types)
	b.flags.pushSparse(objects, batch.Flags...)
}

func (b *Builder) addSizes(batch snapshot.Objects) {
	for row := 0; row < len(batch.Sizes); {
		sizes := b.sizes.extend(len(batch.Sizes) - row)
		for i := range sizes {
			size := batch.Sizes[row+i]
			sizes[i] = uint32(min(size, hugeSize))
			if size >= hugeSize {
				if b.hugeSizes == nil {
					b.hugeSizes = make(map[snapshot.Address]uint64)
				}
				b.hugeSizes[batch.Addresses[row+i]] = size
			}
		}
		row += len(sizes)
	}
}

func (b *Builder) addTargets(batch snapshot.Objects) {
	var source snapshot.Address
	if batch.Continued > 0 {
		source = b.addresses.at(uint32(b.addresses.rows - 1))
	}
	nextObject, left := 0, batch.Continued
	for targets := batch.Targets; len(targets) > 0; {
		codes := b.edges.targets.extend(len(targets))
		for i := range codes {
			for left == 0 {
				source, left = batch.Addresses[nextObject], batch.EdgeCounts[nextObject]
				nextObject++
			}
			left--
			codes[i] = b.edges.encode(source, targets[i])
		}
		targets = targets[len(codes):]
	}
}
