package space

import (
	"cmp"
	"slices"

	"github.com/heapsnap/heapsnap/analyze/internal/group"
	"github.com/heapsnap/heapsnap/internal/compact"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A rankedHeap is the blocks that the collector compacts as one, in the order of
// their ranks. Predictions follow its survivors from block to block. Trapped bytes
// and blame do not, so that each hole stays with the pin that ends it today.
type rankedHeap struct {
	regions  compact.Regions
	withPins compacted
	used     uint64 // today
}

func (b *Block) ranked() bool {
	return b.space.Policy == snapshot.SlidesWithinBlock && b.Heap > 0 && b.Rank > 0
}

// rankHeaps takes one pass over the objects.
func (l *Layout) rankHeaps() (heaps []*rankedHeap) {
	var blocks []*Block
	for i := range l.Blocks {
		if b := &l.Blocks[i]; b.ranked() {
			blocks = append(blocks, b)
		}
	}
	slices.SortStableFunc(blocks, func(a, b *Block) int { return cmp.Or(cmp.Compare(a.Heap, b.Heap), cmp.Compare(a.Rank, b.Rank)) })
	for same := range group.Runs(blocks, func(b *Block) uint32 { return b.Heap }) {
		heap := &rankedHeap{regions: compact.Regions{MinGap: uint64(same[0].space.MinGap)}}
		for _, b := range same {
			l.addRegion(&heap.regions, b)
			heap.used += b.Used
		}
		heap.withPins = heap.compact(allStay)
		heaps = append(heaps, heap)
	}
	return heaps
}

func (l *Layout) addRegion(regions *compact.Regions, b *Block) {
	regions.Enter(b.span())
	pins := b.pinned
	for o, start := range l.graph.Starts(b.First, b.End) {
		span := compact.Span{Start: uint64(start), Size: l.graph.Size(o)}
		switch {
		case len(pins) > 0 && pins[0].Object == o:
			regions.Pinned(span, pins[0].index)
			pins = pins[1:]
		case l.forest.Survives(o):
			regions.Movable(span)
		}
	}
}

func (h *rankedHeap) compact(stays Stays) compacted { return summarize(h.regions.Compact(stays)) }

// gain is how much smaller the heap is after a compaction than after one with all the pins
// in place. In a dense heap the latter can add regions, for runs that fit in no gap. Saving
// those is no gain, so the gain is at most what the heap would lose of its present size.
func (h *rankedHeap) gain(after compacted) int64 {
	heldToday := h.used - min(after.footprint, h.used)
	return min(shrinkage(h.withPins, after), int64(heldToday))
}

// summarize adds up what a sliding compaction leaves.
func summarize(used []uint64, holes []compact.Hole) (result compacted) {
	for _, extent := range used {
		result.footprint += extent
		if extent == 0 {
			result.emptied++
		}
	}
	for _, hole := range holes {
		result.largestHole = max(result.largestHole, hole.Size)
	}
	return result
}
