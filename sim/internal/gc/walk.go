package gc

import (
	"iter"
	"slices"

	"github.com/heapsnap/heapsnap/snapshot"
)

// Blocks yields each block with its objects, both in address order.
func (h *Heap) Blocks() iter.Seq2[snapshot.Block, []ID] {
	return func(yield func(snapshot.Block, []ID) bool) {
		var all []*block
		for _, s := range h.spaces {
			all = append(all, s.blocks...)
		}
		slices.SortFunc(all, byAddress)
		ranks := h.ranks()
		for _, b := range all {
			described := snapshot.Block{
				Address: snapshot.Address(b.Start), Reserved: b.Size, Used: b.extent(),
				Space: b.space.ID, SlotSize: uint32(b.slotSize),
			}
			described.Rank = ranks[b]
			if described.Rank > 0 {
				described.Heap = 1
			}
			if !yield(described, h.inOrder(b)) {
				return
			}
		}
	}
}

// ranks numbers the regions in the order of a full collection: from old to young.
func (h *Heap) ranks() map[*block]uint32 {
	ranks := make(map[*block]uint32)
	for _, s := range slices.Backward(h.spaces) {
		for _, b := range s.blocks {
			if s.Policy == snapshot.SlidesWithinBlock {
				ranks[b] = uint32(len(ranks) + 1)
			}
		}
	}
	return ranks
}

func (b *block) extent() uint64 {
	if b.slotSize > 0 {
		return b.Size
	}
	return b.used
}

// Footprint is the sum of the blocks' used extents.
func (h *Heap) Footprint() (bytes uint64) {
	for _, s := range h.spaces {
		for _, b := range s.blocks {
			bytes += b.extent()
		}
	}
	return bytes
}

// RememberedSet yields the old objects that may point at young ones.
func (h *Heap) RememberedSet() iter.Seq[ID] {
	return func(yield func(ID) bool) {
		for _, id := range h.remembered {
			if !h.Young(id) && !yield(id) {
				return
			}
		}
	}
}

// Room is the distance from an object to the next one in its block or, for the
// last, to the block's end.
func (h *Heap) Room(id ID) uint64 {
	o := h.Object(id)
	b := h.blockOf(o)
	objects := h.inOrder(b)
	if next := slices.Index(objects, id) + 1; next < len(objects) {
		return uint64(h.Object(objects[next]).Address - o.Address)
	}
	return b.End() - uint64(o.Address)
}
