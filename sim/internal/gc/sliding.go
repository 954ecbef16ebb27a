package gc

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/heapsnap/heapsnap/internal/compact"
	"github.com/heapsnap/heapsnap/snapshot"
)

// Sliding is modelled on Spur.
var Sliding = Model{
	ObjectHeader: 8, ArrayHeader: 8, MinObject: spurMinChunk,
	PinKind:   snapshot.PinFlag,
	PinFrames: []string{"Object>>setPinnedInMemory:", "Object>>pinInMemory"},
	start:     startSliding, generations: 2,
}

const (
	spurSegment  = 16 << 20
	spurMinChunk = 16
	// An object of 65,536 slots or more is born old.
	spurBornOld = 512 << 10
	// An old object above this size is not copied to be pinned.
	spurPinInPlace = 1 << 20
)

type sliding struct {
	*Heap
	young, old *space
	segment    uint64
}

func startSliding(h *Heap) collector {
	c := &sliding{Heap: h, segment: cmp.Or(h.config.Block, spurSegment)}
	c.young = h.addCopyingSpace("young", spurMinChunk)
	c.old = h.addSpace(snapshot.Space{Name: "old", Policy: snapshot.SlidesAcrossBlocks, MinGap: spurMinChunk}, 1, c.segment)
	return c
}

func (c *sliding) home(request Request) *space {
	if request.Immovable || request.Size >= min(spurBornOld, c.config.Young/2) {
		return c.old
	}
	return c.young
}

func (c *sliding) allocate(s *space, size uint64) (place, bool) {
	if s == c.young {
		return s.free.take(size)
	}
	return c.overflow(size)
}

// overflow grows the old space by the request, rounded up to a power of two.
func (c *sliding) overflow(size uint64) (place, bool) {
	c.old.blockSize = max(c.segment, 1<<bits.Len64(size+spurMinChunk-1))
	return c.findRoom(c.old, size)
}

func (c *sliding) collectYoung() { c.collect(0, func() { c.scavenge(c.young, c.overflow) }) }

func (c *sliding) collectAll() {
	c.collectYoung()
	c.collect(1, func() {
		c.scavenge(c.young, nowhere)
		c.slide()
		c.tidy(c.old)
	})
}

func (c *sliding) slide() {
	segments := c.old.blocks
	slices.SortFunc(segments, byAddress)
	slider := compact.Slider{AcrossBlocks: true, MinGap: spurMinChunk}
	filling := 0
	for _, b := range segments {
		slider.Enter(b.Span)
		c.drain(b, func(id ID, o *Object) {
			if o.is(pinned) {
				slider.Pin(o.span())
				c.stay(id, o, b)
				return
			}
			address := slider.Place(uint64(o.Size))
			for address >= segments[filling].End() {
				filling++
			}
			c.move(id, o, place{segments[filling], address})
		})
	}
}

// readyToPin keeps pins together: it copies the object to a segment that has
// some, unless it is old and that would gain nothing.
func (c *sliding) readyToPin(id ID) bool {
	o := c.Object(id)
	size, from := uint64(o.Size), c.blockOf(o)
	hasPins := func(b *block) bool { return b.hasPins }
	isOld := from.space == c.old
	if isOld && (size > spurPinInPlace || from.hasPins || !slices.ContainsFunc(c.old.blocks, hasPins)) {
		from.hasPins = true
		return true
	}
	to, ok := c.old.free.takeIn(hasPins, size)
	if !ok {
		to, ok = c.overflow(size)
	}
	if !ok {
		from.hasPins = isOld
		return isOld
	}
	c.copyOut(id, from, to)
	to.block.hasPins = true
	return true
}

// copyOut moves an object between collections. Its old room is of no use until
// the next one, as if a forwarder lay there.
func (c *sliding) copyOut(id ID, from *block, to place) {
	for i, other := range slices.Backward(from.objects) {
		if other == id {
			from.objects = slices.Delete(from.objects, i, i+1)
			break
		}
	}
	c.move(id, c.Object(id), to)
	c.flushRun()
	for slot, target := range c.Slots(id) {
		c.Store(id, slot, target)
	}
	c.Compacted = false
}
