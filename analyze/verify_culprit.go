package analyze

import (
	"cmp"
	"slices"
	"time"

	"github.com/heapsnap/heapsnap/snapshot"
)

// An Onset is what happened between the last good snapshot and the first bad one.
type Onset struct {
	// LastGood is nil if no complete snapshot came before.
	LastGood *SnapshotRef `json:"last_good"`
	FirstBad *SnapshotRef `json:"first_bad"`
	// Calls has every foreign call that was running at some time between the two,
	// in the order of their start. It is nil if calls were not recorded.
	Calls []Happening `json:"calls"`
	Marks []Happening `json:"marks"`
	// Unlisted counts the calls and marks that there was no room for.
	Unlisted uint64 `json:"unlisted"`
	// Complete is false if some may have been lost.
	Complete bool `json:"complete"`
}

// A Happening is a foreign call or a mark.
type Happening struct {
	Name   string         `json:"name"`
	ID     uint64         `json:"id"` // of a call
	Time   *time.Duration `json:"time"`
	Thread *string        `json:"thread"`
	Stack  []string       `json:"stack"` // innermost first
	// Count is more than 1 where a long list folds later ones of the same name and
	// stack into this one.
	Count uint64 `json:"count"`
}

type happening struct {
	happeningKey
	order, id, count uint64
	time             time.Duration
	thread           snapshot.ThreadID
}

type happeningKey struct {
	name   snapshot.SymbolID
	stack  snapshot.StackID
	isCall bool
}

func (h *happening) named(n *names, origin snapshot.Origin) Happening {
	return Happening{
		Name: n.symbol(h.name), ID: h.id, Time: timeOf(origin, h.time), Thread: optional(n.thread(h.thread)),
		Stack: n.frames(h.stack), Count: h.count,
	}
}

const (
	// foldHappeningsFrom is the length at which a window starts to fold repeats, so
	// that a busy call cannot crowd out a rare one.
	foldHappeningsFrom = 200
	maxHappenings      = 2000
	// maxDoubtfulWindows bounds the windows kept for snapshots that may yet prove bad.
	maxDoubtfulWindows = 64
)

// A callWindow is the calls and marks between two snapshots.
type callWindow struct {
	rows     []happening
	latest   map[happeningKey]int
	unlisted uint64
	lost     bool
}

func (w *callWindow) add(h happening) {
	row, seen := w.latest[h.happeningKey]
	switch {
	case seen && len(w.rows) >= foldHappeningsFrom:
		w.rows[row].count += h.count
	case len(w.rows) == maxHappenings:
		w.unlisted += h.count
	default:
		if w.latest == nil {
			w.latest = make(map[happeningKey]int)
		}
		w.latest[h.happeningKey], w.rows = len(w.rows), append(w.rows, h)
	}
}

// A callLog follows the open calls, and what has ended since the last complete snapshot.
type callLog struct {
	callWindow
	open    map[uint64]*happening
	started uint64
	windows int
}

func newCallLog() *callLog { return &callLog{open: make(map[uint64]*happening)} }

func (l *callLog) add(e *snapshot.Event) {
	if e.Kind == snapshot.EventCallStart || e.Kind == snapshot.EventCallEnd {
		if call := l.open[e.ID]; call != nil {
			l.callWindow.add(*call)
			delete(l.open, e.ID)
		}
	}
	if e.Kind != snapshot.EventCallStart && e.Kind != snapshot.EventMark {
		return
	}
	l.started++
	h := happening{happeningKey{e.Name, e.Stack, e.Kind == snapshot.EventCallStart}, l.started, e.ID, 1, e.Time, e.Thread}
	if h.isCall {
		l.open[e.ID] = new(h)
	} else {
		l.callWindow.add(h)
	}
}

// window returns what has happened since restart, with the calls that still run.
func (l *callLog) window() *callWindow {
	l.windows++
	byOrder := func(a, b happening) int { return cmp.Compare(a.order, b.order) }
	running := make([]happening, 0, len(l.open))
	for _, call := range l.open {
		running = append(running, *call)
	}
	slices.SortFunc(running, byOrder)
	w := l.callWindow
	for _, call := range running {
		w.add(call)
	}
	slices.SortFunc(w.rows, byOrder)
	w.latest = nil
	return &w
}

func (l *callLog) restart() { l.callWindow = callWindow{} }

func (v *verifier) culprit() *Onset {
	c := &Onset{Marks: []Happening{}}
	for _, a := range v.audits {
		switch {
		case !a.whole:
		case a.errors == 0:
			c.LastGood = snapshotRef(v.summary, a.number)
		default:
			c.FirstBad = snapshotRef(v.summary, a.number)
			c.fill(a.window, v.names, v.summary.Origin)
			if len(v.audits) == 1 && len(c.Calls)+len(c.Marks) == 0 {
				return nil
			}
			return c
		}
	}
	return nil
}

func (c *Onset) fill(w *callWindow, n *names, origin snapshot.Origin) {
	if origin.Traits.Has(snapshot.HasCallEvents) {
		c.Calls = []Happening{}
	}
	if w == nil {
		return
	}
	c.Unlisted, c.Complete = w.unlisted, !w.lost
	for _, h := range w.rows {
		if h.isCall {
			c.Calls = append(c.Calls, h.named(n, origin))
		} else {
			c.Marks = append(c.Marks, h.named(n, origin))
		}
	}
}
