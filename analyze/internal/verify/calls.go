package verify

import (
	"cmp"
	"slices"
	"time"

	"github.com/heapsnap/heapsnap/snapshot"
)

// A Call is a foreign call, or else a mark.
type Call struct {
	callKey
	ID     uint64
	Time   time.Duration
	Thread snapshot.ThreadID
	// Count is more than 1 where later ones of the same name and stack are folded in.
	Count uint64
	order uint64
}

type callKey struct {
	Name   snapshot.SymbolID
	Stack  snapshot.StackID
	IsMark bool
}

const (
	// foldCallsFrom is the length at which a window starts to fold repeats, so
	// that a busy call cannot crowd out a rare one.
	foldCallsFrom = 200
	maxCalls      = 2000
	// maxDoubtfulWindows bounds the windows kept for snapshots that may yet prove bad.
	maxDoubtfulWindows = 64
)

// A Window is the calls and marks between two snapshots.
type Window struct {
	Calls    []Call
	latest   map[callKey]int
	Unlisted uint64
	Lost     bool // some may be missing
}

func (w *Window) add(call Call) {
	row, seen := w.latest[call.callKey]
	switch {
	case seen && len(w.Calls) >= foldCallsFrom:
		w.Calls[row].Count += call.Count
	case len(w.Calls) == maxCalls:
		w.Unlisted += call.Count
	default:
		if w.latest == nil {
			w.latest = make(map[callKey]int)
		}
		w.latest[call.callKey], w.Calls = len(w.Calls), append(w.Calls, call)
	}
}

// A callLog follows the open calls, and what has ended since the last complete snapshot.
type callLog struct {
	Window
	open    map[uint64]*Call
	started uint64
	windows int
}

func newCallLog() *callLog { return &callLog{open: make(map[uint64]*Call)} }

func (l *callLog) add(e *snapshot.Event) {
	if e.Kind == snapshot.EventCallStart || e.Kind == snapshot.EventCallEnd {
		if call := l.open[e.ID]; call != nil {
			l.Window.add(*call)
			delete(l.open, e.ID)
		}
	}
	if e.Kind != snapshot.EventCallStart && e.Kind != snapshot.EventMark {
		return
	}
	l.started++
	call := Call{callKey: callKey{e.Name, e.Stack, e.Kind == snapshot.EventMark}, ID: e.ID, Time: e.Time, Thread: e.Thread, Count: 1, order: l.started}
	if call.IsMark {
		l.Window.add(call)
	} else {
		l.open[e.ID] = new(call)
	}
}

// window returns what has happened since restart, with the calls that still run.
func (l *callLog) window() *Window {
	l.windows++
	byOrder := func(a, b Call) int { return cmp.Compare(a.order, b.order) }
	running := make([]Call, 0, len(l.open))
	for _, call := range l.open {
		running = append(running, *call)
	}
	slices.SortFunc(running, byOrder)
	w := l.Window
	for _, call := range running {
		w.add(call)
	}
	slices.SortFunc(w.Calls, byOrder)
	w.latest = nil
	return &w
}

func (l *callLog) restart() { l.Window = Window{} }
