package export

import (
	"cmp"
	"io"
	"slices"

	"github.com/google/pprof/profile"

	"github.com/heapsnap/heapsnap/analyze"
)

// WritePprof writes pins as a gzipped profile. A sample's leaf is the pinned
// object's type. Above it is the stack that pinned it, or else its retaining path
// up to its owner. The label "frames" says which.
func WritePprof(w io.Writer, pins analyze.Profile) error {
	b := profileBuilder{Profile: &profile.Profile{}, hasTrapped: pins.Total.TrappedBytes != nil, locations: make(map[string]*profile.Location)}
	b.SampleType = []*profile.ValueType{{Type: "pins", Unit: "count"}, {Type: "bytes", Unit: "bytes"}}
	b.DefaultSampleType = "bytes"
	if b.hasTrapped {
		b.SampleType = append(b.SampleType, &profile.ValueType{Type: "trapped", Unit: "bytes"})
	}
	if pins.Total.Trapped() > 0 {
		b.DefaultSampleType = "trapped"
	}
	// With names already there, pprof does not look for a binary to read them from.
	b.Mapping = []*profile.Mapping{{ID: 1, File: pins.Runtime, HasFunctions: true}}
	b.Comments = pins.Warnings

	for _, stack := range pins.Stacks {
		b.add(stack.Tally, "stack", append([]string{stack.Type}, stack.Frames...))
	}
	for _, path := range pins.Paths {
		b.add(path.Tally, "path", pathFrames(path))
	}
	return b.Write(w)
}

// pathFrames returns a path from its object up to its owner.
func pathFrames(path analyze.Path) []string {
	frames := []string{ownerFrame(path.Root)}
	for _, step := range path.Steps {
		if step.Omitted {
			frames = append(frames, "(more objects)")
		} else {
			frames = append(frames, step.Type)
		}
	}
	slices.Reverse(frames)
	return frames
}

func ownerFrame(owner analyze.Owner) string {
	if owner.Kind == analyze.OwnerNone {
		return "orphan"
	}
	return owner.Label()
}

type profileBuilder struct {
	*profile.Profile
	hasTrapped bool
	locations  map[string]*profile.Location
}

func (b *profileBuilder) add(tally analyze.Tally, kind string, frames []string) {
	sample := &profile.Sample{Value: []int64{int64(tally.Pins), int64(tally.Bytes)}, Label: map[string][]string{"frames": {kind}}}
	if b.hasTrapped {
		sample.Value = append(sample.Value, int64(tally.Trapped()))
	}
	for _, frame := range frames {
		sample.Location = append(sample.Location, b.location(cmp.Or(frame, "(unknown)")))
	}
	b.Sample = append(b.Sample, sample)
}

func (b *profileBuilder) location(name string) *profile.Location {
	location := b.locations[name]
	if location == nil {
		id := uint64(len(b.Location) + 1)
		// Without a SystemName, pprof does not cut "<...>" out as if it were C++.
		function := &profile.Function{ID: id, Name: name}
		location = &profile.Location{ID: id, Mapping: b.Mapping[0], Line: []profile.Line{{Function: function}}}
		b.Function, b.Location = append(b.Function, function), append(b.Location, location)
		b.locations[name] = location
	}
	return location
}
