package analyze

import (
	"math"
	"slices"

	"github.com/heapsnap/heapsnap/analyze/internal/group"
	"github.com/heapsnap/heapsnap/analyze/internal/pins"
)

// A loss is the handles that one caller of a site has lost, out of those that it made.
type loss struct {
	*trouble
	lost, made float64
}

// blameSites gives one cause to the orphans of a site's callers, if each of them loses
// the same share of its handles. The site then has a path on which it drops the handle,
// whoever calls it. Callers that lose different shares each have a fault of their own.
func (f finder) blameSites(found []trouble) {
	var losses []loss
	for i, t := range found {
		if t.kind != GrowingPins && t.kind != OrphanPin || len(t.list.Orphans()) <= len(t.list)/2 {
			continue
		}
		sited := t.list.Where((*pins.Pin).HasSite)
		// A caller that releases few may never have meant to release any.
		if released := f.releases.ByStacksOf(sited); len(sited) > 0 && released >= len(sited) {
			losses = append(losses, loss{&found[i], float64(len(sited)), float64(len(sited) + released)})
		}
	}
	sites, callers := group.By(losses, func(l loss) string { return l.list[0].Maker().Name })
	for i, site := range sites {
		if !loseAlike(callers[i]) {
			continue
		}
		for _, caller := range callers[i] {
			caller.cause = site
		}
	}
}

// loseAlike reports whether chance explains how the callers' losses differ. Each may be
// three standard deviations from its share of them all, or a tenth of that share.
func loseAlike(callers []loss) bool {
	var lost, made float64
	for _, caller := range callers {
		lost, made = lost+caller.lost, made+caller.made
	}
	return !slices.ContainsFunc(callers, func(caller loss) bool {
		share := caller.made / made
		expected, deviation := lost*share, math.Sqrt(lost*share*(1-share))
		return math.Abs(caller.lost-expected) > max(3*deviation, expected/10)
	})
}

// joinCauses makes one trouble of those that have the same cause.
func joinCauses(found []trouble) (joined []trouble) {
	var lists [][]pins.List
	places := make(map[string]int)
	for _, t := range found {
		i, seen := places[t.cause]
		if !seen || t.cause == "" {
			places[t.cause], joined, lists = len(joined), append(joined, t), append(lists, []pins.List{t.list})
			continue
		}
		if slices.Index(precedence, t.kind) < slices.Index(precedence, joined[i].kind) {
			joined[i].kind = t.kind
		}
		joined[i].harmless, lists[i] = joined[i].harmless && t.harmless, append(lists[i], t.list)
	}
	for i := range joined {
		joined[i].list = pins.Join(lists[i]...)
	}
	return joined
}
