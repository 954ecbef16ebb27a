// Package repair chooses what convert keeps of a capture: the one snapshot that
// was asked for, or what is intact in a .heapsnap file that is cut off or damaged.
//
// Whether a snapshot is whole shows only at its end, so the capture is read twice:
//
//  1. A [Survey] learns what was lost, and which snapshots that affects.
//  2. A [Filter] passes on the records to keep. It drops the snapshots that are
//     not whole, and the blocks whose space is no longer defined. A note at the
//     end takes the place of the losses that this repairs.
//
// These repair only damage to the file itself: what the recording lost is passed
// on as lost. A [SpaceFiller] mends the one fault of a producer that would keep a
// capture from being written.
package repair

import "github.com/heapsnap/heapsnap/snapshot"

// A Survey is the Sink for the first reading of a capture.
type Survey struct {
	summary snapshot.Summary
	defined map[snapshot.SpaceID]bool
	used    map[spaceUse]bool
}

// A spaceUse says that a snapshot has a block in a space.
type spaceUse struct {
	snapshot int
	space    snapshot.SpaceID
}

// NewSurvey returns a Survey that has seen no record.
func NewSurvey() *Survey {
	return &Survey{defined: make(map[snapshot.SpaceID]bool), used: make(map[spaceUse]bool)}
}

// Write takes note of a record.
func (s *Survey) Write(record snapshot.Record) error {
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

// Summary returns the summary of the capture as it was read, before any repair.
func (s *Survey) Summary() *snapshot.Summary { return &s.summary }

// incomplete returns the numbers of the snapshots that are not whole.
func (s *Survey) incomplete() map[int]bool {
	numbers := make(map[int]bool)
	for i, one := range s.summary.Snapshots {
		if one.Incomplete != "" {
			numbers[i+1] = true
		}
	}
	return numbers
}

// withUndefinedSpaces returns the numbers of the snapshots that have blocks of a
// space that was never defined.
func (s *Survey) withUndefinedSpaces() map[int]bool {
	numbers := make(map[int]bool)
	for use := range s.used {
		if use.space != 0 && !s.defined[use.space] {
			numbers[use.snapshot] = true
		}
	}
	return numbers
}
