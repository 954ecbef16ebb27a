package compact_test

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/heapsnap/heapsnap/internal/compact"
)

const minGap = 16

type object struct {
	compact.Span
	block  int
	pinned bool
}

// A layout is blocks and their survivors, both in address order.
type layout struct {
	blocks  []compact.Span
	objects []object
}

// drawLayout makes gaps that are 0 or at least minGap, as a sound heap has them.
func drawLayout(t *rapid.T) (l layout) {
	size := rapid.Map(rapid.Uint64Range(2, 12), func(words uint64) uint64 { return 8 * words })
	gap := rapid.OneOf(rapid.Just(uint64(0)), size)
	cursor := uint64(0x1000)
	for block := range rapid.IntRange(1, 4).Draw(t, "blocks") {
		start := cursor
		for range rapid.IntRange(0, 12).Draw(t, "objects") {
			span := compact.Span{Start: cursor + gap.Draw(t, "gap"), Size: size.Draw(t, "size")}
			l.objects = append(l.objects, object{span, block, rapid.IntRange(0, 3).Draw(t, "pinned") == 3})
			cursor = span.End()
		}
		cursor += size.Draw(t, "tail")
		l.blocks = append(l.blocks, compact.Span{Start: start, Size: cursor - start})
		cursor += 8 + gap.Draw(t, "between blocks")
	}
	return l
}

// slideAcross reads Spur's rule word for word. The stretch from one block to
// the next counts as a pinned object.
func slideAcross(l layout) (addresses []uint64) {
	var pins []compact.Span
	for _, o := range l.objects {
		if o.pinned {
			pins = append(pins, o.Span)
		}
	}
	for i := 1; i < len(l.blocks); i++ {
		pins = append(pins, compact.Span{Start: l.blocks[i-1].End(), Size: l.blocks[i].Start - l.blocks[i-1].End()})
	}
	to := l.blocks[0].Start
	for _, o := range l.objects {
		if o.pinned {
			addresses = append(addresses, o.Start)
			continue
		}
		for {
			lowest := o.Span
			for _, pin := range pins {
				if pin.Start >= to && pin.Start < lowest.Start {
					lowest = pin
				}
			}
			if gap := lowest.Start - to; lowest == o.Span || gap == o.Size || gap >= o.Size+minGap {
				break
			}
			to = lowest.End()
		}
		addresses = append(addresses, to)
		to += o.Size
	}
	return addresses
}

// slideWithin gives each block a cursor, which a pinned object puts at its own end.
func slideWithin(l layout) (addresses []uint64) {
	cursors := make([]uint64, len(l.blocks))
	for _, o := range l.objects {
		at := max(cursors[o.block], l.blocks[o.block].Start)
		if o.pinned {
			at = o.Start
		}
		addresses = append(addresses, at)
		cursors[o.block] = at + o.Size
	}
	return addresses
}

type outcome struct {
	Used  []uint64
	Holes []compact.Hole
}

// survey finds the extents and the holes by looking at every byte.
func survey(l layout, addresses []uint64) (want outcome) {
	taken := make(map[uint64]bool)
	for i, o := range l.objects {
		for offset := range o.Size {
			taken[addresses[i]+offset] = true
		}
	}
	for i, block := range l.blocks {
		top := block.Start
		for at := block.Start; at < block.End(); at++ {
			if !taken[at] {
				continue
			}
			if at > top {
				want.Holes = append(want.Holes, compact.Hole{Span: compact.Span{Start: top, Size: at - top}, Block: i})
			}
			top = at + 1
		}
		want.Used = append(want.Used, top-block.Start)
	}
	return want
}

// slide drives a Slider. With runs it offers each stretch of movable objects to
// PlaceRun first, and then returns no addresses worth reading.
func slide(l layout, across, runs bool) (addresses []uint64, got outcome) {
	slider := compact.Slider{AcrossBlocks: across, MinGap: minGap}
	rest := l.objects
	for block, span := range l.blocks {
		slider.Enter(span)
		for len(rest) > 0 && rest[0].block == block {
			count, total := 0, uint64(0)
			for ; count < len(rest) && rest[count].block == block && !rest[count].pinned; count++ {
				total += rest[count].Size
			}
			switch {
			case rest[0].pinned:
				slider.Pin(rest[0].Span)
				addresses, rest = append(addresses, rest[0].Start), rest[1:]
			case runs && slider.PlaceRun(total):
				rest = rest[count:]
			default:
				addresses, rest = append(addresses, slider.Place(rest[0].Size)), rest[1:]
			}
		}
	}
	got.Used, got.Holes = slider.Finish()
	return addresses, got
}

