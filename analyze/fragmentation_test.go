package analyze

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestTrappedBytesByPolicy(t *testing.T) {
	const pinAboveData = "free 1000\nlive T 400\npinned T 16\nafter T 200\nfree 72\nroot static S live\nroot static S after\npin handle pinned\n"
	sparse := func(pins string) string {
		return repeated(8, "block size-classes reserve=16KiB slot=1KiB\no$i T 1KiB\nroot static S o$i\n"+pins)
	}
	for name, test := range map[string]struct {
		sketch        string
		free, trapped uint64
	}{
		"within a block, nothing passes a pin":  {"block slides-within-block\n" + pinAboveData, 1072, 1000},
		"across blocks, objects fill the hole":  {"block slides-across-blocks\n" + pinAboveData, 1072, 800},
		"a space that never moves traps none":   {"block never-moves\n" + pinAboveData, 1072, 0},
		"garbage below a pin is trapped too":    {"junk T 504\nb T 16\npin handle b", 0, 504},
		"a hidden object is no garbage":         {"table T 504 hidden\nb T 16\npin handle b", 0, 0},
		"a collectable pin holds nothing":       {"free 504\nb T 16\npin flag b", 504, 0},
		"the runtime's pin above takes it":      {"block slides-within-block\nfree 504\nb T 16\nfree 80\nr T 16\nfree 40\nc T 16\npin handle b\npin handle r runtime\npin handle c", 624, 40},
		"a nursery loses only the small gaps":   {"block copies reserve=4MiB\nfree 504\na T 16\nfree 512\nb T 16\npin handle a\npin handle b", 1016, 504},
		"pins keep sparse blocks from emptying": {sparse("pin handle o$i"), 8 * 15 << 10, 7 * 16 << 10},
		"sparse blocks without pins":            {sparse(""), 8 * 15 << 10, 0},
	} {
		usage := loadSketch(t, test.sketch).Fragmentation().Usage
		expect(t, name, [2]uint64{usage.FreeBytes, usage.TrappedBytes}, [2]uint64{test.free, test.trapped})
	}
}

const twoAtTheTop = `
	block slides-within-block
	free 5MB
	a Bytes 16
	b Bytes 16
	block slides-within-block
	free 2MB
	c Bytes 16
	pin handle a site=A
	pin handle b site=B
	pin handle c site=C`

func TestWhatIfNamesThePinsThatInherit(t *testing.T) {
	heap := loadSketch(t, twoAtTheTop)
	alone := heap.Fragmentation(selectorOf(t, "site=A")).WhatIf
	expect(t, "recovered", alone.RecoveredBytes, 0)
	expect(t, "heirs", alone.StillHeldBy, []Heir{{Source{Key: KeySite, Name: "B", PinKind: "handle"}, 1, []string{"handle"}, 5e6}})

	both := heap.Fragmentation(selectorOf(t, "site=A"), selectorOf(t, "site=B")).WhatIf
	expect(t, "prediction", []uint64{both.RecoveredBytes, both.FootprintBytes, both.LargestHoleBytes}, []uint64{5e6, 2e6 + 48, 2e6})
}

// With the pin in place, a compaction moves the large object to the first block, and
// leaves its hole under the pin.
func TestAGainIsMemoryThatTheHeapHoldsToday(t *testing.T) {
	heap := loadSketch(t, `
		block slides-within-block reserve=4MB rank=1
		small Bytes 16
		block slides-within-block reserve=4MB rank=2
		large Bytes 1MB
		free 100kB
		a Bytes 16
		pin handle a site=A
		root static S small
		root static S large`)
	w := heap.Fragmentation(selectorOf(t, "site=A")).WhatIf
	expect(t, "footprints", []uint64{w.CompactedBytes, w.FootprintBytes}, []uint64{2.1e6 + 32, 1e6 + 32})
	expect(t, "recovered", w.RecoveredBytes, 100_000)
	expect(t, "planned", heap.Diagnose().Plan[0].GainBytes, 100_000)
}

func TestWhatIfReleasesBlocks(t *testing.T) {
	heap := loadSketch(t, repeated(3, "block slides-across-blocks reserve=1MB\nfree 500kB\nb$i Bytes 16\npin handle b$i"))
	expect(t, "blocks", heap.Fragmentation(Selector{}).WhatIf.BlocksReleased, 2)
}

func showFix(f Fix) string {
	return fmt.Sprintf("%s %d %d", strings.Join(each(f.Sources, func(s Source) string { return s.Name }), "+"), f.GainBytes, f.CumulativeBytes)
}

