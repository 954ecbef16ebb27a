package snapshot

import (
	"context"
	"slices"
	"time"
)

// A Summary is what a stream holds, without its bulk. It is also a Sink, which
// builds the summary of the records written to it.
type Summary struct {
	Origin    Origin
	Snapshots []SnapshotSummary
	Notes     []Note
	Losses    []Loss
	Events    uint64
	Duration  time.Duration // the latest time of any event or snapshot, or the Origin's
	// FailedAllocations counts the events of that kind.
	FailedAllocations uint64

	inSnapshot bool
}

// A SnapshotSummary is the start, the end and the totals of one snapshot.
type SnapshotSummary struct { //nolint:revive // of one snapshot, not of the stream
	SnapshotStart
	SnapshotEnd
	Objects uint64 // without those whose batch flags them as hidden
	Bytes   uint64 // likewise
	Edges   uint64
	Pins    uint64 // the runtime's too
}

// Summarize returns a stream's summary, from its index if it has one.
func Summarize(ctx context.Context, stream Stream) (*Summary, error) {
	if indexed, ok := stream.(IndexedStream); ok {
		if summary, ok := indexed.Index(); ok {
			return summary, nil
		}
	}
	summary := new(Summary)
	if err := stream.Send(ctx, summary); err != nil {
		return nil, err
	}
	return summary, nil
}

// Write adds a record to the summary.
func (s *Summary) Write(record Record) error {
	switch r := record.(type) {
	case Origin:
		s.Origin.merge(r)
		s.Duration = max(s.Duration, r.Duration)
	case Note:
		if !slices.Contains(s.Notes, r) {
			s.Notes = append(s.Notes, r)
		}
	case Loss:
		s.Losses = append(s.Losses, r)
	case Events:
		s.Events += uint64(len(r))
		for i := range r {
			s.Duration = max(s.Duration, r[i].Time)
			if r[i].Kind == EventAllocationFailed {
				s.FailedAllocations++
			}
		}
	case SnapshotStart:
		s.Snapshots = append(s.Snapshots, SnapshotSummary{SnapshotStart: r})
		s.Duration = max(s.Duration, r.Time)
		s.inSnapshot = true
	default:
		if s.inSnapshot {
			s.addToSnapshot(record)
		}
	}
	return nil
}

func (s *Summary) addToSnapshot(record Record) {
	open := &s.Snapshots[len(s.Snapshots)-1]
	switch r := record.(type) {
	case Objects:
		objects, bytes := r.visible()
		open.Objects += objects
		open.Bytes += bytes
		open.Edges += uint64(len(r.Targets))
	case Links:
		open.Edges += uint64(len(r))
	case Pins:
		open.Pins += uint64(len(r))
	case SnapshotEnd:
		open.SnapshotEnd = r
		s.inSnapshot = false
	}
}

// visible adds up the objects that are not hidden.
func (o *Objects) visible() (objects, bytes uint64) {
	flags := o.Flags
	for i, size := range o.Sizes {
		if len(flags) == 0 || flags[i]&Hidden == 0 {
			objects++
			bytes += size
		}
	}
	return objects, bytes
}
