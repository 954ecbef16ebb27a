package analyze

import (
	"cmp"
	"slices"
	"time"

	"github.com/heapsnap/heapsnap/analyze/internal/contents"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A Subject says which heap a result is about. Every result of a Heap embeds one.
type Subject struct {
	Status
	Runtime string `json:"runtime"`
	// RuntimeDetails is for people: the version, the dialect, the collector.
	RuntimeDetails string `json:"runtime_details"`
	// Snapshot is nil if the input has none.
	Snapshot *SnapshotRef `json:"snapshot"`
	// Library is what the heap was loaded with. A selector in a result needs the same.
	Library Library `json:"-"`
}

// A SnapshotRef is one of an input's snapshots.
type SnapshotRef struct {
	Number int            `json:"number"` // from 1
	Of     int            `json:"of"`
	Time   *time.Duration `json:"time"`
	Label  string         `json:"label"`
	// Complete is false for a partial snapshot, whose counts are lower bounds.
	Complete bool `json:"complete"`
	Shutdown bool `json:"shutdown"`
}

// Subject says which snapshot the heap is, and how far it can be trusted. It costs nothing.
func (h *Heap) Subject() Subject {
	origin := h.summary.Origin
	subject := Subject{Status: h.status, Runtime: origin.Runtime, RuntimeDetails: runtimeDetails(origin), Library: h.library}
	subject.Warnings = slices.Clone(subject.Warnings)
	if h.snapshot.Exists() {
		subject.Snapshot = snapshotRef(h.summary, h.snapshot.Number)
	}
	return subject
}

func runtimeDetails(origin snapshot.Origin) string {
	if origin.Version != "" && origin.Details != "" {
		return origin.Version + ", " + origin.Details
	}
	return cmp.Or(origin.Version, origin.Details)
}

func snapshotRef(summary *snapshot.Summary, number int) *SnapshotRef {
	s := summary.Snapshots[number-1]
	return &SnapshotRef{
		Number: number, Of: len(summary.Snapshots), Time: timeOf(summary.Origin, s.Time), Label: s.Label,
		Complete: s.Incomplete == "", Shutdown: s.Shutdown,
	}
}

// Totals count a heap's objects, without the hidden ones.
type Totals struct {
	Objects uint64 `json:"objects"`
	Bytes   uint64 `json:"bytes"`
}

// totalsOf is nil if there is no snapshot.
func totalsOf(heap *contents.Snapshot) *Totals {
	if !heap.Exists() {
		return nil
	}
	return new(Totals(heap.Graph.Visible()))
}
