package analyze

import (
	"github.com/heapsnap/heapsnap/analyze/internal/space"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A Region is a stretch of a block, for drawing. Its five sizes add up to its length.
type Region struct {
	Offset       uint64 `json:"offset"`
	LiveBytes    uint64 `json:"live_bytes"` // the runtime's pinned objects too
	PinnedBytes  uint64 `json:"pinned_bytes"`
	TrappedBytes uint64 `json:"trapped_bytes"`
	GarbageBytes uint64 `json:"garbage_bytes"`
	FreeBytes    uint64 `json:"free_bytes"`
	// Pin is the pinned object that holds the region open, or else one that lies
	// in it: the costliest, if there are several.
	Pin *PinnedObject `json:"pin"`
}

// Size returns the region's length.
func (r *Region) Size() uint64 {
	return r.LiveBytes + r.PinnedBytes + r.TrappedBytes + r.GarbageBytes + r.FreeBytes
}

// MapBlock divides the used extent of the block at an address into regions.
// Anything smaller than the extent divided by detail shares its region with its
// neighbours, so there are at most about twice that many.
//
// A pin's blame is drawn on the unused bytes nearest below it, or anywhere in its
// size-class block. It costs a pass over the block's objects.
func (h *Heap) MapBlock(address snapshot.Address, detail int) (regions []Region) {
	if !h.hasLayout {
		return nil
	}
	block := h.layout().BlockAt(address)
	if block == nil {
		return nil
	}
	return h.regions(block, detail, false)
}

func (h *Heap) regions(block *space.Block, detail int, pinsApart bool) (regions []Region) {
	for _, r := range h.layout().Regions(block, detail, pinsApart) {
		region := Region{Offset: r.Offset, LiveBytes: r.Live, PinnedBytes: r.Pinned, TrappedBytes: r.Trapped, GarbageBytes: r.Garbage, FreeBytes: r.Free}
		if r.Pin != space.NoPin {
			region.Pin = new(h.describe(h.table().PinsOn(r.Pin)))
		}
		regions = append(regions, region)
	}
	return regions
}
