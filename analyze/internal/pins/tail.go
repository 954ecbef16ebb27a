package pins

import (
	"cmp"
	"slices"
	"time"

	"github.com/heapsnap/heapsnap/analyze/internal/contents"
	"github.com/heapsnap/heapsnap/analyze/internal/recent"
	"github.com/heapsnap/heapsnap/internal/bulk"
	"github.com/heapsnap/heapsnap/snapshot"
)

// An EventLog follows the application's pins through a recording's events, to tell
// what became of them after a snapshot. It keeps only the pins that are open.
type EventLog struct {
	snapshots int // that have begun
	open      recent.Map[snapshot.PinID, openedPin]
	// olderEnded has the pins whose start was not recorded, with the number of
	// snapshots that had begun by their end.
	olderEnded map[contents.PinKey]int
	releases   recent.Table[snapshot.StackID, int]
	// listed is the lasting pins of the latest snapshot, and atExit those of a whole
	// one that was taken during shutdown.
	listed, atExit []snapshot.Pin
	hasEvents      bool
}

type openedPin struct {
	snapshot.Pin
	snapshots int // that had begun by its start
}

// Add takes in a record.
func (l *EventLog) Add(record snapshot.Record) {
	if l.olderEnded == nil {
		l.olderEnded = make(map[contents.PinKey]int)
	}
	switch r := record.(type) {
	case snapshot.SnapshotStart:
		l.snapshots++
	case snapshot.Pins:
		if !l.hasEvents && l.snapshots > 1 {
			l.listed = append(bulk.Grow(l.listed, len(r)), r...)
		}
	case snapshot.SnapshotEnd:
		l.atExit = nil
		if r.Shutdown && r.Incomplete == "" {
			l.atExit = l.listed
		}
		l.listed = nil
	case snapshot.Events:
		for i := range r {
			l.event(&r[i])
		}
	}
}

func (l *EventLog) event(e *snapshot.Event) {
	if e.Kind != snapshot.EventPin && e.Kind != snapshot.EventUnpin || e.Flags&snapshot.ByRuntime != 0 {
		return
	}
	l.hasEvents = true
	id := snapshot.PinID(e.ID)
	if e.Kind == snapshot.EventPin {
		if id != 0 {
			l.open.Set(id, openedPin{snapshot.Pin{
				ID: id, Object: e.Address, Kind: e.PinKind, Handle: e.Handle, Stack: e.Stack, Thread: e.Thread, Since: e.Time, Timing: snapshot.StartExact,
			}, l.snapshots})
		}
		return
	}
	if pin, wasOpen := l.open.Take(id); wasOpen {
		releases, _ := l.releases.At(pin.Stack)
		*releases++
	} else {
		l.olderEnded[contents.KeyOfPin(e.Handle, e.Address)] = l.snapshots
	}
}

// A Tail is what happened to the pins between a snapshot and the recording's end.
type Tail struct {
	// Late is the pins that were made after the snapshot, and are open at the end.
	Late []Unplaced
	// Length is the time from the snapshot to the end. It is 0 where no events cover it.
	Length time.Duration

	released map[*snapshot.Pin]bool
}

// Open reports whether a pin of the snapshot is still open at the end.
func (t Tail) Open(p *Pin) bool { return !t.released[p.Pin] }

// Since returns the tail of the recording after one of its snapshots. Without events,
// a later snapshot that was taken during shutdown tells it.
func (l *EventLog) Since(heap *contents.Snapshot, summary *snapshot.Summary) Tail {
	if !l.hasEvents {
		return l.untilExit(heap, summary.Duration)
	}
	tail := Tail{Length: max(summary.Duration-heap.Start.Time, 0), released: make(map[*snapshot.Pin]bool)}
	inSnapshot := make(map[snapshot.PinID]bool)
	for i, pin := range heap.Pins {
		isOpen := l.open.Has(pin.ID)
		if isOpen {
			inSnapshot[pin.ID] = true
		}
		if pin.ID != 0 && !isOpen || pin.ID == 0 && l.olderEnded[contents.KeyOfPin(pin.Handle, pin.Object)] >= heap.Number {
			tail.released[&heap.Pins[i]] = true
		}
	}
	for id, pin := range l.open.All() {
		if pin.snapshots >= heap.Number && !inSnapshot[id] && pin.Kind != snapshot.PinStack {
			tail.Late = append(tail.Late, Unplaced{Pin: pin.Pin, At: summary.Duration})
		}
	}
	slices.SortFunc(tail.Late, func(a, b Unplaced) int { return cmp.Compare(a.ID, b.ID) })
	l.markInUse(tail.Late)
	return tail
}

// markInUse tells the pins of a busy program from leaks: they are few and young, and
// their like is released all the time.
func (l *EventLog) markInUse(late []Unplaced) {
	counts := make(map[snapshot.StackID]int)
	for _, p := range late {
		counts[p.Stack]++
	}
	for i, p := range late {
		late[i].InUse = p.At-p.Since < briefAge && counts[p.Stack] <= mostBrief && l.releases.Get(p.Stack) >= releasesForOne*counts[p.Stack]
	}
}

func (l *EventLog) untilExit(heap *contents.Snapshot, end time.Duration) (tail Tail) {
	if l.atExit == nil || heap.Number == l.snapshots {
		return tail
	}
	// An object cannot move while it is pinned, so its address tells a pin.
	before, after := make(map[snapshot.Address]bool), make(map[snapshot.Address]bool)
	for _, pin := range heap.Pins {
		before[pin.Object] = before[pin.Object] || isApplications(pin)
	}
	for _, pin := range l.atExit {
		after[pin.Object] = after[pin.Object] || isApplications(pin)
		if isApplications(pin) && !before[pin.Object] {
			tail.Late = append(tail.Late, Unplaced{Pin: pin, At: end})
		}
	}
	tail.released = make(map[*snapshot.Pin]bool)
	for i, pin := range heap.Pins {
		tail.released[&heap.Pins[i]] = !after[pin.Object]
	}
	return tail
}
