package analyze

import (
	"context"
	"math"
	"slices"

	"github.com/heapsnap/heapsnap/snapshot"
)

// A Difference is what changed between two heaps. If either is partial or
// missing, the changes are nil: a pin that was not read would pass for released.
type Difference struct {
	Status
	Before    DiffSide    `json:"before"`
	After     DiffSide    `json:"after"`
	MatchedBy Matching    `json:"matched_by"`
	Pins      *PinChanges `json:"pins"`
	// Objects needs ByMoves.
	Objects *ObjectChanges `json:"objects"`
	// Groups has the sources and types that gained or lost pinned objects.
	Groups []GroupChange `json:"groups"`
	// NewPaths says what keeps the newly pinned objects alive, the costliest first.
	NewPaths []Path       `json:"new_paths"`
	Types    []TypeChange `json:"types"`
	// NewFindings also has those that became more severe.
	NewFindings  []Finding `json:"new_findings"`
	GoneFindings []Finding `json:"gone_findings"`
	// Trend is the recording's snapshots up to the later one, or else the two heaps.
	Trend []TrendPoint `json:"-"`
	// Heaps are the two that were compared, for further questions.
	Heaps struct{ Before, After *Heap } `json:"-"`
}

// A DiffSide is one of the heaps compared.
type DiffSide struct {
	Subject
	Heap          *Totals `json:"heap"`
	Fragmentation *Usage  `json:"fragmentation"`
}

// PinChanges count the application's pinned objects.
type PinChanges struct {
	Before   uint64 `json:"before"`
	After    uint64 `json:"after"`
	Added    uint64 `json:"added"`
	Released uint64 `json:"released"`
	Kept     uint64 `json:"kept"`
}

// ObjectChanges count all objects that are not hidden.
type ObjectChanges struct {
	Kept uint64 `json:"kept"`
	New  uint64 `json:"new"`
	Gone uint64 `json:"gone"`
	// Exact is false if deaths were not recorded. A dead object whose address was
	// reused by one of its type and size then counts as kept.
	Exact bool `json:"exact"`
}

// Unchanged reports whether the two heaps are the same in all that a diff shows.
func (d *Difference) Unchanged() bool {
	before, after := d.Before.Fragmentation, d.After.Fragmentation
	return d.Pins != nil && len(d.Groups)+len(d.Types)+len(d.NewFindings)+len(d.GoneFindings) == 0 &&
		(d.Objects == nil || d.Objects.New+d.Objects.Gone == 0) && (before == nil || after == nil || *before == *after)
}

// Diff compares heaps from separate inputs, by the pins that a selector chooses.
func Diff(before, after *Heap, where Selector) Difference {
	d, a, b := beginDiff(before, after, where)
	d.MatchedBy, d.Trend = ByAttributes, []TrendPoint{before.trendPoint(1), after.trendPoint(2)}
	if x, y := d.Before.Runtime, d.After.Runtime; x != y {
		d.warn("the heaps come from different runtimes (%s and %s), so their types, sizes and sites may not compare", x, y)
	} else if x, y := before.summary.Origin.Version, after.summary.Origin.Version; x != y && x != "" && y != "" {
		d.warn("the runtime's version differs (%s and %s), which alone can change sizes and fragmentation", x, y)
	}
	if a != nil {
		matchAlike(a, b)
		d.addChanges(a, b, where)
	}
	return d
}

// DiffOptions say which two snapshots of a stream to compare.
type DiffOptions struct {
	// Before and After are like LoadOptions.Snapshot.
	Before, After int
	// FirstToLast, instead, takes the first and the usual choice among the rest.
	FirstToLast bool
	History     History
	NoValues    bool
	Where       Selector
}

// DiffWithin compares two snapshots of one stream, and follows each object
// through the moves between them.
func DiffWithin(ctx context.Context, stream snapshot.Stream, options DiffOptions) (Difference, error) {
	before := newLoader(LoadOptions{options.Before, options.History, options.NoValues})
	after := newLoader(LoadOptions{options.After, options.History, options.NoValues})
	tracker := newMoveTracker(1, math.MaxInt)
	if options.FirstToLast {
		before.options.Snapshot, after.options.Snapshot, after.passOver = 1, 0, 1
	} else if options.Before > 0 && options.After > 0 {
		tracker.first, tracker.last = min(options.Before, options.After), max(options.Before, options.After)
	}
	if err := stream.Send(ctx, sinks{before, after, tracker}); err != nil {
		return Difference{}, err
	}
	x, err := before.heap()
	if err != nil {
		return Difference{}, err
	}
	y, err := after.heap()
	if err != nil {
		return Difference{}, err
	}
	return diffWithin(x, y, tracker, options.Where), nil
}

func diffWithin(before, after *Heap, tracker *moveTracker, where Selector) Difference {
	d, a, b := beginDiff(before, after, where)
	d.MatchedBy = ByAddress
	if a == nil {
		return d
	}
	earlier, later := a, b
	if a.contents.number > b.contents.number {
		earlier, later = b, a
	}
	d.Trend = later.Trend()
	line := lineage{earlier: earlier.Heap, later: later.Heap}
	moves, unbroken := tracker.between(earlier.contents.number, later.contents.number)
	switch {
	case !unbroken:
		d.warn("events were lost between the snapshots, so only pinned objects are matched, by address")
	case later.has(snapshot.HasMoveEvents) || earlier.contents.number == later.contents.number:
		d.MatchedBy, line.moves = ByMoves, moves
		if d.Objects = line.changes(); earlier != a {
			d.Objects.New, d.Objects.Gone = d.Objects.Gone, d.Objects.New
		}
	}
	matchWithin(earlier, later, line, d.MatchedBy)
	d.addChanges(a, b, where)
	return d
}

// beginDiff returns no sides unless both heaps are whole.
func beginDiff(before, after *Heap, where Selector) (d Difference, a, b *side) {
	d.Heaps.Before, d.Heaps.After = before, after
	d.Before = DiffSide{before.Subject(), before.totals(), before.usage()}
	d.After = DiffSide{after.Subject(), after.totals(), after.usage()}
	d.Status = Status{Complete: d.Before.Complete && d.After.Complete, Warnings: []string{}}
	for _, warning := range slices.Concat(d.Before.Warnings, d.After.Warnings) {
		d.warn("%s", warning)
	}
	if !before.whole() || !after.whole() {
		return d, nil, nil
	}
	return d, newSide(before, before.selected(where, &d.Status)), newSide(after, after.selected(where, &d.Status))
}

func (l lineage) changes() *ObjectChanges {
	changes := &ObjectChanges{Exact: l.later.has(snapshot.HasReclaimEvents) || l.earlier.contents.number == l.later.contents.number}
	claimed := newBitset(l.later.len())
	for o := range object(l.earlier.len()) {
		if l.earlier.is(o, snapshot.Hidden) {
			continue
		}
		if next := l.successor(o); next != noObject && !claimed.has(next) && !l.later.is(next, snapshot.Hidden) {
			claimed.add(next)
			changes.Kept++
		} else {
			changes.Gone++
		}
	}
	changes.New = l.later.totals().Objects - changes.Kept
	return changes
}

// sinks sends each record to several sinks.
type sinks []snapshot.Sink

func (all sinks) Write(record snapshot.Record) error {
	for _, sink := range all {
		if err := sink.Write(record); err != nil {
			return err
		}
	}
	return nil
}
