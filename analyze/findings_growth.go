package analyze

import (
	"slices"

	"github.com/heapsnap/heapsnap/analyze/internal/pins"
	"github.com/heapsnap/heapsnap/snapshot"
)

// The thresholds of growing-pins. docs/findings.md explains them.
const (
	// minRises is in how many intervals pins must rise. One rise is a pool filling.
	minRises = 2
	// Growth matters from this many pins, if they are also a tenth of the first count.
	leastRise = 16
	// Growth is substantial from this many pins, and then matters whatever the count.
	substantialRise = 100
	// Objects of a pinned heap trap nothing, so there only their size matters.
	leastHeapRise = 256 << 10
)

// A growth is the number of some pins in each snapshot.
type growth struct {
	pins.Series
	pinnedHeap bool
	meanSize   uint64
}

// growthOf is empty for pins that cannot be a growing leak. A framework's pool grows
// with the load, and is a large-pool if it grows far.
func (f finder) growthOf(list pins.List) growth {
	if len(f.history) <= minRises || len(list) < leastRise || list[0].On.OfPool() && list[0].Kind == snapshot.PinHeap {
		return growth{}
	}
	return growth{f.pinHistory().SeriesOf(list), list[0].Kind == snapshot.PinHeap, list.Bytes() / uint64(len(list))}
}

// rise is how many more pins there are in the last snapshot than in the first.
func (g growth) rise() uint64 {
	last := g.Held[len(g.Held)-1]
	return last - min(g.Held[0], last)
}

// rises is in how many intervals the count rose.
func (g growth) rises() (n int) {
	for i := 1; i < len(g.Held); i++ {
		if g.Held[i] > g.Held[i-1] {
			n++
		}
	}
	return n
}

// matters reports whether the pins rise again and again, by enough, and still do.
func (g growth) matters() bool {
	if g.rises() < minRises {
		return false
	}
	rise := g.rise()
	enough := rise >= leastRise && rise >= min(g.Held[0]/10, substantialRise) && (!g.pinnedHeap || rise*g.meanSize >= leastHeapRise)
	// A busy, level count wavers by about what it releases between two snapshots.
	aboveNoise := rise > slices.Max(g.Released)
	return enough && aboveNoise && g.goesOn()
}

// goesOn reports whether the pins still rise in the last third of the snapshots, at a
// quarter of their overall pace or more.
func (g growth) goesOn() bool {
	last := len(g.Held) - 1
	window := (last + 2) / 3
	if g.Held[last] <= g.Held[last-window] {
		return false
	}
	recent := g.Held[last] - g.Held[last-window]
	return 4*recent*uint64(last) >= g.rise()*uint64(window)
}

// steadyAndSubstantial reports whether the pins rose in three intervals of four, and by much.
func (g growth) steadyAndSubstantial() bool {
	substantial := g.rise()*g.meanSize >= seriousBytes || !g.pinnedHeap && g.rise() >= substantialRise
	return substantial && 4*g.rises() >= 3*(len(g.Held)-1)
}

// turnsOver reports whether most of some pins are released between two snapshots, and their
// number stays within a quarter of its highest, as in a bounded cache. The first snapshot does
// not count: its pins may have no stack, and then cannot be put down to their source.
func (f finder) turnsOver(list pins.List) bool {
	if len(f.history) <= minRises {
		return false
	}
	s := f.pinHistory().SeriesOf(list)
	held, released := s.Held[1:], s.Released[1:]
	for i := 1; i < len(held); i++ {
		if 2*released[i] <= held[i-1] {
			return false
		}
	}
	return 4*slices.Min(held) >= 3*slices.Max(held)
}

// addGrowth gives a finding its series, where that tells something.
func (f finder) addGrowth(found *Finding) {
	switch found.Kind {
	case GrowingPins, PinnedLiteral:
		g := f.growthOf(found.list)
		if found.Kind == PinnedLiteral && !g.matters() {
			return
		}
		if !g.matters() {
			// One of several sources grows. The pins that are still there show it.
			g.Series = f.pinHistory().Survivors(found.list)
		}
		found.Growth = g.Held
		found.add(GrowingPins, SeverityWarning)
		if g.steadyAndSubstantial() || found.Nursery != nil && found.Nursery.serious() {
			found.raise(SeverityError)
		}
	case FinalizerPins, LargePool:
		if len(f.history) > 1 {
			found.Growth = f.pinHistory().SeriesOf(found.list).Held
		}
	}
}
