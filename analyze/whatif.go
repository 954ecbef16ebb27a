package analyze

import (
	"cmp"
	"slices"

	"github.com/heapsnap/heapsnap/analyze/internal/group"
	"github.com/heapsnap/heapsnap/analyze/internal/pins"
	"github.com/heapsnap/heapsnap/analyze/internal/selector"
)

// A WhatIf predicts the heap after some pins are released and the collector
// compacts, by each space's policy. The objects stay alive.
type WhatIf struct {
	Selectors []string `json:"selectors"`
	Released  Tally    `json:"released"`
	// GainBytes is how much smaller the heap becomes. It is negative if the heap
	// grows, because the collector packs the released objects worse than they lie.
	GainBytes int64 `json:"gain_bytes"`
	// RecoveredBytes is GainBytes, or 0 for a loss.
	RecoveredBytes uint64 `json:"recovered_bytes"`
	// CompactedBytes is the footprint after a compaction with all pins in place,
	// and FootprintBytes after one without the released pins.
	CompactedBytes   uint64 `json:"compacted_bytes"`
	FootprintBytes   uint64 `json:"footprint_bytes"`
	LargestHoleBytes uint64 `json:"largest_hole_bytes"`
	BlocksReleased   uint64 `json:"blocks_released"`
	// StillHeldBy is the pins that remain and take over the released pins' holes,
	// with what each would trap beyond what it does now.
	StillHeldBy []Heir `json:"still_held_by"`
}

// An Heir is a source whose pins hold holes once other pins are gone.
type Heir struct {
	Source
	Objects uint64   `json:"objects"`
	Kinds   []string `json:"kinds"`
	Bytes   uint64   `json:"bytes"`
}

func (h *Heap) whatIf(selectors []Selector, status *Status) *WhatIf {
	result, all := new(WhatIf), h.table().Pins
	isReleased := make([]bool, len(all))
	for _, where := range selectors {
		result.Selectors = append(result.Selectors, where.String())
		chosen, warned := where.choose(all, status)
		if len(chosen) == 0 && !warned {
			status.warn("%q matches no pin", where.String())
		}
		for _, p := range chosen {
			isReleased[p.Index] = true
		}
	}
	released := all.Where(func(p *pins.Pin) bool { return isReleased[p.Index] })
	after := h.layout().Predict(h.table().Without(released))
	result.Released, result.GainBytes, result.RecoveredBytes = h.tally(released), after.Gain, uint64(max(after.Gain, 0))
	result.CompactedBytes, result.FootprintBytes = after.Compacted, after.Footprint
	result.LargestHoleBytes, result.BlocksReleased = after.LargestHole, after.BlocksReleased
	result.StillHeldBy = h.heirsAmong(all.Where(func(p *pins.Pin) bool { return !isReleased[p.Index] }), func(same pins.List) uint64 {
		blame := after.Blame[same[0].On.Index]
		return blame - min(same.Trapped(), blame)
	})
	return result
}

// heirsAmong sums up by source what each object's pins inherit.
func (h *Heap) heirsAmong(remaining pins.List, inherits func(same pins.List) uint64) []Heir {
	inherited := make([]uint64, len(h.table().Pins)) // by the pin's index
	var inheriting pins.List
	for same := range remaining.ByObject() {
		bytes := inherits(same)
		for i, p := range same {
			if share := group.Share(bytes, i, len(same)); share > 0 {
				inherited[p.Index], inheriting = share, append(inheriting, p)
			}
		}
	}
	heirs := []Heir{}
	for _, part := range inheriting.BySource() {
		heir := Heir{Source: sourceOf(part[0]), Objects: part.Count(), Kinds: part.Distinct(selector.Kind)}
		for _, p := range part {
			heir.Bytes += inherited[p.Index]
		}
		heirs = append(heirs, heir)
	}
	slices.SortStableFunc(heirs, func(a, b Heir) int { return cmp.Compare(b.Bytes, a.Bytes) })
	return heirs
}
