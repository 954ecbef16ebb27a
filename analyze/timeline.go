package analyze

import (
	"context"
	"slices"
	"time"

	"github.com/heapsnap/heapsnap/analyze/internal/timeline"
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

// ReadTimeline reads a stream's history. Its memory follows the open pins, the
// stacks and the blocks, not the events. From an indexed stream it reads only the
// events, and one snapshot if the recording began late.
func ReadTimeline(ctx context.Context, stream snapshot.Stream) (*Timeline, error) {
	r, err := timeline.Read(ctx, stream)
	if err != nil {
		return nil, err
	}
	origin := r.Summary.Origin
	t := &Timeline{
		Status: StatusOf(r.Summary), Runtime: origin.Runtime, Duration: timeOf(origin, r.Summary.Duration), Events: r.Summary.Events,
		FromStart: origin.Traits.Has(snapshot.FromStart), Moments: momentsOf(r), MomentsLeftOut: r.MarksLeftOut,
	}
	if r.Recorded.Collections {
		t.Generations, t.Collections = collectionRows(r.Generations, r), collectionRows(r.Collections, r)
	}
	if r.Recorded.Collections || r.Recorded.Pins || r.Recorded.Blocks {
		t.Periods = periodRows(r)
	}
	if r.Recorded.Pins {
		t.Sites, t.RuntimePins = []TimelineSite{}, new(siteRow(r.RuntimePins, r))
		for _, site := range r.Sites {
			t.Sites = append(t.Sites, siteRow(site, r))
		}
	}
	t.Notes = timelineNotes(r, t.Sites)
	return t, nil
}

// momentsOf merges the marks and the snapshots by their time.
func momentsOf(r *timeline.Recording) []TimelineMoment {
	origin, marks, moments := r.Summary.Origin, r.Marks, []TimelineMoment{}
	addMarks := func(until time.Duration) {
		for ; len(marks) > 0 && marks[0].Time <= until; marks = marks[1:] {
			e := marks[0]
			label := r.Names.Symbol(e.Name)
			if e.Kind == snapshot.EventAllocationFailed {
				label = r.Names.Site(e.Stack)
			}
			moments = append(moments, TimelineMoment{Time: timeOf(origin, e.Time), Kind: e.Kind.String(), Label: label, Bytes: e.Size})
		}
	}
	for i, s := range r.Summary.Snapshots {
		addMarks(s.Time)
		moments = append(moments, TimelineMoment{Time: timeOf(origin, s.Time), Kind: "snapshot", Label: s.Label, Snapshot: i + 1})
	}
	addMarks(r.Summary.Duration)
	return moments
}

func timelineNotes(r *timeline.Recording, sites []TimelineSite) []string {
	notes := []string{}
	recorded, traits := r.Recorded, r.Summary.Origin.Traits
	if recorded.Collections && !traits.Has(snapshot.HasCollectionEvents) {
		notes = append(notes, "Not every collection was recorded.")
	}
	if recorded.Pins && !traits.Has(snapshot.HasPinEvents) {
		notes = append(notes, "Not every pin was recorded.")
	}
	if recorded.SampledBlocks {
		notes = append(notes, "Blocks are known only at snapshots. Those taken and freed are the change since the snapshot before.")
	} else if recorded.InferredBlocks {
		notes = append(notes, "Blocks are inferred from what collections report, so one that came and went between two of them is missing.")
	}
	if (recorded.Pins || recorded.Blocks) && !traits.Has(snapshot.FromStart) && !recorded.KnowsOlder {
		notes = append(notes, "The recording began late and has no complete snapshot, so older pins and blocks are missing unless they were released.")
	}
	if recorded.Pins && traits.Has(snapshot.SilentPinChanges) && slices.ContainsFunc(sites, func(s TimelineSite) bool { return s.Open > 0 }) {
		notes = append(notes, "On this runtime a pin can end without an event, so one that ended after the last snapshot may count as still open.")
	}
	if !recorded.Pins && recorded.Collections || slices.ContainsFunc(sites, func(s TimelineSite) bool { return s.Site == nil && !s.Older }) {
		notes = append(notes, notesOn(r.Summary, snapshot.TopicSites)...)
	}
	return notes
}
