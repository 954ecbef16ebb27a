package pins

import (
	"time"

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

// Brief reports whether some pins are only those that happened to be in use.
func (t *Turnover) Brief(list List) bool {
	enough := max(fewestReleases, releasesForOne*len(list))
	return len(list) <= mostBrief && !list.Any(func(p *Pin) bool {
		age, known := p.Age()
		if p.Timing == snapshot.StartExact {
			return age >= briefAge || t.releases[p.Stack] < enough
		}
		// A pin that is older than the recording may be of any age, unless it ended.
		ended := p.Handle != 0 && t.endedSoon[endedHandle{p.Handle, p.On.stages.Heap.Start.Time}]
		return known && age >= briefAge || !ended || t.total < enough
	})
}
