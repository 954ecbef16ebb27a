package space

import (
	"github.com/heapsnap/heapsnap/analyze/internal/graph"
	"github.com/heapsnap/heapsnap/analyze/internal/group"
	"github.com/heapsnap/heapsnap/internal/compact"
	"github.com/heapsnap/heapsnap/snapshot"
)

// compacted is a unit after a compaction.
type compacted struct {
	footprint   uint64
	emptied     uint64 // blocks
	largestHole uint64
}

// A claim is free space that the Immovable at an index holds open.
type claim struct {
	index int
	bytes uint64
}

// Stays says whether the Immovable at an index stays pinned.
type Stays func(index int) bool

func allStay(int) bool { return true }

// A compactor compacts units on paper, one after another in the same memory. A plan tries
// dozens of compactions, and each may meet a million holes or a million units.
type compactor struct {
	*Layout
	stays Stays
	// claims are those of the latest unit. They are made only if wantsClaims is set.
	claims      []claim
	wantsClaims bool

	unit        *unit
	slider      compact.Slider
	largestHole uint64
	// claimants are the pinned objects of one block that lie above the holes so far.
	claimants      []pinned
	claimantsBlock int
}

func (l *Layout) newCompactor(stays Stays) *compactor {
	c := &compactor{Layout: l, stays: stays}
	c.slider.OnHole = c.meetHole
	return c
}

// compact predicts a unit after a compacting collection, by its space's policy.
func (c *compactor) compact(u *unit) compacted {
	c.unit, c.claims = u, c.claims[:0]
	switch {
	case u.slides():
		return c.slide()
	case u.space.Policy == snapshot.SizeClasses:
		return c.evacuate()
	case u.space.Policy == snapshot.Copies:
		return c.copyOut()
	}
	b := u.blocks[0]
	if b.survivors == 0 {
		return compacted{emptied: 1}
	}
	return compacted{footprint: min(uint64(b.survivorsEnd-b.Address), b.Used), largestHole: b.LargestHole}
}

func (c *compactor) slide() compacted {
	u, slider := c.unit, &c.slider
	slider.Reset()
	slider.AcrossBlocks, slider.MinGap = u.space.Policy == snapshot.SlidesAcrossBlocks, uint64(u.space.MinGap)
	c.largestHole, c.claimantsBlock = 0, -1
	runs := u.runs
	placeRunsBelow := func(o graph.Object) {
		for ; len(runs) > 0 && runs[0].first < o; runs = runs[1:] {
			c.placeRun(runs[0])
		}
	}
	for _, b := range u.blocks {
		slider.Enter(b.span())
		for i := range b.pinned {
			p := &b.pinned[i]
			placeRunsBelow(p.Object)
			if c.stays(p.index) {
				slider.Pin(p.span)
			} else {
				slider.Place(p.span.Size)
			}
		}
		placeRunsBelow(b.End)
	}
	result := summarize(slider.Finish())
	result.largestHole = c.largestHole
	return result
}

// placeRun places a run whole if it fits below the next pin, or else object by object.
func (c *compactor) placeRun(r run) {
	if c.slider.PlaceRun(r.size) {
		return
	}
	for o := r.first; o < r.end; o++ {
		if c.forest.Survives(o) {
			c.slider.Place(c.graph.Size(o))
		}
	}
}

// meetHole takes in a hole that sliding leaves. Holes come in address order.
func (c *compactor) meetHole(hole compact.Hole) {
	c.largestHole = max(c.largestHole, hole.Size)
	if !c.wantsClaims {
		return
	}
	if hole.Block != c.claimantsBlock {
		c.claimants, c.claimantsBlock = aboveRuntimePins(c.unit.blocks[hole.Block].pinned), hole.Block
	}
	c.claimHole(hole.Span)
}

// aboveRuntimePins leaves out the pins whose holes would stay without them,
// because a pin of the runtime's holds the block open further up.
func aboveRuntimePins(inBlock []pinned) []pinned {
	for i := len(inBlock) - 1; i >= 0; i-- {
		if inBlock[i].ByRuntime {
			return inBlock[i+1:]
		}
	}
	return inBlock
}

// claimHole gives a hole to the pinned object that lies just above it.
func (c *compactor) claimHole(hole compact.Span) {
	rest, end := c.claimants, hole.End()
	for len(rest) > 0 && rest[0].span.Start < end {
		rest = rest[1:]
	}
	if len(rest) > 0 && rest[0].span.Start == end && !rest[0].ByRuntime {
		c.claims = append(c.claims, claim{rest[0].index, hole.Size})
	}
	c.claimants = rest
}

func (c *compactor) evacuate() (result compacted) {
	u := c.unit
	slotBlocks := make([]compact.SlotBlock, len(u.blocks))
	var staying []int
	for i, b := range u.blocks {
		result.footprint += b.Used
		staying = staying[:0]
		byRuntime := false
		for _, p := range b.pinned {
			if c.stays(p.index) {
				staying, byRuntime = append(staying, p.index), byRuntime || p.ByRuntime
			}
		}
		slotBlocks[i] = compact.SlotBlock{Live: b.survivors, Pinned: len(staying) > 0}
		if c.wantsClaims && !byRuntime {
			for j, index := range staying {
				c.claims = append(c.claims, claim{index, group.Share(b.Free()+b.GarbageBytes, j, len(staying))})
			}
		}
	}
	first := u.blocks[0]
	slots := (first.Used - min(uint64(u.space.BlockHeader), first.Used)) / uint64(max(first.SlotSize, 1))
	for _, i := range compact.Evacuate(slotBlocks, max(slots, 1)) {
		result.footprint -= u.blocks[i].Used
		result.emptied++
	}
	return result
}

// copyOut predicts a nursery. Its size is fixed, so releasing pins gains only the gaps that
// were too small to use, and now are large enough.
func (c *compactor) copyOut() (result compacted) {
	b := c.unit.blocks[0]
	_, wastedNow := b.fragments(allStay)
	usable, wasted := b.fragments(c.stays)
	result.footprint = b.Used - min(totalSize(wastedNow), b.Used) + totalSize(wasted)
	for _, gap := range usable {
		result.largestHole = max(result.largestHole, gap.Size)
	}
	if c.wantsClaims {
		c.claimants = b.pinned
		for _, gap := range wasted {
			c.claimHole(gap)
		}
	}
	return result
}

func (b *Block) fragments(stays Stays) (usable, wasted []compact.Span) {
	spans := make([]compact.Span, 0, len(b.pinned))
	for _, p := range b.pinned {
		if stays(p.index) {
			spans = append(spans, p.span)
		}
	}
	return compact.Fragments(b.span(), spans, uint64(b.space.MinGap))
}

func totalSize(spans []compact.Span) (bytes uint64) {
	for _, span := range spans {
		bytes += span.Size
	}
	return bytes
}
