package main

import (
	"context"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source"
)

// A survey is a first reading of an input, which tells convert what to keep.
type survey struct {
	summary snapshot.Summary
	defined map[snapshot.SpaceID]bool
	used    map[spaceUse]bool
}

type spaceUse struct {
	snapshot int
	space    snapshot.SpaceID
}

func newSurvey() *survey {
	return &survey{defined: make(map[snapshot.SpaceID]bool), used: make(map[spaceUse]bool)}
}

func (s *survey) Write(record snapshot.Record) error {
	switch r := record.(type) {
	case snapshot.Space:
		s.defined[r.ID] = true
	case snapshot.Blocks:
		for _, block := range r {
			s.used[spaceUse{len(s.summary.Snapshots), block.Space}] = true
		}
	}
	return s.summary.Write(record)
}

// unfinished returns the numbers of the snapshots that are incomplete.
func (s *survey) unfinished() map[int]bool {
	numbers := make(map[int]bool)
	for i, one := range s.summary.Snapshots {
		if one.Incomplete != "" {
			numbers[i+1] = true
		}
	}
	return numbers
}

// spaceless returns the numbers of the snapshots that have blocks of a space that
// was never defined.
func (s *survey) spaceless() map[int]bool {
	numbers := make(map[int]bool)
	for use := range s.used {
		if use.space != 0 && !s.defined[use.space] {
			numbers[use.snapshot] = true
		}
	}
	return numbers
}

// chooseSnapshot returns the number of the input's @N, or 0 if it has none. The
// input can be read again afterwards, even if it is a pipe.
func chooseSnapshot(ctx context.Context, in *source.Input) (int, error) {
	if err := in.Hold(ctx); err != nil || in.Snapshot == 0 {
		return 0, err
	}
	summary, err := snapshot.Summarize(ctx, in)
	if err != nil {
		return 0, err
	}
	return namedSnapshot(in, summary)
}

// sendAtLeast sends the snapshot with that number, or everything for 0. Without
// an index it sends everything anyway.
func sendAtLeast(ctx context.Context, in *source.Input, only int, to snapshot.Sink) error {
	if _, indexed := in.Index(); indexed && only > 0 {
		return in.SendSelection(ctx, to, snapshot.Selection{Snapshots: []int{only}})
	}
	return in.Send(ctx, to)
}
