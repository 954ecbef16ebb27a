package pins

import (
	"cmp"
	"slices"

	"github.com/heapsnap/heapsnap/analyze/internal/group"
	"github.com/heapsnap/heapsnap/analyze/internal/retain"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A recording that begins late has stacks only for the pins made since. The older pins
// of a leak would then seem to be a second one. So a pin without a site is taken to be
// like those of a site if they pin the same type, and are held in the same way. Pins
// that nothing holds must also be of like size.

// A rival site may have made one in this many of the pins that look alike.
const rivalShare = 10

// A look is a type, and how objects of it are held.
type look struct {
	typ     snapshot.TypeID
	keepers [namedKeepers]keeper
}

// A maker is the pins of one look that one source made.
type maker struct {
	source *Source
	span
	// ofSize counts them by their size.
	ofSize map[uint64]int
}

func newMaker(made List) maker {
	m := maker{source: made[0].Source, ofSize: make(map[uint64]int)}
	for _, p := range made {
		m.add(p.Pin, p.On.Size())
		m.ofSize[p.On.Size()]++
	}
	return m
}

// bySizeOf returns the makers of objects of about a size. One that makes that size again
// and again comes before one whose sizes only lie around it. A recording shows only some
// of the sizes that a site makes. So if there are none, and the older pins are many, it
// returns the makers whose sizes vary.
func bySizeOf(makers []maker, size uint64, older int) []maker {
	var same, near, varying []maker
	for _, m := range makers {
		if m.ofSize[size] >= fewestCounted {
			m.pins = m.ofSize[size]
			same = append(same, m)
		}
		if size >= m.smallest && size <= m.largest {
			near = append(near, m)
		}
		if m.smallest < m.largest {
			varying = append(varying, m)
		}
	}
	switch {
	case len(same) > 0:
		return same
	case len(near) > 0 || older < fewestCounted:
		return near
	}
	return varying
}

// findLikes sets Like on the handle pins that have no site.
func findLikes(all List, stages *Stages, queue finalizerQueue) {
	table := stages.Names
	handles := all.Where(func(p *Pin) bool { return p.Kind == snapshot.PinHandle })
	sited, older := handles.Where((*Pin).namedBySite), handles.Where(func(p *Pin) bool { return !p.HasSite() && p.Timing != snapshot.StartExact })
	if len(sited) == 0 || len(older) == 0 {
		return
	}
	keepers := make(map[*retain.Custody][namedKeepers]keeper)
	lookOf := func(p *Pin) look {
		if _, seen := keepers[p.On.Custody]; !seen {
			first := [namedKeepers]keeper{{owner: table.Owner(p.On.Owner)}}
			copy(first[:], keepersOf(p.On.Custody, table))
			keepers[p.On.Custody] = first
		}
		return look{p.On.TypeID(), keepers[p.On.Custody]}
	}
	makers := make(map[look][]maker)
	looks, parts := group.By(sited, lookOf)
	for i, part := range parts {
		_, sites := group.By(part, (*Pin).Site)
		for _, same := range sites {
			// An earlier snapshot's collection has released the pins that finalizers release.
			if stages.Heap.Number > 1 && queue.releases(same) {
				continue
			}
			for _, made := range same.BySource() {
				makers[looks[i]] = append(makers[looks[i]], newMaker(made))
			}
		}
	}
	looks, parts = group.By(older, lookOf)
	for i, part := range parts {
		_, sizes := group.By(part, func(p *Pin) uint64 { return p.On.Size() })
		for _, same := range sizes {
			like := likeliest(makers[looks[i]], same[0].On, len(part))
			for _, p := range same {
				p.Like = like
			}
		}
	}
}

// mostMakers is how many sources of one look are weighed. With more, none stands out.
const mostMakers = 256

// likeliest finds the site that made nearly all the pins on objects like one, and returns
// its source that made most of them. It returns nil if no site did.
func likeliest(makers []maker, on *Object, older int) *Source {
	if len(on.Holders) == 0 && len(makers) <= mostMakers {
		makers = bySizeOf(makers, on.Size(), older)
	}
	if len(makers) == 0 || len(makers) > mostMakers {
		return nil
	}
	best := slices.MaxFunc(makers, func(a, b maker) int { return cmp.Compare(a.pins, b.pins) }).source
	var all, byRivals int
	for _, m := range makers {
		all += m.pins
		if m.source.Name != best.Name {
			byRivals += m.pins
		}
	}
	if byRivals > all/rivalShare {
		return nil
	}
	return best
}

// Maker returns the source of the site that made the pin, or most likely did. Without
// one it returns the pin's own source.
func (p *Pin) Maker() *Source { return cmp.Or(p.Like, p.Source) }