func TestPlan(t *testing.T) {
	expect(t, "pins that help only together", each(loadSketch(t, twoAtTheTop).Diagnose().Plan, showFix), []string{"A+B 5000000 5000000", "C 2000000 7000000"})

	d := loadSketch(t, "block slides-within-block\n"+repeated(100, "free 1000\nm$i Bytes 4096\npin handle m$i site=Many")+
		"block slides-within-block\nfree 3MB\nfew Bytes 24\npin handle few site=Few").Diagnose()
	expect(t, "the fewest pins trap most", each(d.Plan, showFix), []string{"Few 3000000 3000000", "Many 100000 3100000"})

	d = loadSketch(t, "free 3MB\na Bytes 16\nb Bytes 16\npin handle a site=A\npin stack b site=Read").Diagnose()
	expect(t, "who holds the rest", each(d.AfterPlan, func(h Heir) string { return h.Name }), []string{"Read"})
	expect(t, "a stack pin on top", each(d.Plan, showFix), []string{})
}

// A randomCell is an object or a gap in a random block.
type randomCell struct {
	words uint64
	what  string // free, garbage, live, runtime, or the site that pins it
}

func drawBlocks(t *rapid.T) [][]randomCell {
	cell := rapid.Custom(func(t *rapid.T) randomCell {
		return randomCell{rapid.Uint64Range(2, 200).Draw(t, "words"), rapid.SampledFrom([]string{"free", "free", "garbage", "live", "live", "A", "B", "C", "runtime"}).Draw(t, "what")}
	})
	return rapid.SliceOfN(rapid.SliceOfN(cell, 1, 30), 1, 9).Draw(t, "blocks")
}

func sketchBlocks(policy string, blocks [][]randomCell) string {
	var b strings.Builder
	for i, block := range blocks {
		fmt.Fprintln(&b, "block", policy)
		for j, c := range block {
			name := fmt.Sprintf("o%d_%d", i, j)
			if c.what == "free" {
				fmt.Fprintln(&b, "free", 8*c.words)
				continue
			}
			fmt.Fprintln(&b, name, "T", 8*c.words)
			switch c.what {
			case "garbage":
			case "live":
				fmt.Fprintln(&b, "root static S", name)
			case "runtime":
				fmt.Fprintln(&b, "pin handle", name, "runtime")
			default:
				fmt.Fprintln(&b, "pin handle", name, "site="+c.what)
			}
		}
	}
	return b.String()
}

// slideWithin is the footprint after sliding, with the pins of some sites in place.
func slideWithin(blocks [][]randomCell, sites string) (footprint uint64) {
	for _, block := range blocks {
		var offset, cursor uint64
		for _, c := range block {
			offset += 8 * c.words
			if c.what == "runtime" || strings.Contains(sites, c.what) {
				cursor = offset
			} else if c.what != "free" && c.what != "garbage" {
				cursor += 8 * c.words
			}
		}
		footprint += cursor
	}
	return footprint
}

func TestPredictionsAgreeWithBruteForce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		blocks := drawBlocks(t)
		heap := loadSketch(t, sketchBlocks("slides-within-block", blocks))
		result, pinned := heap.Fragmentation(selectorOf(t, "site=A")), slideWithin(blocks, "ABC")
		if got, want := result.Usage.TrappedBytes, pinned-slideWithin(blocks, ""); got != want {
			t.Fatalf("trapped %d, want %d", got, want)
		}
		if got, want := result.WhatIf.FootprintBytes, slideWithin(blocks, "BC"); got != want {
			t.Fatalf("predicted footprint %d, want %d", got, want)
		}
		left := "ABC"
		for _, fix := range heap.Diagnose().Plan {
			for _, source := range fix.Sources {
				left = strings.ReplaceAll(left, source.Name, "")
			}
			if want := pinned - slideWithin(blocks, left); fix.CumulativeBytes != want {
				t.Fatalf("the plan promises %d, want %d", fix.CumulativeBytes, want)
			}
		}
	})
}

func TestBlameAndMapsAddUp(t *testing.T) {
	policies := []string{"slides-within-block", "slides-across-blocks", "copies", "never-moves", "size-classes reserve=48000 slot=400"}
	rapid.Check(t, func(t *rapid.T) {
		heap := loadSketch(t, sketchBlocks(rapid.SampledFrom(policies).Draw(t, "policy"), drawBlocks(t)))
		result := heap.Fragmentation(Selector{})
		var blamed uint64
		for _, suspect := range result.Blame {
			blamed += suspect.Trapped()
		}
		if trapped := result.Usage.TrappedBytes; blamed != trapped || result.WhatIf.RecoveredBytes != trapped {
			t.Fatalf("trapped %d, but blamed %d, and unpinning all recovers %d", trapped, blamed, result.WhatIf.RecoveredBytes)
		}
		detail := rapid.IntRange(1, 50).Draw(t, "detail")
		for _, block := range result.Spaces[0].Blocks {
			var length, pinned uint64
			regions := heap.MapBlock(block.Address, detail)
			for _, region := range regions {
				if region.Offset != length || region.TrappedBytes > 0 && region.Pin == nil {
					t.Fatalf("bad region %+v at %d", region, length)
				}
				length, pinned = length+region.Size(), pinned+region.PinnedBytes
			}
			if length != block.FootprintBytes || pinned != block.PinnedBytes || len(regions) > 4*detail+1 {
				t.Fatalf("%d regions cover %d bytes, %d pinned, of %+v", len(regions), length, pinned, block)
			}
		}
	})
}
