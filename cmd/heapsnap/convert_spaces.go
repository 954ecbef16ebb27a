package main

import (
	"fmt"
	"maps"
	"slices"

	"github.com/heapsnap/heapsnap/snapshot"
)

// A spaceFiller is a Sink that defines the spaces that a producer forgot, with
// an unknown policy. Release 1.0 wrote such files, and a Writer now refuses them.
// If the real definition comes later, it replaces the one made here.
type spaceFiller struct {
	to      snapshot.Sink
	defined map[snapshot.SpaceID]bool
	missing map[snapshot.SpaceID]bool // so far, in the open snapshot
	filled  bool
}

const filledSpacesNote = "The producer recorded blocks in a space that it had not defined. " +
	"The blocks were kept, and the space's policy is unknown until the producer defines it."

func newSpaceFiller(to snapshot.Sink) *spaceFiller {
	return &spaceFiller{to: to, defined: make(map[snapshot.SpaceID]bool), missing: make(map[snapshot.SpaceID]bool)}
}

func (f *spaceFiller) Write(record snapshot.Record) error {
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

func (f *spaceFiller) fill() error {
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
