package callsite

import (
	"cmp"
	"math"
	"slices"

	"github.com/heapsnap/heapsnap/source/internal/metadata"
)

// These stand in a Bound for an offset of IL.
const (
	noStatement = -1
	epilog      = -3
)

// A stretch is the range of a method's IL in which a call must lie. It is empty
// if the map does not tell.
type stretch struct {
	start, end uint32
	single     bool // it is one entry of the map
	mapped     bool // and the call's code lies in that entry
}

func (s stretch) holds(offset uint32) bool { return offset >= s.start && offset < s.end }

// stretchOf reads the map. The code of an inlined method often belongs to no
// statement there, and is then placed by its neighbours.
func stretchOf(frame Frame) stretch {
	bounds := slices.SortedFunc(slices.Values(frame.Map), func(a, b metadata.Bound) int {
		return cmp.Or(cmp.Compare(a.Native, b.Native), cmp.Compare(a.IL, b.IL))
	})
	before, after := splitAt(bounds, frame.Return-1)
	if len(before) > 0 && before[len(before)-1].IL >= 0 {
		s := lastStatement(before, bounds)
		s.mapped = true
		return s
	}
	if frame.JumpsTo != 0 {
		// A slow path jumps back to just after the test that chose it.
		beforeTest, _ := splitAt(bounds, frame.JumpsTo-1)
		return lastStatement(beforeTest, bounds)
	}
	// Up to the first return, code lies between that of the statements around it.
	// After that come the pieces that the JIT has moved out of the way.
	s := lastStatement(before, bounds)
	next := slices.IndexFunc(after, func(b metadata.Bound) bool { return b.IL >= 0 })
	isMoved := slices.ContainsFunc(before, func(b metadata.Bound) bool { return b.IL == epilog })
	if isMoved || !s.single || next < 0 || uint32(after[next].IL) <= s.start {
		return stretch{}
	}
	end := uint32(after[next].IL)
	return stretch{start: s.start, end: end, single: end == s.end}
}

// splitAt parts sorted bounds into those that start at or before an offset, and the others.
func splitAt(bounds []metadata.Bound, native uint32) (before, after []metadata.Bound) {
	cut := slices.IndexFunc(bounds, func(b metadata.Bound) bool { return b.Native > native })
	if cut < 0 {
		return bounds, nil
	}
	return bounds[:cut], bounds[cut:]
}

// lastStatement returns the IL of the last statement in a run of bounds, unless a
// prolog or an epilog has followed it.
func lastStatement(run, all []metadata.Bound) stretch {
	for len(run) > 0 && run[len(run)-1].IL == noStatement {
		run = run[:len(run)-1]
	}
	if len(run) == 0 || run[len(run)-1].IL < 0 {
		return stretch{}
	}
	start := run[len(run)-1].IL
	s := stretch{start: uint32(start), end: math.MaxUint32, single: true}
	for _, b := range all {
		if b.IL > start {
			s.end = min(s.end, uint32(b.IL))
		}
	}
	return s
}
