package analyze

import (
	"cmp"
	"slices"
)

// A WhatIf predicts the heap after some pins are released and the collector
// compacts, by each space's policy. The objects stay alive.
type WhatIf struct {
	Selectors []string `json:"selectors"`
	Released  Tally    `json:"released"`
	// RecoveredBytes is the part of the trapped bytes that goes.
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

// staysUnless keeps an object pinned while any of its pins is not released.
func staysUnless(released func(*pin) bool) pinRule {
	return func(p *pinned) bool {
		return p.byRuntime || slices.ContainsFunc(p.pins, func(p *pin) bool { return !released(p) })
	}
}

// recovered is how much less a unit traps in an outcome than it does now.
func (u *unit) recovered(o outcome) uint64 { return u.trapped() - min(u.trappedIn(o), u.trapped()) }

func (h *Heap) recoveredWithout(pins []*pin) (bytes uint64) {
	released := make([]int, len(h.pinTable().immovable))
	for _, p := range pins {
		released[p.on.index]++
	}
	for _, u := range h.layout().units {
		if u.trapped() > 0 {
			bytes += u.recovered(u.compact(func(p *pinned) bool { return p.byRuntime || released[p.index] < len(p.pins) }))
		}
	}
	return bytes
}

func (h *Heap) whatIf(selectors []Selector, status *Status) *WhatIf {
	result := new(WhatIf)
	released := make(map[*pin]bool)
	for _, selector := range selectors {
		result.Selectors = append(result.Selectors, selector.String())
		chosen := h.selected(selector, status)
		if _, explained := h.unrecordedKey(selector); len(chosen) == 0 && !explained {
			status.warn("%q matches no pin", selector.String())
		}
		for _, p := range chosen {
			released[p] = true
		}
	}
	isReleased := func(p *pin) bool { return released[p] }
	result.Released = h.tally(filter(h.diagnosed(), isReleased))

	blameAfter := make([]uint64, len(h.pinTable().immovable))
	for _, u := range h.layout().units {
		after := u.compact(staysUnless(isReleased))
		result.CompactedBytes += u.withPins.footprint
		result.RecoveredBytes += u.recovered(after)
		result.LargestHoleBytes = max(result.LargestHoleBytes, after.largestHole)
		result.BlocksReleased += after.emptied - min(u.withPins.emptied, after.emptied)
		u.blame(after, func(p *pinned, bytes uint64) { blameAfter[p.index] += bytes })
	}
	result.FootprintBytes = result.CompactedBytes - result.RecoveredBytes
	result.StillHeldBy = h.heirs(filter(h.diagnosed(), func(p *pin) bool { return !released[p] }), func(same []*pin) uint64 {
		after := blameAfter[same[0].on.index]
		return after - min(trappedBy(same), after)
	})
	return result
}

// heirs sums up by source what each object's pins inherit.
func (h *Heap) heirs(remaining []*pin, inherits func(same []*pin) uint64) []Heir {
	inherited := make(map[*pin]uint64)
	for same := range byObject(remaining) {
		if bytes := inherits(same); bytes > 0 {
			shareEvenly(bytes, len(same), func(i int, bytes uint64) { inherited[same[i]] = bytes })
		}
	}
	heirs := []Heir{}
	sources, parts := partition(filter(remaining, func(p *pin) bool { return inherited[p] > 0 }), h.sourceOf)
	for i, part := range parts {
		heir := Heir{Source: sources[i], Objects: h.tally(part).Objects, Kinds: h.distinct(part, KeyKind)}
		for _, p := range part {
			heir.Bytes += inherited[p]
		}
		heirs = append(heirs, heir)
	}
	slices.SortStableFunc(heirs, func(a, b Heir) int { return cmp.Compare(b.Bytes, a.Bytes) })
	return heirs
}
