package analyze

import (
	"context"
	"slices"
	"testing"

	"github.com/heapsnap/heapsnap/snapshot"
)

// pinAboveHole sends a heap whose one pin traps 4 MiB in any space that slides.
type pinAboveHole struct{ spaces []snapshot.Space }

func (s pinAboveHole) Send(_ context.Context, to snapshot.Sink) error {
	const start, hole = 0x100000, 4 << 20
	records := []snapshot.Record{
		snapshot.Types{{ID: 1, Name: "Buffer"}},
		snapshot.SnapshotStart{},
		snapshot.Blocks{{Address: start, Reserved: 2 * hole, Used: hole + 16, Space: 1}},
		snapshot.Objects{Addresses: []snapshot.Address{start + hole}, Sizes: []uint64{16}, Types: []snapshot.TypeID{1}, EdgeCounts: []uint32{0}},
		snapshot.Pins{{Object: start + hole}},
		snapshot.SnapshotEnd{},
	}
	for _, space := range s.spaces {
		records = append(records, space)
	}
	for _, record := range records {
		if err := to.Write(record); err != nil {
			return err
		}
	}
	return nil
}

func checkOne(t *testing.T, heap *Heap, measured, checked Metric) LimitResult {
	t.Helper()
	budgetOn := func(metric Metric) Budget {
		limit, err := ParseLimit(metric, "1000")
		if err != nil {
			t.Fatal(err)
		}
		return Budget{Limits: []Limit{limit}}
	}
	return budgetOn(checked).Check(heap.Measure(budgetOn(measured)), nil).Results[0]
}

func TestTrappedBytesAreUnknownWithoutAPolicy(t *testing.T) {
	for name, test := range map[string]struct {
		spaces  []snapshot.Space
		outcome Outcome
		verdict Soundness
	}{
		"defined late": {[]snapshot.Space{{ID: 1, Policy: snapshot.SlidesWithinBlock}}, OutcomeOver, SoundnessOK},
		"unset":        {[]snapshot.Space{{ID: 1, Policy: snapshot.PolicyUnknown}}, OutcomeUndecided, SoundnessOK},
		"later policy": {[]snapshot.Space{{ID: 1, Policy: 77}}, OutcomeUndecided, SoundnessOK},
		"undefined":    {nil, OutcomeUndecided, SoundnessCorrupt},
	} {
		t.Run(name, func(t *testing.T) {
			heap := loadStream(t, pinAboveHole{test.spaces}, LoadOptions{})
			expect(t, "outcome", checkOne(t, heap, MetricTrappedBytes, MetricTrappedBytes).Outcome, test.outcome)
			d, known := heap.Diagnose(), test.outcome == OutcomeOver
			if (d.Fragmentation != nil) != known || (d.Pins.TrappedBytes != nil) != known || (len(d.Warnings) == 0) != known || d.Finding(NotPins) != nil {
				t.Errorf("got %+v", d)
			}
			v, err := Verify(t.Context(), pinAboveHole{test.spaces}, VerifyOptions{})
			if err != nil {
				t.Fatal(err)
			}
			expect(t, "verdict", v.Verdict, test.verdict)
		})
	}
}

func TestMetricThatWasNotMeasuredDoesNotPass(t *testing.T) {
	heap := loadSketch(t, "a Bytes 4096\npin handle a")
	expect(t, "measured", checkOne(t, heap, MetricPinnedBytes, MetricPinnedBytes).Outcome, OutcomeOver)
	result := checkOne(t, heap, MetricPinnedObjects, MetricPinnedBytes)
	if result.Outcome != OutcomeUndecided || result.Value != nil {
		t.Errorf("got %+v", result)
	}
}

func TestAllObjectsAreTestedByTheirOwnPins(t *testing.T) {
	heap := loadSketch(t, `
		all Array 16 ->plain ->flagged ->handled ->runtimes
		plain Plain 16
		flagged Flagged 16
		handled Handled 16
		runtimes Runtimes 16
		root static all all
		pin flag flagged
		pin handle handled
		pin flag runtimes runtime`)
	for where, want := range map[string][]string{
		"kind!=flag": {"Array", "Handled", "Plain"},
		"kind=flag":  {"Flagged", "Runtimes"},
	} {
		paths := heap.Paths(PathOptions{Where: selectorOf(t, where), AllObjects: true}).Paths
		types := each(paths, func(p Path) string { return p.Steps[len(p.Steps)-1].Type })
		expect(t, where, slices.Sorted(slices.Values(types)), want)
	}
}

func TestTopCountsTheDominatorsThatItLeavesOut(t *testing.T) {
	heap := loadSketch(t, repeated(30, "o$i Leaf 16\nroot static s$i o$i"))
	for most, want := range map[int]uint64{0: 30, 7: 23, 30: 0, 100: 0} {
		top, err := heap.Top(t.Context(), most)
		if err != nil {
			t.Fatal(err)
		}
		expect(t, "left out", *top.DominatorsLeftOut, want)
	}
}
