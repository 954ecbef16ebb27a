package analyze

import (
	"cmp"
	"time"

	"github.com/heapsnap/heapsnap/snapshot"
)

// A Heap is one snapshot, ready for questions. It works out each answer when it
// is first needed, and is not safe for concurrent use.
//
// A Heap may stand for an incomplete snapshot, or for none at all. Its results
// then say so in their Status, and leave out what cannot be known.
type Heap struct {
	graph
	contents *stage // what is not in the graph
	names    *names
	summary  *snapshot.Summary
	status   Status

	named    map[object]holder // objects that are owners
	previews map[object]string

	history []moment

	cachedTree   *retention
	cachedPins   *pinTable
	cachedLayout *layout
}

func newHeap(s *stage, names *names, summary *snapshot.Summary) *Heap {
	h := &Heap{
		graph: newGraph(s), contents: s, names: names, summary: summary,
		named: make(map[object]holder), previews: make(map[object]string),
	}
	for _, annotation := range s.annotations {
		o := h.at(annotation.Object)
		if o == noObject {
			continue
		}
		h.flags[o] |= annotation.Flags
		if annotation.Name != "" {
			h.named[o] = holder{kind: OwnerKind(annotation.Kind.String()), text: annotation.Name}
		}
		if annotation.HasPreview {
			h.previews[o] = annotation.Preview
		}
	}
	s.annotations, s.links = nil, nil
	return h
}

// exists reports whether there is a snapshot at all.
func (h *Heap) exists() bool { return h.contents.number > 0 }

// whole reports whether the snapshot is complete. Only then do reachability and
// free space mean anything.
func (h *Heap) whole() bool { return h.exists() && h.contents.end.Incomplete == "" }

func (h *Heap) hasBlocks() bool { return h.whole() && !h.contents.end.NoBlocks }

func (h *Heap) has(traits snapshot.Traits) bool { return h.summary.Origin.Traits.Has(traits) }

func (h *Heap) typeOf(o object) string { return h.names.typeName(h.types[o]) }

// A Subject says which heap a result is about. Every result of a Heap embeds one.
type Subject struct {
	Status
	Runtime string `json:"runtime"`
	// RuntimeDetails is for people: the version, the dialect, the collector.
	RuntimeDetails string `json:"runtime_details"`
	// Snapshot is nil if the input has none.
	Snapshot *SnapshotRef `json:"snapshot"`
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

// Subject says which snapshot the heap is, and how far it can be trusted.
func (h *Heap) Subject() Subject {
	origin := h.summary.Origin
	subject := Subject{Status: h.status, Runtime: origin.Runtime, RuntimeDetails: cmp.Or(origin.Version, origin.Details)}
	if origin.Version != "" && origin.Details != "" {
		subject.RuntimeDetails += ", " + origin.Details
	}
	if h.exists() {
		subject.Snapshot = snapshotRef(h.summary, h.contents.number)
	}
	return subject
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

func (h *Heap) totals() *Totals {
	if !h.exists() {
		return nil
	}
	totals := new(Totals)
	for o := range object(h.len()) {
		if !h.is(o, snapshot.Hidden) {
			totals.Objects++
			totals.Bytes += h.size(o)
		}
	}
	return totals
}

// optional returns nil for text that is not known.
func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
