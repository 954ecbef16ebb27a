package space

import (
	"github.com/heapsnap/heapsnap/analyze/internal/graph"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A unit is a set of blocks whose compaction depends on nothing outside it: a
// space that slides across blocks, one size class, or else a single block.
type unit struct {
	space  *snapshot.Space
	blocks []*Block
	runs   []run // if it slides

	withPins, withoutPins compacted
	claims                int // how many there are with all the pins in place
}

// A run is some neighbouring objects of one block, of which none is pinned. Runs let a
// what-if cost far less than a pass over the heap.
type run struct {
	first, end graph.Object
	size       uint64 // of the survivors
}

// maxRun bounds the objects that are placed singly when a run meets a pin.
const maxRun = 256

func (u *unit) trapped() uint64 { return u.trappedIn(u.withPins) }

func (u *unit) trappedIn(after compacted) uint64 {
	return after.footprint - min(u.withoutPins.footprint, after.footprint)
}

func (u *unit) slides() bool {
	return u.space.Policy == snapshot.SlidesAcrossBlocks || u.space.Policy == snapshot.SlidesWithinBlock
}

// work is about how many steps a compaction of the unit takes.
func (u *unit) work() int {
	steps := len(u.blocks) + u.claims
	if u.slides() {
		steps += len(u.blocks) + len(u.runs)
		for _, b := range u.blocks {
			steps += len(b.pinned)
		}
	}
	return steps
}

func (l *Layout) formUnits() []*unit {
	type sharedUnit struct {
		space    snapshot.SpaceID
		slotSize uint32
	}
	var units []*unit
	shared := make(map[sharedUnit]*unit)
	for i := range l.Blocks {
		b := &l.Blocks[i]
		policy, key := b.space.Policy, sharedUnit{space: b.Space}
		if policy == snapshot.SizeClasses {
			key.slotSize = b.SlotSize
		}
		u := shared[key]
		if u == nil {
			u = &unit{space: b.space}
			units = append(units, u)
			if policy == snapshot.SlidesAcrossBlocks || policy == snapshot.SizeClasses {
				shared[key] = u
			}
		}
		u.blocks = append(u.blocks, b)
		switch {
		case policy == snapshot.SlidesWithinBlock && len(b.pinned) == 0:
			// Nothing can split the survivors, so they need no second look.
			u.runs = []run{{b.First, b.End, b.objectBytes - b.GarbageBytes}}
		case u.slides():
			next := b.First
			for _, p := range b.pinned {
				u.runs, next = l.appendRuns(u.runs, next, p.Object), p.Object+1
			}
			u.runs = l.appendRuns(u.runs, next, b.End)
		}
	}
	return units
}

// appendRuns cuts some objects into runs, and leaves out those with nothing to place.
func (l *Layout) appendRuns(runs []run, first, end graph.Object) []run {
	for first < end {
		r := run{first: first, end: first + min(maxRun, end-first)}
		for ; first < r.end; first++ {
			if l.forest.Survives(first) {
				r.size += l.graph.Size(first)
			}
		}
		if r.size > 0 {
			runs = append(runs, r)
		}
	}
	return runs
}
