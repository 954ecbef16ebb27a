package callsite

import (
	"slices"

	"github.com/heapsnap/heapsnap/source/internal/metadata"
)

func (a *assembly) placeOf(method metadata.Token, offset uint32) metadata.Place {
	if a.pdb == nil {
		return metadata.Place{}
	}
	if place, ok := a.pdb.PlaceOf(method, offset); ok {
		return place
	}
	return metadata.Place{}
}

// fileOf returns a method's place without a line.
func (a *assembly) fileOf(method metadata.Token) metadata.Place {
	return metadata.Place{File: a.placeOf(method, ^uint32(0)).File}
}

// placeOfHiddenCall places a call whose target the IL does not show, given the
// stretch that it lies in. A virtual call is the likeliest to hide its target.
func (a *assembly) placeOfHiddenCall(method metadata.Token, s stretch) metadata.Place {
	offsets := a.virtualCalls(method, s)
	if len(offsets) == 0 {
		offsets = []uint32{s.start, s.end - 1}
	}
	place := a.placeOf(method, offsets[0])
	if slices.ContainsFunc(offsets, func(offset uint32) bool { return a.placeOf(method, offset) != place }) {
		place.Line = 0
	}
	return place
}

// virtualCalls returns the offsets of those that lie in a stretch.
func (a *assembly) virtualCalls(method metadata.Token, s stretch) (offsets []uint32) {
	for _, call := range a.body(method).Calls {
		if call.Virtual && s.holds(call.Offset) {
			offsets = append(offsets, call.Offset)
		}
	}
	return offsets
}
