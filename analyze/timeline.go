package analyze

import (
	"context"
	"slices"
	"time"

	"github.com/heapsnap/heapsnap/snapshot"
)

// A Timeline is the history of a recording. A part that was not recorded is nil.
type Timeline struct {
	Status
	Runtime  string         `json:"runtime"`
	Duration *time.Duration `json:"duration"`
	Events   uint64         `json:"events"`
	// FromStart is false if the process ran before the recording began.
	FromStart bool `json:"from_start"`

	// Generations sums up the collections of each generation, youngest first.
	Generations []TimelineCollections `json:"generations"`
	// Collections has a row for each collection, in the order of their starts.
	// Past 16,384 rows, neighbours are merged.
	Collections []TimelineCollections `json:"collections"`
	// Periods divides the recording into at most 16 equal parts.
	Periods []TimelinePeriod `json:"periods"`
	// Sites has the application's pins, most still open first. Stack pins have no
	// events, and are not among them.
	Sites       []TimelineSite `json:"sites"`
	RuntimePins *TimelineSite  `json:"runtime_pins"`

	// Moments has the snapshots, and the first 1,024 marks and failed allocations.
	Moments        []TimelineMoment `json:"moments"`
	MomentsLeftOut uint64           `json:"moments_left_out"`
	// Notes say what the figures leave out, and how to record it.
	Notes []string `json:"notes"`
}

// A TimelineMoment is a snapshot, a mark or a failed allocation.
type TimelineMoment struct {
	Time     *time.Duration `json:"time"`
	Kind     string         `json:"kind"`
	Label    string         `json:"label"`
	Snapshot int            `json:"snapshot,omitempty"`
	Bytes    uint64         `json:"bytes,omitempty"` // that could not be allocated
}

const timelineMarks = 1024

// ReadTimeline reads a stream's history. Its memory follows the open pins, the
// stacks and the blocks, not the events. From an indexed stream it reads only the
// events, and one snapshot if the recording began late.
func ReadTimeline(ctx context.Context, stream snapshot.Stream) (*Timeline, error) {
	sink := newTimelineSink()
	if indexed, ok := stream.(snapshot.IndexedStream); ok {
		if summary, ok := indexed.Index(); ok {
			if err := indexed.SendSelection(ctx, sink, timelineSelection(summary)); err != nil {
				return nil, err
			}
			return sink.result(), nil
		}
	}
	if err := stream.Send(ctx, sink); err != nil {
		return nil, err
	}
	return sink.result(), nil
}

// timelineSelection adds the first complete snapshot where it is the only
// witness of the pins and blocks that are older than the recording.
func timelineSelection(summary *snapshot.Summary) snapshot.Selection {
	parts := snapshot.Selection{Events: true}
	first := slices.IndexFunc(summary.Snapshots, func(s snapshot.SnapshotSummary) bool { return s.Incomplete == "" })
	traits := summary.Origin.Traits
	if first >= 0 && !traits.Has(snapshot.FromStart) && traits&(snapshot.HasPinEvents|snapshot.HasBlockEvents) != 0 {
		parts.Snapshots = []int{first + 1}
	}
	return parts
}

type timelineSink struct {
	summary     snapshot.Summary
	names       *names
	seen        [snapshot.EventAllocationFailed + 1]uint64 // events, by kind
	collections timelineCollector
	pins        timelinePins
	blocks      timelineBlocks
	series      timelineSeries
	moments     []snapshot.Event

	inSnapshot bool
	// What the open snapshot lists, until one has been taken stock of.
	tookStock    bool
	listedPins   snapshot.Pins
	listedBlocks snapshot.Blocks
}

func newTimelineSink() *timelineSink {
	return &timelineSink{names: newNames(), pins: newTimelinePins(), blocks: timelineBlocks{sizes: make(map[snapshot.Address]uint64)}}
}

func (t *timelineSink) Write(record snapshot.Record) error {
	t.names.add(record)
	takesStock := !t.tookStock && !t.summary.Origin.Traits.Has(snapshot.FromStart)
	switch r := record.(type) {
	case snapshot.Events:
		for i := range r {
			t.event(&r[i])
		}
	case snapshot.Loss:
		t.pins.lost = true
	case snapshot.Pins:
		if takesStock {
			t.listedPins = append(t.listedPins, r...)
		}
	case snapshot.Blocks:
		if takesStock {
			t.listedBlocks = append(t.listedBlocks, r...)
		}
	case snapshot.SnapshotStart:
		t.inSnapshot = true
	case snapshot.SnapshotEnd:
		t.inSnapshot = false
		if r.Incomplete == "" && !r.NoBlocks && !t.blocks.betweenSnapshots {
			t.collections.sampleBlocks()
			t.series.at(t.summary.Duration).sampled = true
		}
		if takesStock && r.Incomplete == "" {
			t.pins.takeStock(t.listedPins, t.summary.Duration)
			t.blocks.takeStock(t.listedBlocks)
			t.tookStock = true
		}
		t.listedPins, t.listedBlocks = nil, nil
	}
	return t.summary.Write(record)
}

