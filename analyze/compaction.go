package analyze

import (
	"github.com/heapsnap/heapsnap/internal/compact"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A unit is a set of blocks whose compaction depends on nothing outside it: a
// space that slides across blocks, one size class, or else a single block.
type unit struct {
	heap   *Heap
	space  snapshot.Space
	blocks []*block
	pieces []piece // if it slides

	withPins, withoutPins outcome
}

// A piece is a step of a sliding compaction: a block's start, a pinned object,
// or a run of survivors. Runs let a what-if cost far less than a pass over the heap.
type piece struct {
	enters     *block
	pinned     *pinned
	first, end object
	size       uint64
}

// maxRun bounds the objects that are placed singly when a run meets a pin.
const maxRun = 256

// An outcome is a unit after a compaction.
type outcome struct {
	footprint   uint64
	emptied     uint64 // blocks
	largestHole uint64
	claims      []claim
}

// A claim is the free space that a pinned object is answerable for.
type claim struct {
	by    *pinned
	bytes uint64
}

// A pinRule says which objects stay pinned.
type pinRule func(*pinned) bool

func allStay(*pinned) bool            { return true }
func onlyRuntimeStays(p *pinned) bool { return p.byRuntime }

func (u *unit) trapped() uint64 { return u.trappedIn(u.withPins) }

func (u *unit) trappedIn(o outcome) uint64 {
	return o.footprint - min(u.withoutPins.footprint, o.footprint)
}

func (h *Heap) formUnits(blocks []block) []*unit {
	type sharedUnit struct {
		space    snapshot.SpaceID
		slotSize uint32
	}
	var units []*unit
	shared := make(map[sharedUnit]*unit)
	for i := range blocks {
		b := &blocks[i]
		space := h.names.spaces[b.Space]
		key := sharedUnit{space: b.Space}
		if space.Policy == snapshot.SizeClasses {
			key.slotSize = b.SlotSize
		}
		u := shared[key]
		if u == nil {
			u = &unit{heap: h, space: space}
			units = append(units, u)
			if space.Policy == snapshot.SlidesAcrossBlocks || space.Policy == snapshot.SizeClasses {
				shared[key] = u
			}
		}
		u.blocks = append(u.blocks, b)
		if u.slides() {
			u.addPieces(b)
		}
	}
	for _, u := range units {
		u.withPins, u.withoutPins = u.compact(allStay), u.compact(onlyRuntimeStays)
	}
	return units
}

func (u *unit) slides() bool {
	return u.space.Policy == snapshot.SlidesAcrossBlocks || u.space.Policy == snapshot.SlidesWithinBlock
}

func (u *unit) addPieces(b *block) {
	h, tree := u.heap, u.heap.tree()
	u.pieces = append(u.pieces, piece{enters: b})
	addRuns := func(first, end object) {
		for ; first < end; first += maxRun {
			run := piece{first: first, end: min(first+maxRun, end)}
			for o := run.first; o < run.end; o++ {
				if tree.live(o) || h.is(o, snapshot.Hidden) {
					run.size += h.size(o)
				}
			}
			if run.size > 0 {
				u.pieces = append(u.pieces, run)
			}
		}
	}
	next := b.first
	for i := range b.pinned {
		p := &b.pinned[i]
		addRuns(next, p.object)
		u.pieces = append(u.pieces, piece{pinned: p, size: h.size(p.object)})
		next = p.object + 1
	}
	addRuns(next, b.end)
}

// compact predicts the unit after a compacting collection, by its space's policy.
func (u *unit) compact(stays pinRule) outcome {
	switch {
	case u.slides():
		return u.slide(stays)
	case u.space.Policy == snapshot.SizeClasses:
		return u.evacuate(stays)
	case u.space.Policy == snapshot.Copies:
		return u.copyOut(stays)
	}
	b := u.blocks[0]
	result := outcome{footprint: min(uint64(b.survivorsEnd-b.Address), b.Used), largestHole: b.largestHole}
	if b.survivors == 0 {
		result = outcome{emptied: 1}
	}
	return result
}

func (u *unit) slide(stays pinRule) (result outcome) {
	h := u.heap
	slider := compact.Slider{AcrossBlocks: u.space.Policy == snapshot.SlidesAcrossBlocks, MinGap: uint64(u.space.MinGap)}
	for _, p := range u.pieces {
		switch {
		case p.enters != nil:
			slider.Enter(p.enters.span())
		case p.pinned != nil && stays(p.pinned):
			slider.Pin(compact.Span{Start: uint64(h.addresses[p.pinned.object]), Size: p.size})
		case p.pinned != nil:
			slider.Place(p.size)
		case !slider.PlaceRun(p.size):
			for o := p.first; o < p.end; o++ {
				if h.survives(o) {
					slider.Place(h.size(o))
				}
			}
		}
	}
	used, holes := slider.Finish()
	for _, extent := range used {
		if result.footprint += extent; extent == 0 {
			result.emptied++
		}
	}
	for same := range runsOf(holes, func(hole compact.Hole) int { return hole.Block }) {
		spans := make([]compact.Span, len(same))
		for i, hole := range same {
			spans[i] = hole.Span
			result.largestHole = max(result.largestHole, hole.Size)
		}
		result.claims = u.claimHoles(result.claims, spans, aboveRuntimePins(u.blocks[same[0].Block].pinned))
	}
	return result
}

// aboveRuntimePins leaves out the pins whose holes would stay without them,
// because a pin of the runtime's holds the block open further up.
func aboveRuntimePins(inBlock []pinned) []pinned {
	for i := len(inBlock) - 1; i >= 0; i-- {
		if inBlock[i].byRuntime {
			return inBlock[i+1:]
		}
	}
	return inBlock
}

// claimHoles gives each hole to the candidate that ends it. Both are in address order.
func (u *unit) claimHoles(claims []claim, holes []compact.Span, candidates []pinned) []claim {
	startOf := func(p *pinned) uint64 { return uint64(u.heap.addresses[p.object]) }
	for _, hole := range holes {
		for len(candidates) > 0 && startOf(&candidates[0]) < hole.End() {
			candidates = candidates[1:]
		}
		if len(candidates) > 0 && startOf(&candidates[0]) == hole.End() && !candidates[0].byRuntime {
			claims = append(claims, claim{&candidates[0], hole.Size})
		}
	}
	return claims
}

func (u *unit) evacuate(stays pinRule) (result outcome) {
	slotBlocks := make([]compact.SlotBlock, len(u.blocks))
	for i, b := range u.blocks {
		result.footprint += b.Used
		var holders []*pinned
		byRuntime := false
		for j := range b.pinned {
			if p := &b.pinned[j]; stays(p) {
				holders, byRuntime = append(holders, p), byRuntime || p.byRuntime
			}
		}
		slotBlocks[i] = compact.SlotBlock{Live: b.survivors, Pinned: len(holders) > 0}
		if !byRuntime {
			shareEvenly(b.free()+b.garbageBytes, len(holders), func(j int, bytes uint64) {
				result.claims = append(result.claims, claim{holders[j], bytes})
			})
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

// copyOut counts a copying block as its present extent, less the gaps that
// become large enough to use.
func (u *unit) copyOut(stays pinRule) (result outcome) {
	b := u.blocks[0]
	_, wastedNow := u.fragments(allStay)
	usable, wasted := u.fragments(stays)
	result.footprint = b.Used - min(totalSize(wastedNow), b.Used) + totalSize(wasted)
	for _, gap := range usable {
		result.largestHole = max(result.largestHole, gap.Size)
	}
	result.claims = u.claimHoles(nil, wasted, b.pinned)
	return result
}

func (u *unit) fragments(stays pinRule) (usable, wasted []compact.Span) {
	b := u.blocks[0]
	var spans []compact.Span
	for i := range b.pinned {
		if p := &b.pinned[i]; stays(p) {
			spans = append(spans, compact.Span{Start: uint64(u.heap.addresses[p.object]), Size: u.heap.size(p.object)})
		}
	}
	return compact.Fragments(b.span(), spans, uint64(u.space.MinGap))
}

func totalSize(spans []compact.Span) (bytes uint64) {
	for _, span := range spans {
		bytes += span.Size
	}
	return bytes
}