func TestSliderFollowsTheRules(t *testing.T) {
	for name, rule := range map[string]func(layout) []uint64{"across": slideAcross, "within": slideWithin} {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			l := drawLayout(t)
			wantAddresses := rule(l)
			want := survey(l, wantAddresses)
			addresses, got := slide(l, name == "across", false)
			if !slices.Equal(addresses, wantAddresses) {
				t.Fatalf("placed at %#x, want %#x", addresses, wantAddresses)
			}
			_, inRuns := slide(l, name == "across", true)
			if diff := cmp.Diff([]outcome{want, want}, []outcome{got, inRuns}, cmpopts.EquateEmpty()); diff != "" {
				t.Fatalf("one by one, and in runs (-want +got):\n%s", diff)
			}
		}))
	}
}

func TestSliderLeavesNoGapBelowTheMinimum(t *testing.T) {
	for size, want := range map[uint64]uint64{64: 0, 56: 80, 48: 0, 72: 80} {
		slider := compact.Slider{AcrossBlocks: true, MinGap: minGap}
		slider.Enter(compact.Span{Size: 1000})
		slider.Pin(compact.Span{Start: 64, Size: 16})
		if got := slider.Place(size); got != want {
			t.Errorf("with a gap of 64, %d bytes go to %d, want %d", size, got, want)
		}
	}
}

func TestSliderFindsNoHoleBetweenOverlappingObjects(t *testing.T) {
	slider := compact.Slider{MinGap: minGap}
	slider.Enter(compact.Span{Size: 1000})
	slider.Place(100)
	slider.Pin(compact.Span{Start: 64, Size: 16})
	if used, holes := slider.Finish(); used[0] != 100 || len(holes) > 0 {
		t.Errorf("used %d with holes %v, want 100 and none", used[0], holes)
	}
}

// evacuateByHand empties the emptiest unpinned block for as long as the others
// have room for its survivors.
func evacuateByHand(blocks []compact.SlotBlock, slots uint64) (freed []int) {
	var movable []int
	var live uint64
	for i, block := range blocks {
		if block.Live == 0 {
			freed = append(freed, i)
		} else if !block.Pinned {
			movable, live = append(movable, i), live+block.Live
		}
	}
	sparse := len(movable) > 5 && float64(live)/float64(uint64(len(movable))*slots) < 0.666
	for sparse && uint64(len(movable)-1)*slots >= live {
		emptiest := 0
		for at, i := range movable {
			if blocks[i].Live <= blocks[movable[emptiest]].Live {
				emptiest = at
			}
		}
		freed = append(freed, movable[emptiest])
		movable = slices.Delete(movable, emptiest, emptiest+1)
	}
	slices.Sort(freed)
	return freed
}

func TestEvacuateFollowsTheRule(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		slots := rapid.Uint64Range(2, 30).Draw(t, "slots")
		blocks := make([]compact.SlotBlock, rapid.IntRange(0, 20).Draw(t, "blocks"))
		for i := range blocks {
			blocks[i].Live = rapid.Uint64Range(0, slots).Draw(t, "live")
			blocks[i].Pinned = blocks[i].Live > 0 && rapid.IntRange(0, 4).Draw(t, "pinned") == 4
		}
		if got, want := compact.Evacuate(blocks, slots), evacuateByHand(blocks, slots); !slices.Equal(got, want) {
			t.Fatalf("freed %v, want %v", got, want)
		}
	})
}

func TestEvacuateThresholds(t *testing.T) {
	for _, c := range []struct {
		blocks int
		live   uint64
		freed  int
	}{{5, 1, 0}, {6, 1, 5}, {6, 665, 2}, {6, 666, 0}} {
		blocks := slices.Repeat([]compact.SlotBlock{{Live: c.live}}, c.blocks)
		if got := compact.Evacuate(blocks, 1000); len(got) != c.freed {
			t.Errorf("%d blocks with %d of 1000 slots live: %d freed, want %d", c.blocks, c.live, len(got), c.freed)
		}
	}
}

func TestFragmentsFollowsTheRule(t *testing.T) {
	const usableFrom = 48
	rapid.Check(t, func(t *rapid.T) {
		l := drawLayout(t)
		block := l.blocks[0]
		l.objects = slices.DeleteFunc(l.objects, func(o object) bool { return o.block > 0 })
		var pinned, wantUsable, wantWasted []compact.Span
		var addresses []uint64
		for _, o := range l.objects {
			pinned, addresses = append(pinned, o.Span), append(addresses, o.Start)
		}
		surveyed := survey(l, addresses)
		for _, hole := range surveyed.Holes {
			if hole.Size >= usableFrom {
				wantUsable = append(wantUsable, hole.Span)
			} else {
				wantWasted = append(wantWasted, hole.Span)
			}
		}
		if used := surveyed.Used[0]; block.Size-used >= usableFrom {
			wantUsable = append(wantUsable, compact.Span{Start: block.Start + used, Size: block.Size - used})
		}
		if usable, wasted := compact.Fragments(block, pinned, usableFrom); !slices.Equal(usable, wantUsable) || !slices.Equal(wasted, wantWasted) {
			t.Fatalf("usable %v and wasted %v, want %v and %v", usable, wasted, wantUsable, wantWasted)
		}
	})
}
