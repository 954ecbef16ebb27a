// Package timeline sums up a recording's events: its collections, its blocks, and
// how long the pins of each site lasted.
//
// It reads the events once, and its memory follows the open pins, the stacks and
// the blocks, not the events. Rows and periods are merged in pairs whenever there
// are too many. A recording may begin late, when pins and blocks already exist. So they
// are counted as changes since its start, and the older ones are added at the end.
package timeline

import (
	"context"
	"slices"

	"github.com/heapsnap/heapsnap/analyze/internal/names"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A Recording is the sums of a whole stream.
type Recording struct {
	Summary  *snapshot.Summary
	Names    *names.Table
	Recorded Coverage

	Generations, Collections []Collections
	Periods                  []Period
	Sites                    []Site
	RuntimePins              Site
	// Marks has the first marks and failed allocations.
	Marks        []snapshot.Event
	MarksLeftOut uint64
	// MostOpen is the most pins of the application's that were open at once.
	MostOpen uint64

	ended, unended passedBySpan
}

// Coverage is what a stream turned out to record.
type Coverage struct {
	Collections, Moves, Pins, Blocks bool
	// InferredBlocks means that the producer worked the block events out from what
	// it saw now and then, and SampledBlocks that it looked only at snapshots.
	InferredBlocks, SampledBlocks bool
	// KnowsOlder means that a snapshot showed the pins and blocks that are older than
	// the recording. OlderPins is how many of the application's were found.
	KnowsOlder bool
	OlderPins  int64
}

// KnowsBlocks reports whether the blocks are known for a stretch of time, given
// whether a snapshot showed them in it.
func (c Coverage) KnowsBlocks(sampled bool) bool { return c.Blocks && (sampled || !c.SampledBlocks) }

// Read sums up a stream. From an indexed one it reads only the events, and one
// snapshot if the recording began late.
func Read(ctx context.Context, stream snapshot.Stream) (*Recording, error) {
	r := NewReader()
	if err := send(ctx, stream, r); err != nil {
		return nil, err
	}
	return r.Result(), nil
}

func send(ctx context.Context, stream snapshot.Stream, sink snapshot.Sink) error {
	if indexed, ok := stream.(snapshot.IndexedStream); ok {
		if summary, ok := indexed.Index(); ok {
			return indexed.SendSelection(ctx, sink, selection(summary))
		}
	}
	return stream.Send(ctx, sink)
}

// selection chooses the events. If the recording began late, it adds the first complete
// snapshot, which alone shows the pins and blocks that are older.
func selection(summary *snapshot.Summary) snapshot.Selection {
	parts := snapshot.Selection{Events: true}
	first := slices.IndexFunc(summary.Snapshots, func(s snapshot.SnapshotSummary) bool { return s.Incomplete == "" })
	traits := summary.Origin.Traits
	if first >= 0 && !traits.Has(snapshot.FromStart) && traits&(snapshot.HasPinEvents|snapshot.HasBlockEvents) != 0 {
		parts.Snapshots = []int{first + 1}
	}
	return parts
}
