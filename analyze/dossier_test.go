package analyze

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/heapsnap/heapsnap/sim"
)

func TestDossiersHaveThePathsOfTheirOwnPins(t *testing.T) {
	for _, scenario := range []string{"handle-leak", "ffi-literals", "large"} {
		run, err := sim.NewRun(scenario, 1, "snapshots=1")
		if err != nil {
			t.Fatal(err)
		}
		heap, err := Load(t.Context(), run, LoadOptions{})
		if err != nil {
			t.Fatal(err)
		}
		dossiers, leftOut := heap.Dossiers(Selector{}, 100)
		var pins uint64
		for _, d := range dossiers {
			where, err := ParseSelector(d.Selector(), equals(KeyType, d.Type))
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(heap.Paths(PathOptions{Where: where}).Paths, d.Paths); diff != "" {
				t.Errorf("%s, %s:\n%s", scenario, where, diff)
			}
			pins += d.Pins
		}
		if want := heap.Pins(Selector{}).Totals.Pins; pins != want || want == 0 || leftOut != 0 {
			t.Errorf("%s: the dossiers have %d pins of %d, and %d are left out", scenario, pins, want, leftOut)
		}
	}
}
