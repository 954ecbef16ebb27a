package compact_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/heapsnap/heapsnap/internal/compact"
)

// runsOf cuts a layout's objects into runs, and returns them as its objects.
func runsOf(l layout) layout {
	var runs []object
	for i, o := range l.objects {
		if i > 0 && l.objects[i-1].End() == o.Start {
			run := &runs[len(runs)-1]
			if taken := l.objects[i-1].pinned; taken || o.pinned == run.pinned {
				run.Size += o.Size
				continue
			}
		}
		runs = append(runs, o)
	}
	return layout{l.blocks, runs}
}

// extents places each run by the word-for-word rule, and measures the blocks.
func extents(l layout) []uint64 {
	l = runsOf(l)
	used := make([]uint64, len(l.blocks))
	for i, address := range slideAcross(l) {
		for b, block := range l.blocks {
			if block.Start <= address && address < block.End() {
				used[b] = max(used[b], address+l.objects[i].Size-block.Start)
			}
		}
	}
	return used
}

// regionsOf numbers each pin by its object. It shifts the blocks so that the
// collector's order is the reverse of their addresses.
func regionsOf(l layout) *compact.Regions {
	regions := &compact.Regions{MinGap: minGap}
	for b, block := range l.blocks {
		shift := uint64(len(l.blocks)-b) << 20
		regions.Enter(compact.Span{Start: block.Start + shift, Size: block.Size})
		for i, o := range l.objects {
			span := compact.Span{Start: o.Start + shift, Size: o.Size}
			switch {
			case o.block != b:
			case o.pinned:
				regions.Pinned(span, i)
			default:
				regions.Movable(span)
			}
		}
	}
	return regions
}

func TestRegionsFollowTheRuleWhicheverPinsStay(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := drawLayout(t)
		regions := regionsOf(l)
		for range 4 {
			after := layout{l.blocks, slices.Clone(l.objects)}
			for i, o := range after.objects {
				after.objects[i].pinned = o.pinned && rapid.Bool().Draw(t, "stays")
			}
			got, _ := regions.Compact(func(i int) bool { return after.objects[i].pinned })
			if want := extents(after); !slices.Equal(got, want) {
				t.Fatalf("the regions end at %v, want %v", got, want)
			}
		}
	})
}

func TestReleasingAPinCanGrowTheHeap(t *testing.T) {
	// The gap below the first pin holds the last object of the second region, but
	// not the run that it joins once the second pin is released.
	regions := compact.Regions{MinGap: minGap}
	regions.Enter(compact.Span{Start: 0x1000, Size: 0x140})
	regions.Pinned(compact.Span{Start: 0x1110, Size: 0x20}, 0)
	regions.Enter(compact.Span{Start: 0x2000, Size: 0x1000})
	regions.Pinned(compact.Span{Start: 0x2000, Size: 0x20}, 1)
	regions.Movable(compact.Span{Start: 0x2020, Size: 0x20})
	regions.Movable(compact.Span{Start: 0x2040, Size: 0x100})

	kept, _ := regions.Compact(func(int) bool { return true })
	released, _ := regions.Compact(func(pin int) bool { return pin == 0 })
	if !slices.Equal(kept, []uint64{0x130, 0x40}) || !slices.Equal(released, []uint64{0x130, 0x140}) {
		t.Errorf("the regions end at %#x with both pins, and at %#x with one", kept, released)
	}
}

func TestWorkDoesNotGrowWithLooseRuns(t *testing.T) {
	regions := compact.Regions{MinGap: minGap}
	regions.Enter(compact.Span{Size: 1 << 30})
	for i := range uint64(100_000) {
		regions.Movable(compact.Span{Start: 64 * i, Size: 32})
	}
	if used, _ := regions.Compact(nil); regions.Work() > 2 || used[0] != 32*100_000 {
		t.Errorf("%d steps leave %d bytes", regions.Work(), used[0])
	}
}
