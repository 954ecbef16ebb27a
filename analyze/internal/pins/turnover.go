package pins

import (
	"time"

	"github.com/heapsnap/heapsnap/analyze/internal/group"
	"github.com/heapsnap/heapsnap/analyze/internal/names"
	"github.com/heapsnap/heapsnap/analyze/internal/recent"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A busy service always has a few pins that last for one call or one request. A
// snapshot catches some, and each may sit above megabytes that the next collection
// gives back. Turnover tells them from leaks by the recording's events.
const (
	briefAge = time.Second
	// Brief pins are few, and their like is released all the time.
	mostBrief      = 64
	releasesForOne = 10
	fewestReleases = 20
)

// Turnover counts the pins that were released. The zero Turnover has seen none.
type Turnover struct {
	stacks   recent.Map[snapshot.PinID, snapshot.StackID] // of the open pins
	releases recent.Table[snapshot.StackID, int]
	total    int

	latest       time.Duration // of any event
	snapshotTime time.Duration
	hasSnapshot  bool
	// endedSoon has the handles that were released just after a snapshot.
	endedSoon recent.Table[endedHandle, bool]
}

type endedHandle struct {
	handle       uint64
	snapshotTime time.Duration
}

// mostEndedSoon bounds the handles that are remembered, however busy the program is.
const mostEndedSoon = 1 << 16

// Snapshot notes that a snapshot was taken.
func (t *Turnover) Snapshot(at time.Duration) { t.snapshotTime, t.hasSnapshot = at, true }

// Event takes in an event, and ignores all but the application's pins and unpins.
func (t *Turnover) Event(e *snapshot.Event) {
	t.latest = max(t.latest, e.Time)
	if e.Kind != snapshot.EventPin && e.Kind != snapshot.EventUnpin || e.Flags&snapshot.ByRuntime != 0 {
		return
	}
	id := snapshot.PinID(e.ID)
	if e.Kind == snapshot.EventPin {
		if e.Stack != 0 {
			t.stacks.Set(id, e.Stack)
		}
		return
	}
	stack, _ := t.stacks.Take(id)
	releases, _ := t.releases.At(stack)
	*releases++
	t.total++
	if t.hasSnapshot && e.Time-t.snapshotTime < briefAge && t.endedSoon.Len() < mostEndedSoon {
		ended, _ := t.endedSoon.At(endedHandle{e.Handle, t.snapshotTime})
		*ended = true
	}
}

// Releases is a Turnover with its counts by site. It never changes.
type Releases struct {
	turnover *Turnover
	bySite   map[string]int
}

// Releases looks up the sites, once all names have come.
func (t *Turnover) Releases(table *names.Table) Releases {
	r := Releases{t, make(map[string]int)}
	for stack, n := range t.releases.All() {
		r.bySite[table.Site(stack)] += *n
	}
	return r
}

// like returns how many pins were released that were made at the sites of some others,
// or like them without a site. A pin that is older than the recording lacks only the
// stack that later ones have, so for it every release counts.
func (r Releases) like(list List) (released int) {
	if list.Any(func(p *Pin) bool { return p.Timing != snapshot.StartExact }) {
		return r.turnover.total
	}
	sites, _ := group.By(list, func(p *Pin) string { return p.On.stages.Names.Site(p.Stack) })
	for _, site := range sites {
		released += r.bySite[site]
	}
	return released
}

// ByStacksOf returns how many pins were released that had the very stacks of some
// others, and so their callers.
func (r Releases) ByStacksOf(list List) (released int) {
	stacks, _ := group.By(list.Where((*Pin).HasSite), func(p *Pin) snapshot.StackID { return p.Stack })
	for _, stack := range stacks {
		released += r.turnover.releases.Get(stack)
	}
	return released
}

// InUse splits a source's pins into those that only happened to be in use, and the rest.
func (r Releases) InUse(source List) (brief, lasting List) {
	brief, lasting = source.Split(r.turnover.seemsBrief)
	if len(brief) > mostBrief || r.like(brief) < max(fewestReleases, releasesForOne*len(brief)) {
		return nil, source
	}
	return brief, lasting
}

// seemsBrief reports whether a pin is young, and ended soon if the recording can tell.
func (t *Turnover) seemsBrief(p *Pin) bool {
	age, known := p.Age()
	now := p.On.stages.Heap.Start.Time
	switch {
	case known && age >= briefAge:
		return false
	case p.Handle != 0 && t.endedSoon.Get(endedHandle{p.Handle, now}):
		return true
	}
	wouldShowEnd := p.Handle != 0 && t.latest-now >= briefAge && t.endedSoon.Len() < mostEndedSoon
	// A pin that is older than the recording may be of any age.
	return p.Timing == snapshot.StartExact && !wouldShowEnd
}
