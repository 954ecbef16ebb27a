package analyze

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/heapsnap/heapsnap/sim"
	"github.com/heapsnap/heapsnap/snapshot"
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
			if diff := cmp.Diff(heap.Paths(PathOptions{Where: where}).Paths, d.Paths, cmpopts.IgnoreFields(Path{}, "AlsoHeld")); diff != "" {
				t.Errorf("%s, %s:\n%s", scenario, where, diff)
			}
			pins += d.Pins
		}
		if want := heap.Pins(Selector{}).Totals.Pins; pins != want || want == 0 || leftOut != 0 {
			t.Errorf("%s: the dossiers have %d pins of %d, and %d are left out", scenario, pins, want, leftOut)
		}
	}
}

// The map of the HTML report finds a pin's dossier by its address.
func TestDossierGivesTheRuntimesAddress(t *testing.T) {
	stream := history{record: func(r *snapshot.Recorder) {
		r.BeginSnapshot(snapshot.SnapshotStart{})
		r.Object(0x1000, 4096, r.Type("ByteArray"), snapshot.Prefixed)
		r.Pin(snapshot.Pin{Object: 0x1000})
		r.EndSnapshot(snapshot.SnapshotEnd{NoBlocks: true})
	}}
	dossiers, _ := loadStream(t, stream, LoadOptions{}).Dossiers(Selector{}, 1)
	expect(t, "addresses", dossiers[0].Addresses, []snapshot.Address{0x1000 + snapshot.PrefixBytes})
}
