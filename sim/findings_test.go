package sim_test

import (
	"slices"
	"testing"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/sim"
)

func diagnose(t *testing.T, name string, collector sim.Collector, settings ...string) (analyze.Diagnosis, recording) {
	t.Helper()
	r := record(t, scenario(t, name, collector, 1, settings...))
	return r.load(t, 0).Diagnose(), r
}

func requireNothingAboveInfo(t *testing.T, d analyze.Diagnosis) {
	t.Helper()
	for _, f := range d.Findings {
		if f.Severity != analyze.SeverityInfo {
			t.Errorf("%s: %s %s, which traps %d bytes", d.RuntimeDetails, f.Severity, f.Kind, f.Trapped())
		}
	}
}

// With -v this prints the table of strategies in docs/simulator.md.
func TestPoolStrategies(t *testing.T) {
	trapped := make(map[string]uint64)
	for _, pool := range []string{"none", "pinned", "slab", "on-use"} {
		d, _ := diagnose(t, "socket-server", sim.Regions, "pool="+pool)
		trapped[pool] = d.Fragmentation.TrappedBytes
		t.Logf("%-6s %3d pinned, footprint %9d, trapped %9d: %s", pool, d.Pins.Objects, d.Fragmentation.FootprintBytes, trapped[pool], d.Verdict)
		requireInManual(t, d.Pins.Objects, d.Fragmentation.FootprintBytes, trapped[pool])
		if scattered := d.Finding(analyze.ScatteredPins) != nil; scattered != (pool == "none") {
			t.Errorf("pool=%s: scattered-pins is %v", pool, scattered)
		}
	}
	if trapped["none"] < max(10*trapped["pinned"], 1<<20) {
		t.Errorf("trapped bytes are %v", trapped)
	}
}

func TestHealthyScenariosGetNothingAboveInfo(t *testing.T) {
	onEachCollector(t, func(t *testing.T, collector sim.Collector) {
		for name, setting := range map[string]string{"steady": "snapshots=4", "socket-server": "pool=pinned", "ffi-literals": "unpin=after-call"} {
			d, _ := diagnose(t, name, collector, setting)
			requireNothingAboveInfo(t, d)
		}
	})
}

func TestFFILiteralsAreFoundWithTheirMethods(t *testing.T) {
	onEachCollector(t, func(t *testing.T, collector sim.Collector) {
		d, r := diagnose(t, "ffi-literals", collector)
		var methods []string
		for _, pin := range r.last().Pins {
			if pin.Literal && !slices.Contains(methods, pin.LiteralOf) {
				methods = append(methods, pin.LiteralOf)
			}
		}
		f := d.Finding(analyze.PinnedLiteral)
		if f == nil || !slices.Equal(slices.Sorted(slices.Values(f.Methods)), slices.Sorted(slices.Values(methods))) {
			t.Fatalf("the finding is %+v, want the methods %q", f, methods)
		}
		// Only where literals can move does pinning them cost anything.
		if costly := collector == sim.Sliding; costly && (d.Verdict != string(f.Kind) || f.Trapped() < 1<<20) || !costly && f.Trapped() > 0 {
			t.Errorf("the verdict is %s, and the literals trap %d bytes", d.Verdict, f.Trapped())
		}
	})
}

func TestHandleLeakIsFoundAtItsSite(t *testing.T) {
	for _, collector := range []sim.Collector{sim.Regions, sim.Nursery} {
		d, r := diagnose(t, "handle-leak", collector)
		leaks := r.last().Pins
		for _, kind := range []analyze.FindingKind{analyze.GrowingPins, analyze.OrphanPin} {
			if f := d.Finding(kind); f == nil || *f.Site != leaks[0].Site || f.Objects != uint64(len(leaks)) {
				t.Errorf("%s: %s is %+v, want %d objects from %s", collector, kind, f, len(leaks), leaks[0].Site)
			}
		}
	}
}

func TestAnAllocationFailsAlthoughEnoughIsFree(t *testing.T) {
	for collector, settings := range map[sim.Collector][]string{
		sim.Regions: {"limit=24MiB"},
		sim.Sliding: {"limit=9MiB", "young=1MiB", "upload=5MiB"},
		sim.Nursery: {"limit=9MiB", "upload=3MiB"},
	} {
		d, r := diagnose(t, "socket-server", collector, settings...)
		f := d.AllocationFailure
		if f == nil || !d.Complete || f.Bytes != r.truth.FailedAllocation {
			t.Errorf("%s: the failure is %+v, want one of %d bytes", collector, f, r.truth.FailedAllocation)
		} else if *f.FreeBytes < f.Bytes || *f.LargestHoleBytes >= f.Bytes {
			t.Errorf("%s: %d bytes failed with %d free and a hole of %d", collector, f.Bytes, *f.FreeBytes, *f.LargestHoleBytes)
		}
	}
}
