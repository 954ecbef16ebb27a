package main

import (
	"context"
	"fmt"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source"
)

// These helpers apply FILE@N for the commands that read records and load no heap.
// In each, only is the number of the chosen snapshot, from 1, or 0 for all.

// chooseSnapshot returns the number of the input's @N, or 0 if it has none. It
// reads the input to count the snapshots, and keeps a pipe for a second reading.
func chooseSnapshot(ctx context.Context, in *source.Input) (only int, err error) {
	if in.Snapshot == 0 {
		return 0, nil
	}
	if err := in.Hold(ctx); err != nil {
		return 0, err
	}
	summary, err := snapshot.Summarize(ctx, in)
	if err != nil {
		return 0, err
	}
	return namedSnapshot(in, summary)
}

// namedSnapshot is chooseSnapshot for an input whose summary is at hand.
func namedSnapshot(in *source.Input, summary *snapshot.Summary) (only int, err error) {
	number, held := in.Snapshot, len(summary.Snapshots)
	if number < 0 {
		number += held + 1
	}
	if in.Snapshot != 0 && (number < 1 || number > held) {
		if lost := len(summary.Losses); lost > 0 {
			return 0, fmt.Errorf("%s: snapshot @%d is not among the %d that can be read: %s", in.Name, in.Snapshot, held, summary.Losses[lost-1].Text)
		}
		return 0, fmt.Errorf("%s: has no snapshot @%d, as it holds %d; `heapsnap info` lists them", in.Name, in.Snapshot, held)
	}
	return number, nil
}

// sendAtLeast sends the chosen snapshot. An input without an index cannot skip
// the others, so the sink must be ready for them too.
func sendAtLeast(ctx context.Context, in *source.Input, only int, to snapshot.Sink) error {
	if _, indexed := in.Index(); indexed && only > 0 {
		return in.SendSelection(ctx, to, snapshot.Selection{Snapshots: []int{only}})
	}
	return in.Send(ctx, to)
}

// statusOfPart is analyze.StatusOf without the faults of the snapshots that were
// not chosen.
func statusOfPart(summary *snapshot.Summary, only int) analyze.Status {
	part := *summary
	if only > 0 {
		part.Snapshots = make([]snapshot.SnapshotSummary, only)
		part.Snapshots[only-1] = summary.Snapshots[only-1]
	}
	return analyze.StatusOf(&part)
}
