package live_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source"
	"github.com/heapsnap/heapsnap/testkit/dotnettest"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

func wantWithin(t *testing.T, percent float64, what string, got, want uint64) {
	t.Helper()
	off := 100 * (float64(got) - float64(want)) / float64(want)
	t.Logf("%s: recorded %d, real %d, off by %+.2f%%", what, got, want, off)
	if !(math.Abs(off) <= percent) {
		t.Errorf("%s is off by more than %v%%", what, percent)
	}
}

// A swept heap has free space that the snapshot's own collection takes away.
func TestFiguresAreThoseFromBeforeTheSnapshot(t *testing.T) {
	dotnettest.Each(t, dotnettest.All, func(t *testing.T, r dotnettest.Runtime) {
		p := r.Start(t, "keep:130", "compact", "compact", "sweep", "thin", "sweep")
		truth := p.Memory()
		resident := heaptest.Resident(t, p.PID)
		var later uint64
		c := record(t, p, source.DotnetOptions{}, func() {
			p.Do("native:200")
			later = heaptest.Resident(t, p.PID)
		})
		first, second := c.Heaps[0], c.Heaps[1]
		wantWithin(t, 1, "committed", first.Figure(snapshot.FigureCommitted), truth.Committed)
		wantWithin(t, 1, "footprint before", first.Figure(snapshot.FigureFootprintBefore), truth.Footprint)
		wantWithin(t, 1, "free before", first.Figure(snapshot.FigureFreeBytesBefore), truth.Free)
		wantWithin(t, 2, "resident", first.Figure(snapshot.FigureResident), resident)
		if free := first.Figure(snapshot.FigureFreeBytes); free > truth.Free/10 {
			t.Errorf("%d bytes are still free, so the figures could be from after the collection", free)
		}
		if !r.Server { // which gives memory back by itself, between the two readings
			wantWithin(t, 2, "resident later", second.Figure(snapshot.FigureResident), later)
		}
		if native := second.Figure(snapshot.FigureResidentNative) - first.Figure(snapshot.FigureResidentNative); native < 200e6 {
			t.Errorf("native memory grew by only %d", native)
		}
		var parts uint64
		for kind := snapshot.FigureResidentHeap; kind <= snapshot.FigureResidentFiles; kind++ {
			parts += first.Figure(kind)
		}
		if parts != first.Figure(snapshot.FigureResident) || first.Figure(snapshot.FigureResidentHeap) < truth.Footprint*99/100 {
			t.Errorf("the parts do not fit: %v", first.Figures)
		}
	})
}

func TestEachCollectionHasItsReasonAndTotals(t *testing.T) {
	dotnettest.Each(t, dotnettest.All, func(t *testing.T, r dotnettest.Runtime) {
		p := r.Start(t, "keep:20", "scatter:100", "compact", "sweep")
		truth := make(map[uint64]dotnettest.Memory)
		c := record(t, p, source.DotnetOptions{}, func() {
			for _, step := range []string{"collect:0", "compact", "sweep"} {
				p.Do("leak:20", step)
				truth[uint64(p.Figures().Collections)] = p.Memory()
			}
			p.Do("garbage:1000")
		})
		for number, want := range truth {
			totals := make(map[snapshot.EventKind]uint64)
			for _, e := range c.EventList {
				if e.ID == number {
					totals[e.Kind] = e.Size
				}
			}
			inBackground := slices.ContainsFunc(c.EventsOf(snapshot.EventCollectionStart), func(e snapshot.Event) bool {
				return e.ID == number && e.Flags&snapshot.Concurrent != 0
			})
			if inBackground { // the program allocates meanwhile, and the runtime sends no committed bytes at the end
				wantWithin(t, 1, "footprint after a sweep", totals[snapshot.EventFootprint], want.Footprint)
				wantWithin(t, 1, "free after a sweep", totals[snapshot.EventFreeBytes], want.Free)
				continue
			}
			got := [...]uint64{totals[snapshot.EventFootprint], totals[snapshot.EventFreeBytes], totals[snapshot.EventCommitted]}
			if got != [...]uint64{want.Footprint, want.Free, want.Committed} {
				t.Errorf("collection %d: footprint, free and committed are %v, and the runtime says %+v", number, got, want)
			}
		}
		var reasons []string
		for _, e := range c.EventsOf(snapshot.EventCollectionStart) {
			reasons = append(reasons, c.Symbols[e.Name].Text)
		}
		if reasons = slices.Compact(reasons); !slices.Equal(reasons, []string{"snapshot", "induced", "allocation", "snapshot"}) {
			t.Errorf("the reasons are %q", reasons)
		}
	})
}

func TestTheCollectorIsNamed(t *testing.T) {
	dotnettest.Each(t, dotnettest.Workstation, func(t *testing.T, r dotnettest.Runtime) {
		for settings, want := range map[string]string{
			"DOTNET_gcServer=0": "regions, workstation collector",
			"DOTNET_gcServer=1 DOTNET_GCDynamicAdaptationMode=0 DOTNET_GCHeapCount=1": "regions, server collector with 1 heap",
			"DOTNET_gcServer=1 DOTNET_GCDynamicAdaptationMode=1":                      "regions, server collector with dynamic adaptation",
		} {
			command := r.Command(t, "collect")
			command.Env = append(command.Env, strings.Fields(settings)...)
			if got := record(t, dotnettest.Spawn(t, command).Ready(), source.DotnetOptions{}).Origin.Details; !strings.HasPrefix(got, want) {
				t.Errorf("%s: %q", settings, got)
			}
		}
	})
}

func TestAWarningComesBeforeASnapshotThatMayNotFit(t *testing.T) {
	dotnettest.Each(t, dotnettest.Workstation, func(t *testing.T, r dotnettest.Runtime) {
		for step, warns := range map[string]bool{"keep:5": false, "keep:90": true} {
			command := r.Command(t, step)
			command.Env = append(command.Env, "DOTNET_GCHeapHardLimit=0xA000000")
			c := heaptest.NewCapture()
			var said []string
			options := source.DotnetOptions{Every: 1, Count: 2, Say: func(message string) { said = append(said, message) }}
			if err := find(t, dotnettest.Spawn(t, command).Ready()).Record(t.Context(), c, options); err != nil {
				t.Fatal(err)
			}
			if c.Heaps[0].Figure(snapshot.FigureContainerLimit) > 0 {
				t.Log("the tests run in a container, whose limit decides")
			} else if strings.Contains(said[1], "may not fit") != warns || strings.Contains(said[len(said)-2], "may not fit") {
				t.Errorf("%s: %q", step, said)
			}
			if c.Origin.HeapLimit != 0xA000000 {
				t.Errorf("the limit is %d", c.Origin.HeapLimit)
			}
		}
	})
}
