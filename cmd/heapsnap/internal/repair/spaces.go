package repair

import (
	"fmt"
	"maps"
	"slices"

	"github.com/heapsnap/heapsnap/snapshot"
)

// A SpaceFiller is a Sink that defines the spaces that a producer forgot, with
// an unknown policy. Release 1.0 wrote such files, and a Writer now refuses them.
// If the real definition comes later, it replaces the one made here.
type SpaceFiller struct {
	to      snapshot.Sink
	defined map[snapshot.SpaceID]bool
	missing map[snapshot.SpaceID]bool // so far, in the open snapshot
	filled  bool
}

const filledSpacesNote = "The producer recorded blocks in a space that it had not defined. " +
	"The blocks were kept, and the space's policy is unknown until the producer defines it."

// NewSpaceFiller returns a SpaceFiller that passes all records on to a sink.
func NewSpaceFiller(to snapshot.Sink) *SpaceFiller {
	return &SpaceFiller{to: to, defined: make(map[snapshot.SpaceID]bool), missing: make(map[snapshot.SpaceID]bool)}
}

// Warnings says whether a space had to be defined.
func (f *SpaceFiller) Warnings() []string {
	if !f.filled {
		return nil
	}
	return []string{filledSpacesNote}
}

// Write passes a record on. Before a snapshot's end it defines the missing spaces.
func (f *SpaceFiller) Write(record snapshot.Record) error {
	switch r := record.(type) {
	case snapshot.Space:
		f.defined[r.ID] = true
		delete(f.missing, r.ID)
	case snapshot.Blocks:
		for _, block := range r {
			if block.Space != 0 && !f.defined[block.Space] {
				f.missing[block.Space] = true
			}
		}
	case snapshot.SnapshotEnd:
		// A snapshot that is not whole may lack a definition through no fault
		// of its producer, and a Writer takes it as it is.
		if r.Incomplete == "" {
			if err := f.fill(); err != nil {
				return err
			}
		}
		clear(f.missing)
	}
	return f.to.Write(record)
}

func (f *SpaceFiller) fill() error {
	if len(f.missing) == 0 {
		return nil
	}
	for _, id := range slices.Sorted(maps.Keys(f.missing)) {
		if err := f.Write(snapshot.Space{ID: id, Name: fmt.Sprintf("(space %d)", id), Policy: snapshot.PolicyUnknown}); err != nil {
			return err
		}
	}
	f.filled = true
	return f.to.Write(snapshot.Note{Text: filledSpacesNote})
}
