package space

import (
	"slices"

	"github.com/heapsnap/heapsnap/snapshot"
)

// A Nursery is all the blocks whose survivors are copied out.
type Nursery struct {
	Bytes uint64
	// LargestGap is the most room between two pins.
	LargestGap uint64
	Estimated  bool
}

// Nursery sums up the copying spaces.
func (l *Layout) Nursery() (n Nursery) {
	for _, u := range l.units {
		if u.space.Policy == snapshot.Copies {
			n.Bytes += u.blocks[0].span().Size
			n.LargestGap = max(n.LargestGap, u.withPins.largestHole)
			n.Estimated = n.Estimated || u.space.Estimated
		}
	}
	return n
}

// HasNursery reports whether any block is in a copying space.
func (l *Layout) HasNursery() bool {
	return slices.ContainsFunc(l.units, func(u *unit) bool { return u.space.Policy == snapshot.Copies })
}
