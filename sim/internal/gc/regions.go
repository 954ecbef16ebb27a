package gc

import (
	"cmp"
	"slices"

	"github.com/heapsnap/heapsnap/internal/compact"
	"github.com/heapsnap/heapsnap/snapshot"
)

// Regions is modelled on .NET.
var Regions = Model{
	ObjectHeader: 16, ArrayHeader: 24, MinObject: dotnetMinObject,
	PinKind:   snapshot.PinHandle,
	PinFrames: []string{"System.Runtime.InteropServices.GCHandle..ctor", "System.Runtime.InteropServices.GCHandle.Alloc"},
	start:     startRegions, generations: 3,
}

const (
	dotnetRegion        = 4 << 20
	dotnetMinObject     = 24
	dotnetLargeObject   = 85_000
	dotnetFrozenSegment = 64 << 10
	// A region that is kept for pins which fill less of it than this goes back
	// to generation 0, so that new objects fill its holes.
	dotnetDemotionPercent = 1
)

type regions struct {
	*Heap
	generations [3]*space
	large       *space
	allocated   uint64 // in generation 0, since it was last collected
	// grown is what generation 1 has gained since it was last collected, the
	// holes of the regions that it took over included.
	grown uint64
}

func startRegions(h *Heap) collector {
	c := &regions{Heap: h}
	region := cmp.Or(h.config.Block, dotnetRegion)
	for generation, name := range []string{"gen0", "gen1", "gen2"} {
		described := snapshot.Space{Name: name, Policy: snapshot.SlidesWithinBlock, MinGap: dotnetMinObject, Refilled: generation == 0}
		c.generations[generation] = h.addSpace(described, uint8(generation), region)
	}
	c.large = h.addSpace(snapshot.Space{Name: "large", MinGap: dotnetMinObject}, 2, region)
	h.pinnedHeap = h.addSpace(snapshot.Space{Name: "pinned", MinGap: dotnetMinObject}, 2, region)
	h.frozen = h.addSpace(snapshot.Space{Name: "frozen"}, 2, dotnetFrozenSegment)
	return c
}

func (c *regions) home(request Request) *space {
	switch {
	case request.Immovable:
		return c.pinnedHeap
	case request.Flags&snapshot.Literal != 0:
		return c.frozen
	case request.Size >= dotnetLargeObject:
		return c.large
	}
	return c.generations[0]
}

func (c *regions) allocate(s *space, size uint64) (place, bool) {
	if s.Young {
		if c.allocated >= c.config.Young {
			return place{}, false
		}
		c.allocated += size
	}
	return c.findRoom(s, size)
}

func (c *regions) overflow(size uint64) (place, bool) {
	if at, ok := c.generations[1].free.take(size); ok {
		return at, true
	}
	return c.generations[2].free.take(size)
}

func (c *regions) readyToPin(ID) bool { return true }

func (c *regions) collectYoung() {
	var condemned uint8
	if c.grown >= c.config.Young {
		condemned = 1
	}
	c.collect(condemned, c.compactGenerations)
}

func (c *regions) collectAll() {
	c.collect(2, func() {
		c.compactGenerations()
		c.sweepSpace(c.large)
		c.sweepSpace(c.pinnedHeap)
	})
}

// compactGenerations goes from old to young, so that no survivor enters a
// region that is still to be compacted.
func (c *regions) compactGenerations() {
	c.allocated = 0
	if c.condemned > 0 {
		c.grown = 0
	}
	var condemned []*block
	for _, s := range slices.Backward(c.generations[:c.condemned+1]) {
		condemned, s.blocks = append(condemned, s.blocks...), nil
		s.free.reset()
	}
	if c.condemned == c.oldest {
		c.slide(condemned)
	}
	for _, b := range condemned {
		next := c.generations[min(b.space.generation+1, c.oldest)]
		if c.condemned < c.oldest {
			c.evacuate(b, next)
		}
		if c.demotes(b) {
			next = c.generations[0]
		}
		c.dispose(b, next)
	}
}

func (c *regions) demotes(b *block) bool {
	if !b.hasPins {
		return false
	}
	var kept uint64
	for _, id := range b.objects {
		kept += uint64(c.Object(id).Size)
	}
	return kept*100 < b.Size*dotnetDemotionPercent || c.config.DemotePins && b.space.generation == 0
}

// slide compacts regions as .NET's planner does: in their order, and run by run.
func (c *regions) slide(order []*block) {
	slider := compact.Slider{AcrossBlocks: true, MinGap: dotnetMinObject}
	for _, b := range order {
		slider.Enter(b.Span)
		runs := c.runsOf(b)
		var run compact.Run
		var address uint64
		var target int
		c.drain(b, func(id ID, o *Object) {
			if uint64(o.Address) >= run.End() {
				run, runs = runs[0], runs[1:]
				address, target = slider.Settle(run)
			}
			c.move(id, o, place{order[target], address + uint64(o.Address) - run.Start})
		})
	}
}

func (c *regions) runsOf(b *block) (runs []compact.Run) {
	for _, id := range c.inOrder(b) {
		o := c.Object(id)
		if !c.marked(id) {
			continue
		}
		joined := len(runs) > 0 && runs[len(runs)-1].Extend(o.span(), o.is(pinned))
		if !joined {
			runs = append(runs, compact.Run{Span: o.span(), Pinned: o.is(pinned)})
		}
	}
	return runs
}

// evacuate is for a young collection. It leaves the pinned objects in place, and
// copies the other survivors to the next generation. If that has no room, they
// slide down within the region.
func (c *regions) evacuate(b *block, next *space) {
	slider := compact.Slider{MinGap: dotnetMinObject}
	slider.Enter(b.Span)
	c.drain(b, func(id ID, o *Object) {
		size := uint64(o.Size)
		if o.is(pinned) {
			slider.Pin(o.span())
			c.stay(id, o, b)
			return
		}
		if to, ok := c.findRoom(next, size); ok {
			c.gain(next, size)
			c.move(id, o, to)
			return
		}
		c.move(id, o, place{b, slider.Place(size)})
	})
}

// dispose frees a compacted region, or passes it on with its holes.
func (c *regions) dispose(b *block, next *space) {
	if len(b.objects) == 0 {
		c.emptied = append(c.emptied, b)
		return
	}
	if next != b.space {
		if b.space.generation == 0 {
			c.promoted += b.used
		}
		c.gain(next, b.used)
		b.space = next
		for _, id := range b.objects {
			c.Object(id).generation = next.generation
		}
		c.recorder.Happened(snapshot.Event{Kind: snapshot.EventBlockReassign, Address: snapshot.Address(b.Start), Space: next.ID})
	}
	next.blocks = append(next.blocks, b)
	c.offerGaps(b, &next.free)
}

func (c *regions) gain(s *space, size uint64) {
	if s.generation == 1 {
		c.grown += size
	}
}
