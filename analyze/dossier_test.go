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

func TestFindingsStepsAndPinsLeadToTheirOwnDossiersAndPaths(t *testing.T) {
	heap := loadSketch(t, `
		block slides-within-block
		free 9000000
		a Buffer 64
		free 8000000
		b Buffer 64
		block slides-within-block
		free 5000000
		c Bitmap 64
		root static A a
		root static B b
		pin handle a site=Read
		pin handle b site=Read
		pin handle c site=Draw`)
	dossiers, _ := heap.BriefDossiers(Selector{}, 10, 1)
	expect(t, "the paths given, and in all", []int{len(dossiers[0].Paths), dossiers[0].PathCount}, []int{1, 2})
	d := heap.Diagnose()
	for i, site := range []string{"Read", "Draw"} {
		expect(t, "the dossier's site", dossiers[i].Name, site)
		expect(t, "the dossiers of step "+site, d.Plan[i].Among(dossiers), []int{i})
	}
	expect(t, "the dossiers of the orphan", d.Finding(OrphanPin).Among(dossiers), []int{1})
	expect(t, "the dossiers of the scattered pins", d.Finding(ScatteredPins).Among(dossiers), []int{0})
	for _, o := range heap.CostliestPins(Selector{}, 2) {
		expect(t, "the root of its path", dossiers[0].Path(dossiers[0].PathOf[o.Address]).Root, *o.Owner)
	}
}

func TestMapsGiveEachPinARegionWhileThereAreFew(t *testing.T) {
	heap := loadSketch(t, `
		block slides-across-blocks
		free 9000000
		a String 24
		b ByteArray 4112
		c String 16
		pin handle a
		pin handle b
		pin handle c`)
	pinnedSizes := func(detail int) (sizes []uint64) {
		for _, r := range heap.MapSpaces(detail)[0].Stretches[0].Regions {
			if r.PinnedBytes > 0 {
				sizes = append(sizes, r.PinnedBytes)
			}
		}
		return sizes
	}
	expect(t, "with room for three", pinnedSizes(3), []uint64{24, 4112, 16})
	expect(t, "with room for two", pinnedSizes(2), []uint64{4152})
}
