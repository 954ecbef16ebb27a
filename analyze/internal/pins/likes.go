package pins

import (
	"cmp"

	"github.com/heapsnap/heapsnap/analyze/internal/group"
	"github.com/heapsnap/heapsnap/analyze/internal/names"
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

// A maker is a source with a site, and its pins of one look.
type maker struct {
	source *Source
	span
}

// findLikes sets Like on the handle pins that have no site.
func findLikes(all List, table *names.Table) {
	sited, older := all.Where(func(p *Pin) bool { return p.Kind == snapshot.PinHandle }).Split((*Pin).HasSite)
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
		for _, same := range part.BySource() {
			m := maker{source: same[0].Source}
			for _, p := range same {
				m.add(p.Pin, p.On.Size())
			}
			makers[looks[i]] = append(makers[looks[i]], m)
		}
	}
	for _, p := range older {
		if p.Timing != snapshot.StartExact {
			p.Like = likeliest(makers[lookOf(p)], p)
		}
	}
}

// mostMakers is how many sites of one look are weighed. With more, none stands out.
const mostMakers = 64

// likeliest returns the source that made nearly all the pins like one, or nil.
func likeliest(makers []maker, p *Pin) *Source {
	if len(makers) > mostMakers {
		return nil
	}
	var best maker
	var all int
	for _, m := range makers {
		if size := p.On.Size(); len(p.On.Holders) == 0 && (size < m.smallest || size > m.largest) {
			continue
		}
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