func (t *timelineSink) event(e *snapshot.Event) {
	if int(e.Kind) >= len(t.seen) {
		return
	}
	t.seen[e.Kind]++
	if !t.blocks.looked && !t.summary.Origin.Traits.Has(snapshot.FromStart) && t.blocks.firstLook(e, t.inSnapshot) {
		return
	}
	switch e.Kind {
	case snapshot.EventMove:
		t.collections.move(e)
	case snapshot.EventPinsMet:
		t.collections.pinsMet(e)
	case snapshot.EventCollectionStart:
		t.collections.start(e, t.pins.change)
		t.series.at(e.Time).collections++
	case snapshot.EventCollectionEnd:
		t.collections.end(e, t.pins.change)
		t.pins.collections++
	case snapshot.EventPin:
		t.pins.pin(e)
		t.series.at(e.Time).pins.set(t.pins.change)
	case snapshot.EventUnpin:
		t.pins.unpin(e)
		t.series.at(e.Time).pins.set(t.pins.change)
	case snapshot.EventBlockAlloc, snapshot.EventBlockFree:
		t.blocks.apply(e, t.inSnapshot)
		t.collections.block(e)
		period := t.series.at(e.Time)
		period.blocks.set(t.blocks.change.count)
		period.bytes.set(t.blocks.change.bytes)
	case snapshot.EventMark, snapshot.EventAllocationFailed:
		if len(t.moments) < timelineMarks {
			t.moments = append(t.moments, *e)
		}
	}
}

// timelineView is what a whole stream turned out to record.
type timelineView struct {
	origin                           snapshot.Origin
	collections, moves, pins, blocks bool
	// sampled means that blocks are known only at snapshots.
	sampled   bool
	olderPins int64
}

func (v timelineView) time(t time.Duration) *time.Duration { return timeOf(v.origin, t) }

// timelineValue returns a value, or nil if it was not recorded.
func timelineValue[T any](recorded bool, value T) *T {
	if !recorded {
		return nil
	}
	return &value
}

func (t *timelineSink) view() timelineView {
	traits := t.summary.Origin.Traits
	records := func(trait snapshot.Traits, begins, ends snapshot.EventKind) bool {
		return traits.Has(trait) || t.seen[begins]+t.seen[ends] > 0
	}
	return timelineView{
		origin:      t.summary.Origin,
		collections: records(snapshot.HasCollectionEvents, snapshot.EventCollectionStart, snapshot.EventCollectionEnd),
		pins:        records(snapshot.HasPinEvents, snapshot.EventPin, snapshot.EventUnpin),
		moves:       traits.Has(snapshot.HasMoveEvents),
		blocks:      traits.Has(snapshot.HasBlockEvents),
		sampled:     t.blocks.inferred && !t.blocks.betweenSnapshots,
		olderPins:   t.pins.older,
	}
}

func (t *timelineSink) result() *Timeline {
	view, end := t.view(), t.summary.Duration
	result := &Timeline{
		Status:    StatusOf(&t.summary),
		Runtime:   view.origin.Runtime,
		Duration:  view.time(end),
		Events:    t.summary.Events,
		FromStart: view.origin.Traits.Has(snapshot.FromStart),
	}
	if view.collections {
		result.Generations, result.Collections = t.collections.result(view)
	}
	if view.collections || view.pins || view.blocks {
		result.Periods = t.series.result(view, end, &t.blocks)
	}
	if view.pins {
		result.Sites, result.RuntimePins = t.pins.result(view, t.names, end)
	}
	result.Moments = t.momentsInOrder(view)
	result.MomentsLeftOut = t.seen[snapshot.EventMark] + t.seen[snapshot.EventAllocationFailed] - uint64(len(t.moments))
	result.Notes = t.notes(view, result.Sites)
	return result
}

func (t *timelineSink) momentsInOrder(view timelineView) []TimelineMoment {
	moments := []TimelineMoment{}
	marks := t.moments
	addMarks := func(until time.Duration) {
		for ; len(marks) > 0 && marks[0].Time <= until; marks = marks[1:] {
			e := marks[0]
			label := t.names.symbol(e.Name)
			if e.Kind == snapshot.EventAllocationFailed {
				label = t.names.site(e.Stack)
			}
			moments = append(moments, TimelineMoment{Time: view.time(e.Time), Kind: e.Kind.String(), Label: label, Bytes: e.Size})
		}
	}
	for i, s := range t.summary.Snapshots {
		addMarks(s.Time)
		moments = append(moments, TimelineMoment{Time: view.time(s.Time), Kind: "snapshot", Label: s.Label, Snapshot: i + 1})
	}
	addMarks(t.summary.Duration)
	return moments
}

func (t *timelineSink) notes(view timelineView, sites []TimelineSite) []string {
	notes := []string{}
	traits := view.origin.Traits
	if view.collections && !traits.Has(snapshot.HasCollectionEvents) {
		notes = append(notes, "Not every collection was recorded.")
	}
	if view.pins && !traits.Has(snapshot.HasPinEvents) {
		notes = append(notes, "Not every pin was recorded.")
	}
	if view.sampled {
		notes = append(notes, "Blocks are known only at snapshots. Those taken and freed are the change since the snapshot before.")
	} else if t.blocks.inferred {
		notes = append(notes, "Blocks are inferred from what collections report, so one that came and went between two of them is missing.")
	}
	if (view.pins || view.blocks) && !traits.Has(snapshot.FromStart) && !t.tookStock {
		notes = append(notes, "The recording began late and has no complete snapshot, so older pins and blocks are missing unless they were released.")
	}
	if view.pins && traits.Has(snapshot.SilentPinChanges) && slices.ContainsFunc(sites, func(s TimelineSite) bool { return s.Open > 0 }) {
		notes = append(notes, "On this runtime a pin can end without an event, so one that ended after the last snapshot may count as still open.")
	}
	if !view.pins && view.collections || slices.ContainsFunc(sites, func(s TimelineSite) bool { return s.Site == nil && !s.Older }) {
		notes = append(notes, notesOn(&t.summary, snapshot.TopicSites)...)
	}
	return notes
}
