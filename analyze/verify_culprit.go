package analyze

import (
	"time"

	"github.com/heapsnap/heapsnap/analyze/internal/names"
	"github.com/heapsnap/heapsnap/analyze/internal/verify"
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

func newHappening(call verify.Call, table *names.Table, origin snapshot.Origin) Happening {
	return Happening{
		Name: table.Symbol(call.Name), ID: call.ID, Time: timeOf(origin, call.Time), Thread: optional(table.Thread(call.Thread)),
		Stack: table.Frames(call.Stack), Count: call.Count,
	}
}

// onsetOf returns nil if no snapshot is corrupt, or nothing came before the only one.
func onsetOf(found *verify.Result) *Onset {
	onset := &Onset{Marks: []Happening{}}
	for _, s := range found.Snapshots {
		switch {
		case !s.Whole:
		case s.Errors == 0:
			onset.LastGood = snapshotRef(found.Summary, s.Number)
		default:
			onset.FirstBad = snapshotRef(found.Summary, s.Number)
			onset.addCalls(s.Window, found.Names, found.Summary.Origin)
			if len(found.Snapshots) == 1 && len(onset.Calls)+len(onset.Marks) == 0 {
				return nil
			}
			return onset
		}
	}
	return nil
}

func (o *Onset) addCalls(window *verify.Window, table *names.Table, origin snapshot.Origin) {
	if origin.Traits.Has(snapshot.HasCallEvents) {
		o.Calls = []Happening{}
	}
	if window == nil {
		return
	}
	o.Unlisted, o.Complete = window.Unlisted, !window.Lost
	for _, call := range window.Calls {
		if call.IsMark {
			o.Marks = append(o.Marks, newHappening(call, table, origin))
		} else {
			o.Calls = append(o.Calls, newHappening(call, table, origin))
		}
	}
}
