package sim_test

import (
	"fmt"
	"testing"

	"github.com/heapsnap/heapsnap/sim"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

var collectors = []sim.Collector{sim.Sliding, sim.Regions, sim.Nursery}

// A recording is a run's records beside its truth.
type recording struct {
	*heaptest.Capture
	truth *sim.Truth
}

func record(t testing.TB, run *sim.Run) recording {
	t.Helper()
	capture := heaptest.NewCapture()
	truth, err := run.Record(t.Context(), capture)
	if err != nil {
		t.Fatal(err)
	}
	return recording{capture, truth}
}

func scenario(t testing.TB, name string, collector sim.Collector, seed uint64, settings ...string) *sim.Run {
	t.Helper()
	run, err := sim.NewRun(name, seed, append(settings, "collector="+string(collector))...)
	if err != nil {
		t.Fatal(err)
	}
	return run
}

func (r recording) last() sim.SnapshotTruth { return r.truth.Snapshots[len(r.truth.Snapshots)-1] }

func onEachCollector(t *testing.T, test func(*testing.T, sim.Collector)) {
	for _, collector := range collectors {
		t.Run(string(collector), func(t *testing.T) { test(t, collector) })
	}
}

// onRandomRuns runs a test for each collector and seed.
func onRandomRuns(t *testing.T, seeds uint64, test func(*testing.T, *sim.Run, *randomProgram)) {
	onEachCollector(t, func(t *testing.T, collector sim.Collector) {
		for seed := range seeds {
			t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
				program := &randomProgram{pinsAreRoots: collector != sim.Sliding}
				run := &sim.Run{
					Collector: collector, Seed: seed, Workload: program.run,
					Young: 16 << 10 << (seed % 3), Block: 32 << 10 << (seed % 2), DemotePins: seed%4 == 3,
				}
				test(t, run, program)
			})
		}
	})
}
