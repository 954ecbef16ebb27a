package space

import (
	"github.com/heapsnap/heapsnap/analyze/internal/graph"
	"github.com/heapsnap/heapsnap/analyze/internal/group"
	"github.com/heapsnap/heapsnap/analyze/internal/retain"
	"github.com/heapsnap/heapsnap/internal/compact"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A unit is a set of blocks whose compaction depends on nothing outside it: a
// space that slides across blocks, one size class, or else a single block.
type unit struct {
	graph  *graph.Graph
	forest *retain.Forest
	space  snapshot.Space
	blocks []*Block
	pieces []piece // if it slides

	withPins, withoutPins compacted
}

// A piece is a step of a sliding compaction: a block's start, a pinned object,
// or a run of survivors. Runs let a what-if cost far less than a pass over the heap.
type piece struct {
	enters     *Block
	pinned     *pinned
	first, end graph.Object
	size       uint64
}

// maxRun bounds the objects that are placed singly when a run meets a pin.
const maxRun = 256

// compacted is a unit after a compaction.
type compacted struct {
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

// Stays says whether the Immovable at an index stays pinned.
type Stays func(index int) bool

func allStay(int) bool { return true }

func (u *unit) trapped() uint64 { return u.trappedIn(u.withPins) }

func (u *unit) trappedIn(after compacted) uint64 {
	return after.footprint - min(u.withoutPins.footprint, after.footprint)
}

func (l *Layout) formUnits(immovable []Immovable) []*unit {
	type sharedUnit struct {
		space    snapshot.SpaceID
		slotSize uint32
	}
	var units []*unit
	shared := make(map[sharedUnit]*unit)
	for i := range l.Blocks {
		b := &l.Blocks[i]
		space := b.space
		key := sharedUnit{space: b.Space}
		if space.Policy == snapshot.SizeClasses {
			key.slotSize = b.SlotSize
		}
		u := shared[key]
		if u == nil {
			u = &unit{graph: l.graph, forest: l.forest, space: space}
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
	onlyRuntimeStays := func(index int) bool { return immovable[index].ByRuntime }
	for _, u := range units {
		u.withPins, u.withoutPins = u.compact(allStay), u.compact(onlyRuntimeStays)
	}
	return units
}

func (u *unit) slides() bool {
	return u.space.Policy == snapshot.SlidesAcrossBlocks || u.space.Policy == snapshot.SlidesWithinBlock
}

func (u *unit) addPieces(b *Block) {
	u.pieces = append(u.pieces, piece{enters: b})
	addRuns := func(first, end graph.Object) {
		for ; first < end; first += maxRun {
			run := piece{first: first, end: min(first+maxRun, end)}
			for o := run.first; o < run.end; o++ {
				if u.forest.Survives(o) {
					run.size += u.graph.Size(o)
				}
			}
			if run.size > 0 {
				u.pieces = append(u.pieces, run)
			}
		}
	}
	next := b.First
	for i := range b.pinned {
		p := &b.pinned[i]
		addRuns(next, p.Object)
		u.pieces = append(u.pieces, piece{pinned: p, size: u.graph.Size(p.Object)})
		next = p.Object + 1
	}
	addRuns(next, b.End)
}

// compact predicts the unit after a compacting collection, by its space's policy.
func (u *unit) compact(stays Stays) compacted {
	switch {
	case u.slides():
		return u.slide(stays)
	case u.space.Policy == snapshot.SizeClasses:
		return u.evacuate(stays)
	case u.space.Policy == snapshot.Copies:
		return u.copyOut(stays)
	}
	b := u.blocks[0]
	result := compacted{footprint: min(uint64(b.survivorsEnd-b.Address), b.Used), largestHole: b.LargestHole}
	if b.survivors == 0 {
		result = compacted{emptied: 1}
	}
	return result
}

func (u *unit) slide(stays Stays) compacted {
	slider := compact.Slider{AcrossBlocks: u.space.Policy == snapshot.SlidesAcrossBlocks, MinGap: uint64(u.space.MinGap)}
	for _, p := range u.pieces {
		switch {
		case p.enters != nil:
			slider.Enter(p.enters.span())
		case p.pinned != nil && stays(p.pinned.index):
			slider.Pin(compact.Span{Start: uint64(u.graph.Start(p.pinned.Object)), Size: p.size})
		case p.pinned != nil:
			slider.Place(p.size)
		default:
			u.placeRun(&slider, p)
		}
	}
	used, holes := slider.Finish()
	result := summarize(used, holes)
	for same := range group.Runs(holes, func(hole compact.Hole) int { return hole.Block }) {
		spans := make([]compact.Span, len(same))
		for i, hole := range same {
			spans[i] = hole.Span
		}
		result.claims = u.claimHoles(result.claims, spans, aboveRuntimePins(u.blocks[same[0].Block].pinned))
	}
	return result
}

// placeRun places a run whole if it fits below the next pin, or else object by object.
func (u *unit) placeRun(slider *compact.Slider, run piece) {
	fitted := slider.PlaceRun(run.size)
	for o := run.first; o < run.end && !fitted; o++ {
		if u.forest.Survives(o) {
			slider.Place(u.graph.Size(o))
		}
	}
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

// claimHoles gives each hole to the candidate that ends it. Both are in address order.
func (u *unit) claimHoles(claims []claim, holes []compact.Span, candidates []pinned) []claim {
	startOf := func(p *pinned) uint64 { return uint64(u.graph.Start(p.Object)) }
	for _, hole := range holes {
		for len(candidates) > 0 && startOf(&candidates[0]) < hole.End() {
			candidates = candidates[1:]
		}
		if len(candidates) > 0 && startOf(&candidates[0]) == hole.End() && !candidates[0].ByRuntime {
			claims = append(claims, claim{&candidates[0], hole.Size})
		}
	}
	return claims
}

func (u *unit) evacuate(stays Stays) (result compacted) {
	slotBlocks := make([]compact.SlotBlock, len(u.blocks))
	for i, b := range u.blocks {
		result.footprint += b.Used
		var staying []*pinned
		byRuntime := false
		for j := range b.pinned {
			if p := &b.pinned[j]; stays(p.index) {
				staying, byRuntime = append(staying, p), byRuntime || p.ByRuntime
			}
		}
		slotBlocks[i] = compact.SlotBlock{Live: b.survivors, Pinned: len(staying) > 0}
		if !byRuntime {
			for j, p := range staying {
				result.claims = append(result.claims, claim{p, group.Share(b.Free()+b.GarbageBytes, j, len(staying))})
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

// copyOut counts a copying block as its present extent, less the gaps that
// become large enough to use.
func (u *unit) copyOut(stays Stays) (result compacted) {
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

func (u *unit) fragments(stays Stays) (usable, wasted []compact.Span) {
	b := u.blocks[0]
	var spans []compact.Span
	for i := range b.pinned {
		if p := &b.pinned[i]; stays(p.index) {
			spans = append(spans, compact.Span{Start: uint64(u.graph.Start(p.Object)), Size: u.graph.Size(p.Object)})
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
