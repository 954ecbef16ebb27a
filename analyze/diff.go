package analyze

import (
	"context"
	"math"
	"slices"

	"github.com/heapsnap/heapsnap/analyze/internal/graph"
	"github.com/heapsnap/heapsnap/analyze/internal/moves"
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
	// Passing is the pins that came and went in between. It needs history, two
	// snapshots of one recording, and a selector that chooses all pins.
	Passing *PassingPins `json:"passing_pins"`
	// Objects needs ByMoves.
	Objects *ObjectChanges `json:"objects"`
	// Groups has the sources and types that gained or lost pinned objects.
	Groups []GroupChange `json:"groups"`
	// NewPaths says what keeps the newly pinned objects alive, the costliest first.
	NewPaths []Path       `json:"new_paths"`
	Types    []TypeChange `json:"types"`
	// Holders says who holds the new objects: the 200 holdings that grew most, in order.
	Holders []HoldingChange `json:"holders"`
	// HoldersEstimated means that there were so many objects that Holders rests on samples.
	HoldersEstimated bool `json:"holders_estimated"`
	// NewFindings also has those that became more severe.
	NewFindings  []Finding `json:"new_findings"`
	GoneFindings []Finding `json:"gone_findings"`
	// AddedPins are the addresses of the newly pinned objects in the later heap, and
	// ReleasedPins those of the released ones in the earlier heap.
	AddedPins    []snapshot.Address `json:"-"`
	ReleasedPins []snapshot.Address `json:"-"`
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
// It costs the findings of both, and a walk over their objects.
func Diff(before, after *Heap, where Selector) Difference {
	d, a, b := beginDiff(before, after, where)
	d.MatchedBy, d.Trend = ByAttributes, []TrendPoint{trendPointOf(before, 1), trendPointOf(after, 2)}
	if x, y := d.Before.Runtime, d.After.Runtime; x != y {
		d.warn("the heaps come from different runtimes (%s and %s), so their types, sizes and sites may not compare", x, y)
	} else if x, y := before.summary.Origin.Version, after.summary.Origin.Version; x != y && x != "" && y != "" {
		d.warn("the runtime's version differs (%s and %s), which alone can change sizes and fragmentation", x, y)
	}
	if a != nil {
		matchByAttributes(a, b)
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
	Library     Library
}

// DiffWithin compares two snapshots of one stream, and follows each object
// through the moves between them.
func DiffWithin(ctx context.Context, stream snapshot.Stream, options DiffOptions) (Difference, error) {
	before := newLoader(LoadOptions{options.Before, options.History, options.NoValues, options.Library})
	after := newLoader(LoadOptions{options.After, options.History, options.NoValues, options.Library})
	after.streamLogs = before.streamLogs
	tracker := moves.NewTracker(1, math.MaxInt)
	if options.FirstToLast {
		before.options.Snapshot, after.options.Snapshot, after.passOver = 1, 0, 1
	} else if options.Before > 0 && options.After > 0 {
		tracker = moves.NewTracker(min(options.Before, options.After), max(options.Before, options.After))
	}
	if err := stream.Send(ctx, diffSink{before, after, tracker}); err != nil {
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

func diffWithin(before, after *Heap, tracker *moves.Tracker, where Selector) Difference {
	d, a, b := beginDiff(before, after, where)
	d.MatchedBy = ByAddress
	if a == nil {
		return d
	}
	earlier, later := a, b
	if a.snapshot.Number > b.snapshot.Number {
		earlier, later = b, a
	}
	d.Trend = later.Trend()
	if where.parsed.ChoosesAll() {
		d.Passing = passingPins(earlier.Heap, later.Heap)
	}
	follow := follower{earlier: earlier.Heap, later: later.Heap}
	relocation, unbroken := tracker.Between(earlier.snapshot.Number, later.snapshot.Number)
	switch {
	case !unbroken:
		d.warn("events were lost between the snapshots, so only pinned objects are matched, by address")
	case later.has(snapshot.HasMoveEvents) || earlier.snapshot.Number == later.snapshot.Number:
		d.MatchedBy, follow.relocation = ByMoves, relocation
		d.Objects = follow.changes()
		if earlier != a {
			d.Objects.New, d.Objects.Gone = d.Objects.Gone, d.Objects.New
		}
	}
	matchWithin(earlier, later, follow, d.MatchedBy)
	d.addChanges(a, b, where)
	return d
}

// beginDiff returns no sides unless both heaps are whole.
func beginDiff(before, after *Heap, where Selector) (d Difference, a, b *side) {
	d.Heaps.Before, d.Heaps.After = before, after
	d.Before = DiffSide{before.Subject(), totalsOf(before.snapshot), usageOf(before.layout())}
	d.After = DiffSide{after.Subject(), totalsOf(after.snapshot), usageOf(after.layout())}
	d.Status = Status{Complete: d.Before.Complete && d.After.Complete, Warnings: []string{}}
	for _, warning := range slices.Concat(d.Before.Warnings, d.After.Warnings) {
		d.warn("%s", warning)
	}
	if !before.snapshot.Whole() || !after.snapshot.Whole() {
		return d, nil, nil
	}
	// Each search of a graph needs much memory, so those come first, and in turn.
	before.forest()
	after.forest()
	sideBySide(func() { before.table() }, func() { after.table() })
	return d, newSide(before, before.selected(where, &d.Status)), newSide(after, after.selected(where, &d.Status))
}

func (f follower) changes() *ObjectChanges {
	changes := &ObjectChanges{Exact: f.later.has(snapshot.HasReclaimEvents) || f.earlier.snapshot.Number == f.later.snapshot.Number}
	from, to := f.earlier.snapshot.Graph, f.later.snapshot.Graph
	claimed := to.NewSet()
	for o := range from.Objects() {
		if from.Is(o, snapshot.Hidden) {
			continue
		}
		if next := f.successor(o); next != graph.None && !claimed.Has(next) && !to.Is(next, snapshot.Hidden) {
			claimed.Add(next)
			changes.Kept++
		} else {
			changes.Gone++
		}
	}
	changes.New = totalsOf(f.later.snapshot).Objects - changes.Kept
	return changes
}

// A diffSink feeds two loaders that share their stream's logs, and a tracker.
type diffSink struct {
	before, after *loader
	tracker       *moves.Tracker
}

func (s diffSink) Write(record snapshot.Record) error {
	if err := s.before.Write(record); err != nil {
		return err
	}
	if err := s.after.keep(record); err != nil {
		return err
	}
	return s.tracker.Write(record)
}
