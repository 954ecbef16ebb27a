package gc

import (
	"cmp"
	"slices"

	"github.com/heapsnap/heapsnap/internal/compact"
	"github.com/heapsnap/heapsnap/snapshot"
)

const (
	alignment = 8
	pageSize  = 4 << 10
	// Blocks start at multiples of this, which is the size of the smallest.
	blockAlignment = 16 << 10
	firstAddress   = 0x10_0000_0000
)

type space struct {
	snapshot.Space
	generation uint8
	blockSize  uint64
	blocks     []*block
	free       freeList
}

type block struct {
	compact.Span
	space    *space
	objects  []ID
	unsorted bool
	used     uint64
	slotSize uint64
	hasPins  bool
}

// A place is where an object goes.
type place struct {
	block   *block
	address uint64
}

func roundUp(n, unit uint64) uint64 { return (n + unit - 1) / unit * unit }

func (h *Heap) addSpace(described snapshot.Space, generation uint8, blockSize uint64) *space {
	described.ID, described.Alignment = snapshot.SpaceID(len(h.spaces)+1), alignment
	described.Young = generation < h.oldest
	s := &space{Space: described, generation: generation, blockSize: blockSize}
	if s.Policy == snapshot.Copies {
		s.free.dropBelow = uint64(s.MinGap)
	} else {
		s.free.minRest = uint64(s.MinGap)
	}
	h.spaces = append(h.spaces, s)
	h.recorder.Space(described)
	return s
}

// takeBlock adds a block to a space, or returns nil at the heap's limit.
func (h *Heap) takeBlock(s *space, size uint64) *block {
	if size > h.config.Limit-h.reserved {
		return nil
	}
	b := &block{Span: compact.Span{Start: h.nextAddress, Size: size}, space: s}
	if free := h.freeAddresses[size]; len(free) > 0 {
		b.Start, h.freeAddresses[size] = free[len(free)-1], free[:len(free)-1]
	} else {
		h.nextAddress += roundUp(size, blockAlignment)
	}
	h.reserved += size
	s.blocks = append(s.blocks, b)
	h.recorder.BlockAllocated(snapshot.Address(b.Start), size, s.ID)
	return b
}

// freeBlock gives back a block that its space no longer lists.
func (h *Heap) freeBlock(b *block) {
	h.reserved -= b.Size
	h.freeAddresses[b.Size] = append(h.freeAddresses[b.Size], b.Start)
	h.recorder.BlockFreed(snapshot.Address(b.Start), b.Size, b.space.ID)
}

// findRoom finds room in a space, and grows the space if it has none. The last
// block under the limit may be smaller than the others.
func (h *Heap) findRoom(s *space, size uint64) (place, bool) {
	if at, ok := s.free.take(size); ok {
		return at, true
	}
	needed := roundUp(size+uint64(s.MinGap), pageSize)
	left := (h.config.Limit - h.reserved) / pageSize * pageSize
	b := h.takeBlock(s, max(needed, min(roundUp(needed, s.blockSize), left)))
	if b == nil {
		return place{}, false
	}
	s.free.add(b, b.Span)
	return s.free.take(size)
}

// settle makes an object part of a block.
func (h *Heap) settle(id ID, o *Object, at place) {
	b := at.block
	o.Address, o.generation = snapshot.Address(at.address), b.space.generation
	b.unsorted = b.unsorted || at.address < b.Start+b.used
	b.used = max(b.used, at.address+uint64(o.Size)-b.Start)
	b.objects = append(b.objects, id)
}

// inOrder returns a block's objects by address.
func (h *Heap) inOrder(b *block) []ID {
	if !b.unsorted {
		return b.objects
	}
	// Sorting plain numbers is several times faster than looking rows up. No
	// block is so large that a position in it needs more than half of one.
	keys := make([]uint64, len(b.objects))
	for i, id := range b.objects {
		keys[i] = (uint64(h.Object(id).Address)-b.Start)/alignment<<32 | uint64(id)
	}
	slices.Sort(keys)
	for i, key := range keys {
		b.objects[i] = ID(key)
	}
	b.unsorted = false
	return b.objects
}

// offerGaps adds the room between a block's objects to a free list.
func (h *Heap) offerGaps(b *block, to *freeList) {
	cursor, end := b.Start+uint64(b.space.BlockHeader), b.End()
	if b.slotSize > 0 {
		end -= (end - cursor) % b.slotSize
	}
	for _, id := range h.inOrder(b) {
		object := h.Object(id).span()
		to.add(b, compact.Span{Start: cursor, Size: object.Start - cursor})
		cursor = object.Start + max(object.Size, b.slotSize)
	}
	to.add(b, compact.Span{Start: cursor, Size: end - cursor})
}

// tidy frees a space's empty blocks, and lists the gaps of the others anew.
func (h *Heap) tidy(s *space) {
	s.free.reset()
	h.freeEmptyBlocks(s)
	for _, b := range s.blocks {
		h.offerGaps(b, &s.free)
	}
}

func (h *Heap) freeEmptyBlocks(s *space) {
	s.blocks = slices.DeleteFunc(s.blocks, func(b *block) bool {
		if len(b.objects) == 0 {
			h.emptied = append(h.emptied, b)
		}
		return len(b.objects) == 0
	})
}

func (h *Heap) blockOf(o *Object) *block {
	for _, s := range h.spaces {
		for _, b := range s.blocks {
			if uint64(o.Address)-b.Start < b.Size {
				return b
			}
		}
	}
	return nil
}

func (o *Object) span() compact.Span {
	return compact.Span{Start: uint64(o.Address), Size: uint64(o.Size)}
}

func byAddress(a, b *block) int { return cmp.Compare(a.Start, b.Start) }
