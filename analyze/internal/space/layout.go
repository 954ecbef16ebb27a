// Package space says where a heap's free space is, and which pins hold it open.
//
// [Measure] places the objects in their blocks, and groups the blocks into units
// that compact independently. It compacts each unit twice on paper, by its space's
// policy: with the pins, and without the application's. The difference is what the
// pins trap, and is shared out among them as blame. A unit is reduced to its pins
// and the runs of objects between them, so a what-if costs what the pins cost, and
// a plan can try many. Where the blocks have ranks, a what-if follows the
// collector's own order across them.
package space

import (
	"cmp"
	"slices"
	"sort"
	"sync"

	"github.com/heapsnap/heapsnap/analyze/internal/contents"
	"github.com/heapsnap/heapsnap/analyze/internal/graph"
	"github.com/heapsnap/heapsnap/analyze/internal/group"
	"github.com/heapsnap/heapsnap/analyze/internal/names"
	"github.com/heapsnap/heapsnap/analyze/internal/recent"
	"github.com/heapsnap/heapsnap/analyze/internal/retain"
	"github.com/heapsnap/heapsnap/internal/compact"
	"github.com/heapsnap/heapsnap/snapshot"
)

// An Immovable is a pinned object that a collection would keep. Callers know it by
// its index in the list that they gave to Measure.
type Immovable struct {
	Object graph.Object
	// ByRuntime means that it stays pinned whatever the application does.
	ByRuntime     bool
	ByApplication bool
}

// pinned is an Immovable with its index, and where it lies.
type pinned struct {
	Immovable
	index int
	span  compact.Span
}

// A Layout is where a heap's objects lie, and what the pins among them cost. It
// never changes.
type Layout struct {
	Blocks    []Block // in address order
	Footprint uint64
	Garbage   uint64 // inside and outside blocks
	Trapped   uint64
	// Blame is the part of Trapped that each Immovable answers for.
	Blame []uint64

	graph   *graph.Graph
	forest  *retain.Forest
	extents Extents
	units   []*unit
	// rankedHeaps is worked out when a prediction first needs it.
	rankedHeaps func() []*rankedHeap
}

// A Block is an Extent with the measure of what lies in it.
type Block struct {
	Extent
	GarbageBytes uint64
	// PinnedBytes and TrappedBytes are the size and the blame of the application's
	// pinned objects.
	PinnedBytes  uint64
	TrappedBytes uint64
	Holes        uint64
	LargestHole  uint64

	space        *snapshot.Space // shared by its blocks
	pinned       []pinned
	objectBytes  uint64
	survivors    uint64
	survivorsEnd snapshot.Address
}

// Free returns the bytes of the used extent that are in no object.
func (b *Block) Free() uint64 { return b.Used - min(b.objectBytes, b.Used) }

// Unused returns the bytes that are reserved above the used extent.
func (b *Block) Unused() uint64 { return b.span().Size - b.Used }

func (b *Block) span() compact.Span {
	return compact.Span{Start: uint64(b.Address), Size: max(b.Reserved, b.Used)}
}

// UnknownSpace returns a space that has blocks but no known policy, because it was
// never defined or its policy was not recorded. Nothing then tells what pins trap.
func UnknownSpace(blocks snapshot.Blocks, table *names.Table) (snapshot.SpaceID, bool) {
	for _, b := range blocks {
		space, defined := table.Space(b.Space)
		if !defined || !space.Policy.Known() {
			return b.Space, true
		}
	}
	return 0, false
}

// Measure lays out a snapshot that has blocks, and no UnknownSpace. The immovable
// objects are in address order. It takes a few passes over the objects.
func Measure(heap *contents.Snapshot, table *names.Table, forest *retain.Forest, immovable []Immovable) *Layout {
	g := heap.Graph
	l := &Layout{graph: g, forest: forest, extents: Place(g, heap.Blocks), Blame: make([]uint64, len(immovable)), Garbage: forest.Garbage()}
	all := make([]pinned, len(immovable))
	for i := range all {
		o := immovable[i].Object
		all[i] = pinned{immovable[i], i, compact.Span{Start: uint64(g.Start(o)), Size: g.Size(o)}}
	}
	l.Blocks = slices.Grow(l.Blocks, len(l.extents))
	var spaces recent.Table[snapshot.SpaceID, snapshot.Space]
	for _, extent := range l.extents {
		b := Block{Extent: extent, pinned: all[firstFrom(all, extent.First):firstFrom(all, extent.End)]}
		var isNew bool
		if b.space, isNew = spaces.At(b.Space); isNew {
			*b.space, _ = table.Space(b.Space)
		}
		l.measure(&b)
		l.Blocks, l.Footprint = append(l.Blocks, b), l.Footprint+b.Used
	}
	l.units, l.rankedHeaps = l.formUnits(), sync.OnceValue(l.rankHeaps)
	l.findTrapped(immovable)
	for i := range l.Blocks {
		b := &l.Blocks[i]
		for _, p := range b.pinned {
			if p.ByApplication {
				b.PinnedBytes += p.span.Size
				b.TrappedBytes += l.Blame[p.index]
			}
		}
	}
	return l
}

// firstFrom returns the place of the first pinned object at or after an object.
func firstFrom(list []pinned, o graph.Object) int {
	return sort.Search(len(list), func(i int) bool { return list[i].Object >= o })
}

func (l *Layout) measure(b *Block) {
	g := l.graph
	cursor := graph.Past(b.Address, uint64(b.space.BlockHeader))
	holeUpTo := func(address snapshot.Address) {
		if address > cursor {
			b.Holes++
			b.LargestHole = max(b.LargestHole, uint64(address-cursor))
		}
	}
	b.survivorsEnd = b.Address
	for o, start := range g.Starts(b.First, b.End) {
		size := g.Size(o)
		holeUpTo(start)
		cursor = max(cursor, graph.Past(start, size))
		b.objectBytes += size
		if l.forest.Survives(o) {
			b.survivors++
			b.survivorsEnd = cursor
		} else {
			b.GarbageBytes += size
		}
	}
	holeUpTo(graph.Past(b.Address, b.Used))
}

// SpaceOf returns the space of the block that holds an object, and false if none does.
func (l *Layout) SpaceOf(o graph.Object) (snapshot.Space, bool) {
	i, inBlock := l.extents.Holding(o)
	if !inBlock {
		return snapshot.Space{}, false
	}
	return *l.Blocks[i].space, true
}

// OutsideBlocks returns the size of the objects that lie in no block, and so in no footprint.
func (l *Layout) OutsideBlocks() (bytes uint64) {
	var next graph.Object
	addUpTo := func(end graph.Object) {
		for ; next < end; next++ {
			bytes += l.graph.Size(next)
		}
	}
	for _, extent := range l.extents {
		addUpTo(extent.First)
		next = extent.End
	}
	addUpTo(graph.Object(l.graph.Len()))
	return bytes
}

// A Space is a space with its blocks, in address order.
type Space struct {
	snapshot.Space
	Blocks []*Block
}

// Spaces returns the spaces that have blocks, in the order of their ids.
func (l *Layout) Spaces() []Space {
	blocks := make([]*Block, len(l.Blocks))
	for i := range l.Blocks {
		blocks[i] = &l.Blocks[i]
	}
	slices.SortStableFunc(blocks, func(a, b *Block) int { return cmp.Compare(a.Space, b.Space) })
	var spaces []Space
	for same := range group.Runs(blocks, func(b *Block) snapshot.SpaceID { return b.Space }) {
		spaces = append(spaces, Space{*same[0].space, same})
	}
	return spaces
}
