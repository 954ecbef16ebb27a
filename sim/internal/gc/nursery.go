package gc

import (
	"slices"

	"github.com/heapsnap/heapsnap/internal/compact"
	"github.com/heapsnap/heapsnap/snapshot"
)

// Nursery is modelled on SGen, Mono's collector.
var Nursery = Model{
	ObjectHeader: 16, ArrayHeader: 32, MinObject: 16,
	PinKind:   snapshot.PinHandle,
	PinFrames: []string{"System.Runtime.InteropServices.GCHandle.GetTargetHandle", "System.Runtime.InteropServices.GCHandle.Alloc"},
	start:     startNursery, generations: 2,
}

const (
	sgenMinFragment  = 512
	sgenBlock        = 16 << 10
	sgenBlockHeader  = 304
	sgenLargeSection = 1 << 20
)

// Objects above the last slot size are large.
var sgenSlotSizes = [...]uint64{
	16, 24, 32, 40, 48, 56, 64, 80, 96, 128, 160, 200, 256, 328, 408, 512,
	664, 840, 1072, 1336, 1784, 2296, 2680, 4016, 5360, 8000,
}

type nursery struct {
	*Heap
	young, major, large, interned *space
	freeSlots                     [len(sgenSlotSizes)]freeList
}

func startNursery(h *Heap) collector {
	return &nursery{
		Heap:     h,
		young:    h.addCopyingSpace("nursery", sgenMinFragment),
		major:    h.addSpace(snapshot.Space{Name: "major", Policy: snapshot.SizeClasses, BlockHeader: sgenBlockHeader}, 1, sgenBlock),
		large:    h.addSpace(snapshot.Space{Name: "large"}, 1, sgenLargeSection),
		interned: h.addSpace(snapshot.Space{Name: "interned"}, 1, sgenBlock),
	}
}

func sizeClass(size uint64) int {
	class, _ := slices.BinarySearch(sgenSlotSizes[:], size)
	return class
}

func (c *nursery) home(request Request) *space {
	switch {
	case request.Size > sgenSlotSizes[len(sgenSlotSizes)-1]:
		return c.large
	case request.Flags&snapshot.Literal != 0:
		return c.interned
	case request.Immovable:
		return c.major
	}
	return c.young
}

func (c *nursery) allocate(s *space, size uint64) (place, bool) {
	switch s {
	case c.young:
		return s.free.take(size)
	case c.major:
		return c.overflow(size)
	}
	return c.findRoom(s, size)
}

func (c *nursery) overflow(size uint64) (place, bool) {
	class := sizeClass(size)
	free, slotSize := &c.freeSlots[class], sgenSlotSizes[class]
	if at, ok := free.take(slotSize); ok {
		return at, true
	}
	b := c.takeBlock(c.major, sgenBlock)
	if b == nil {
		return place{}, false
	}
	b.slotSize = slotSize
	c.offerGaps(b, free)
	return free.take(slotSize)
}

func (c *nursery) readyToPin(ID) bool { return true }

func (c *nursery) collectYoung() { c.collect(0, func() { c.scavenge(c.young, c.overflow) }) }

func (c *nursery) collectAll() {
	c.collectYoung()
	c.collect(1, func() {
		c.scavenge(c.young, nowhere)
		var byClass [len(sgenSlotSizes)][]*block
		for _, b := range c.major.blocks {
			c.sweep(b)
			class := sizeClass(b.slotSize)
			byClass[class] = append(byClass[class], b)
		}
		for class, blocks := range byClass {
			c.evacuate(blocks, sgenSlotSizes[class], &c.freeSlots[class])
		}
		c.freeEmptyBlocks(c.major)
		c.sweepSpace(c.large)
		c.sweepSpace(c.interned)
	})
}

// evacuate empties the sparse blocks of one size class into the others.
func (c *nursery) evacuate(blocks []*block, slotSize uint64, free *freeList) {
	occupancy := make([]compact.SlotBlock, len(blocks))
	for i, b := range blocks {
		occupancy[i] = compact.SlotBlock{Live: uint64(len(b.objects)), Pinned: b.hasPins}
	}
	sparse := compact.Evacuate(occupancy, (sgenBlock-sgenBlockHeader)/slotSize)
	free.reset()
	for i, b := range blocks {
		if _, leaves := slices.BinarySearch(sparse, i); !leaves {
			c.offerGaps(b, free)
		}
	}
	for _, i := range sparse {
		c.drain(blocks[i], func(id ID, o *Object) {
			to, _ := free.take(slotSize) // Evacuate keeps enough blocks for all
			c.move(id, o, to)
		})
	}
}
