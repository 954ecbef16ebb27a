package timeline

import (
	"cmp"
	"slices"

	"github.com/heapsnap/heapsnap/analyze/internal/group"
	"github.com/heapsnap/heapsnap/analyze/internal/recent"
	"github.com/heapsnap/heapsnap/snapshot"
)

// ManyCollections is how many a pin must last through to be more than a call in progress.
const ManyCollections = 10

// A pinSpan says which snapshots held some pins. It counts the snapshots that had ended when
// the pins began, and when they ended. So 1 and 3 mean snapshots 2 and 3, and 1 and 1 mean none.
type pinSpan struct {
	stack                        snapshot.StackID
	snapshotsBefore, snapshotsBy int
}

type passedBySpan = recent.Table[pinSpan, Passed]

// Passed sums up some of the application's pins by what they lasted through.
type Passed struct {
	Site string // empty if it is not known
	Pins uint64
	// Met lasted through a collection, and Lasting through ManyCollections.
	// StillOpen is those of the latter that had not ended when the recording did.
	Met, Lasting, StillOpen uint64
	// Survived is the most collections that one lasted through.
	Survived uint64
}

func (p *Passed) add(other Passed) {
	p.Pins += other.Pins
	p.Met += other.Met
	p.Lasting += other.Lasting
	p.StillOpen += other.StillOpen
	p.Survived = max(p.Survived, other.Survived)
}

// notePassed counts a pin as it ends, or as the recording does. Its end may have
// been lost, so it is known to have lasted only until the first loss.
func (p *pinLog) notePassed(pin openPin, stillOpen bool) {
	if pin.runtime {
		return
	}
	until, whole := p.collections, pin.losses == len(p.losses)
	if !whole {
		until = p.losses[pin.losses]
	}
	span := pinSpan{pin.stack, pin.snapshots, p.snapshots}
	one := Passed{Pins: 1, Survived: until - min(pin.collections, until)}
	one.Met = min(one.Survived, 1)
	if one.Survived >= ManyCollections {
		one.Lasting = 1
	}
	spans := &p.ended
	if stillOpen {
		spans = &p.unended
	}
	if stillOpen && whole {
		one.StillOpen = one.Lasting
	}
	sum, _ := spans.At(span)
	sum.add(one)
}

// Unseen returns, by site, the pins that no complete snapshot held, if any of them
// lasted through many collections. The site with most such pins is first.
func (r *Recording) Unseen() []Passed {
	sites := r.bySite(func(s pinSpan) bool {
		held := r.Summary.Snapshots[s.snapshotsBefore:s.snapshotsBy]
		return !slices.ContainsFunc(held, func(s snapshot.SnapshotSummary) bool { return s.Incomplete == "" })
	}, r.ended, r.unended)
	sites = slices.DeleteFunc(sites, func(p Passed) bool { return p.Lasting == 0 })
	slices.SortStableFunc(sites, func(a, b Passed) int { return cmp.Compare(b.Lasting, a.Lasting) })
	return sites
}

// Between sums up the pins that began after one snapshot and ended before another.
// Its site is the one with most pins that a collection met.
func (r *Recording) Between(first, last int) (all Passed) {
	var most uint64
	for _, site := range r.bySite(func(s pinSpan) bool { return s.snapshotsBefore >= first && s.snapshotsBy < last }, r.ended) {
		all.add(site)
		if site.Met > most {
			all.Site, most = site.Site, site.Met
		}
	}
	return all
}

// bySite returns its sums in the order of the sites' names.
func (r *Recording) bySite(counts func(pinSpan) bool, from ...passedBySpan) (sites []Passed) {
	var chosen []Passed
	for _, spans := range from {
		for span, sum := range spans.All() {
			if counts(span) {
				named := *sum
				named.Site = r.Names.Site(span.stack)
				chosen = append(chosen, named)
			}
		}
	}
	slices.SortFunc(chosen, func(a, b Passed) int { return cmp.Compare(a.Site, b.Site) })
	for same := range group.Runs(chosen, func(p Passed) string { return p.Site }) {
		site := Passed{Site: same[0].Site}
		for _, sum := range same {
			site.add(sum)
		}
		sites = append(sites, site)
	}
	return sites
}
