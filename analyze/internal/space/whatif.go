package space

import "github.com/heapsnap/heapsnap/snapshot"

// A Prediction is the heap after a compaction with only some of the pins in place.
type Prediction struct {
	// Compacted is the footprint after a compaction with all the pins in place, and
	// Footprint after one without some.
	Compacted, Footprint uint64
	// Gain is the difference, but counts only memory that the heap holds today. It is negative
	// if the released objects fit none of the gaps, and so land above the rest.
	Gain           int64
	LargestHole    uint64
	BlocksReleased uint64
	// Blame is what each Immovable then traps.
	Blame []uint64
}

// Predict compacts the heap on paper. It costs in proportion to the pins and blocks.
func (l *Layout) Predict(stays Stays) Prediction {
	p := Prediction{Blame: make([]uint64, len(l.Blame))}
	add := func(withPins, after compacted, gain int64) {
		p.Compacted += withPins.footprint
		p.Gain += gain
		p.LargestHole = max(p.LargestHole, after.largestHole)
		p.BlocksReleased += after.emptied - min(withPins.emptied, after.emptied)
	}
	c := l.newBlamer(stays)
	for _, u := range l.units {
		after := c.compact(u)
		c.addBlame(p.Blame, after)
		if !u.blocks[0].ranked() {
			add(u.withPins, after, u.gain(after))
			p.Footprint += uint64(int64(u.withPins.footprint) - u.gain(after))
		}
	}
	for _, heap := range l.rankedHeaps() {
		after := heap.compact(stays)
		add(heap.withPins, after, heap.gain(after))
		p.Footprint += after.footprint
	}
	return p
}

// Recovered is Predict's gain, or 0 for a loss. It passes over what traps nothing.
func (l *Layout) Recovered(stays Stays) uint64 {
	var gain int64
	c := l.newCompactor(stays)
	for _, u := range l.units {
		if u.trapped() > 0 && !u.blocks[0].ranked() {
			gain += u.gain(c.compact(u))
		}
	}
	for _, heap := range l.rankedHeaps() {
		gain += heap.gain(heap.compact(stays))
	}
	return uint64(max(gain, 0))
}

// gain is how much less a unit traps after a compaction than it does now. Only a
// unit whose objects slide across blocks can really grow.
func (u *unit) gain(after compacted) int64 {
	if u.space.Policy == snapshot.SlidesAcrossBlocks {
		return shrinkage(u.withPins, after)
	}
	return int64(u.trapped() - min(u.trappedIn(after), u.trapped()))
}

func shrinkage(before, after compacted) int64 { return int64(before.footprint - after.footprint) }
