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

// A maker is a site's pins of one look, with the source that has most of them.
type maker struct {
	source *Source
	span
}

// bySizeOf returns the makers of objects of about a size. A recording shows only some
// of the sizes that a site makes. So if there are none, and the older pins are many, it
// returns the makers whose sizes vary.
func bySizeOf(makers []maker, size uint64, older int) []maker {
	near := slices.DeleteFunc(slices.Clone(makers), func(m maker) bool { return size < m.smallest || size > m.largest })
	if len(near) > 0 || older < fewestCounted {
		return near
	}
	return slices.DeleteFunc(slices.Clone(makers), func(m maker) bool { return m.smallest == m.largest })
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
			m := maker{source: slices.MaxFunc(same.BySource(), func(a, b List) int { return cmp.Compare(len(a), len(b)) })[0].Source}
			for _, p := range same {
				m.add(p.Pin, p.On.Size())
			}
			makers[looks[i]] = append(makers[looks[i]], m)
		}
	}
	looks, parts = group.By(older, lookOf)
	for i, part := range parts {
		for _, p := range part {
			p.Like = likeliest(makers[looks[i]], p, len(part))
		}
	}
}

// mostMakers is how many sites of one look are weighed. With more, none stands out.
const mostMakers = 64

// likeliest returns the source that made nearly all the pins like one, or nil.
func likeliest(makers []maker, p *Pin, older int) *Source {
	if len(makers) > mostMakers {
		return nil
	}
	if len(p.On.Holders) == 0 {
		makers = bySizeOf(makers, p.On.Size(), older)
	}
	var best maker
	var all int
	for _, m := range makers {
		all += m.pins
		if m.pins > best.pins {
			best = m
		}
	}
	if best.pins < all-all/rivalShare {
		return nil
	}
	return best.source
}

// Maker returns the source of the site that made the pin, or most likely did. Without
// one it returns the pin's own source.
func (p *Pin) Maker() *Source { return cmp.Or(p.Like, p.Source) }
