package pins

import (
	"time"

	"github.com/heapsnap/heapsnap/analyze/internal/group"
	"github.com/heapsnap/heapsnap/analyze/internal/names"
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
	stacks   map[snapshot.PinID]snapshot.StackID // of the open pins
	releases map[snapshot.StackID]int
	total    int

	snapshotTime time.Duration
	hasSnapshot  bool
	// endedSoon has the handles that were released just after a snapshot.
	endedSoon map[endedHandle]bool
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
	if e.Kind != snapshot.EventPin && e.Kind != snapshot.EventUnpin || e.Flags&snapshot.ByRuntime != 0 {
		return
	}
	if t.stacks == nil {
		t.stacks, t.releases = make(map[snapshot.PinID]snapshot.StackID), make(map[snapshot.StackID]int)
		t.endedSoon = make(map[endedHandle]bool)
	}
	id := snapshot.PinID(e.ID)
	if e.Kind == snapshot.EventPin {
		if e.Stack != 0 {
			t.stacks[id] = e.Stack
		}
		return
	}
	t.releases[t.stacks[id]]++
	t.total++
	delete(t.stacks, id)
	if t.hasSnapshot && e.Time-t.snapshotTime < briefAge && len(t.endedSoon) < mostEndedSoon {
		t.endedSoon[endedHandle{e.Handle, t.snapshotTime}] = true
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
	for stack, n := range t.releases {
		r.bySite[table.Site(stack)] += n
	}
	return r
}

// Like returns how many pins were released that were made at the site of some others.
// For pins without a site, it counts all releases.
func (r Releases) Like(list List) (released int) {
	sited := list.Where((*Pin).HasSite)
	if len(sited) == 0 {
		return r.turnover.total
	}
	sites, _ := group.By(sited, func(p *Pin) string { return p.Call.stack.path[0].Method })
	for _, site := range sites {
		released += r.bySite[site]
	}
	return released
}

// ByStacksOf is Like for the very stacks of some pins, and so for their callers.
func (r Releases) ByStacksOf(list List) (released int) {
	stacks, _ := group.By(list.Where((*Pin).HasSite), func(p *Pin) snapshot.StackID { return p.Stack })
	for _, stack := range stacks {
		released += r.turnover.releases[stack]
	}
	return released
}

// InUse splits a source's pins into those that only happened to be in use, and the rest.
func (r Releases) InUse(source List) (brief, lasting List) {
	brief, lasting = source.Split(func(p *Pin) bool {
		age, known := p.Age()
		if known && age >= briefAge {
			return false
		}
		// A pin that is older than the recording may be of any age, unless it ended.
		return p.Timing == snapshot.StartExact || p.Handle != 0 && r.turnover.endedSoon[endedHandle{p.Handle, p.On.stages.Heap.Start.Time}]
	})
	if len(brief) > mostBrief || r.Like(brief) < max(fewestReleases, releasesForOne*len(brief)) {
		return nil, source
	}
	return brief, lasting
}
