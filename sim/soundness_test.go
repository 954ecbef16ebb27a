package sim_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/sim"
	"github.com/heapsnap/heapsnap/snapshot"
)

func TestRandomRunsAreSoundAndReplay(t *testing.T) {
	onRandomRuns(t, 24, func(t *testing.T, run *sim.Run, program *randomProgram) {
		r := record(t, run)
		checkHealthy(t, r)
		for i, heap := range r.Heaps {
			truth, graph, recorded := r.truth.Snapshots[i], program.atSnapshot[i], heap.ByAddress()
			if len(recorded) != len(truth.Objects) {
				t.Fatalf("snapshot %d has %d objects, want %d", i+1, len(recorded), len(truth.Objects))
			}
			for object := range graph.distances(graph.statics[:]...) {
				var got, want []snapshot.Address
				for _, edge := range recorded[truth.Objects[object]].Edges {
					got = append(got, edge.Target)
				}
				for _, target := range graph.slots[object] {
					if target != (sim.Object{}) {
						want = append(want, truth.Objects[target])
					}
				}
				if truth.Objects[object] == 0 || !slices.Equal(got, want) {
					t.Fatalf("snapshot %d: %v at %v points to %v, want %v", i+1, object, truth.Objects[object], got, want)
				}
			}
			if heap.After == snapshot.AfterCompaction && truth.GarbageBytes > 0 {
				t.Errorf("snapshot %d has %d bytes of garbage after a full collection", i+1, truth.GarbageBytes)
			}
		}
	})
}

func TestRandomRunsAtTheirLimitAreSound(t *testing.T) {
	failures := 0
	onRandomRuns(t, 24, func(t *testing.T, run *sim.Run, _ *randomProgram) {
		run.Limit = 2*run.Young + run.Seed*30<<10
		r := record(t, run)
		checkHealthy(t, r)
		for _, heap := range r.Heaps {
			var reserved uint64
			for _, block := range heap.Blocks {
				reserved += block.Reserved
			}
			if reserved > run.Limit {
				t.Errorf("%d bytes are reserved under a limit of %d", reserved, run.Limit)
			}
		}
		if r.truth.FailedAllocation > 0 {
			failures++
			if e := r.EventList[len(r.EventList)-1]; e.Kind != snapshot.EventAllocationFailed || e.Size != r.truth.FailedAllocation {
				t.Errorf("the last event is %+v", e)
			}
			if last := r.Heaps[len(r.Heaps)-1]; last.EventsBefore != len(r.EventList) || last.Incomplete != "" {
				t.Error("no whole snapshot follows the failure")
			}
		}
	})
	if failures < 24 {
		t.Errorf("only %d runs met their limit", failures)
	}
}

// healthyScenarios are small, and each is a name and its settings.
var healthyScenarios = []string{
	"socket-server connections=150 requests=600 pool=none",
	"socket-server connections=150 requests=600 pool=none pinned-regions=demote",
	"socket-server connections=150 requests=600 pool=pinned",
	"socket-server connections=150 requests=600 pool=slab",
	"socket-server connections=150 requests=600 pool=on-use",
	"ffi-literals scratch=5MiB",
	"ffi-literals scratch=0 unpin=after-call packages=8",
	"handle-leak requests=800",
	"steady requests=800",
	"missing-pin fault=none",
	"wild-write fault=none calls=5",
	"large objects=20k young=256KiB",
}

func TestHealthyScenariosAreSoundAndReplay(t *testing.T) {
	onEachCollector(t, func(t *testing.T, collector sim.Collector) {
		for _, command := range healthyScenarios {
			t.Run(command, func(t *testing.T) {
				words := strings.Fields(command)
				r := record(t, scenario(t, words[0], collector, 1, words[1:]...))
				if len(r.Heaps) < 4 {
					t.Errorf("%d snapshots, want 4 or more", len(r.Heaps))
				}
				checkHealthy(t, r)
			})
		}
	})
}

// eachFault runs a scenario with each kind of fault, on every collector, over
// 100 seeds in all.
func eachFault(t *testing.T, name string, kinds []sim.FaultKind, settings func(seed uint64) []string, check func(*testing.T, recording, sim.Fault)) {
	for _, kind := range kinds {
		t.Run(string(kind), func(t *testing.T) {
			for seed := range uint64(100) {
				r := record(t, scenario(t, name, collectors[seed%3], seed, append(settings(seed), "fault="+string(kind))...))
				if faults := r.truth.Faults; len(faults) != 1 || faults[0].Kind != kind {
					t.Fatalf("seed %d: the faults are %+v", seed, faults)
				}
				if check(t, r, r.truth.Faults[0]); t.Failed() {
					t.Fatalf("seed %d: %+v", seed, r.truth.Faults[0])
				}
			}
		})
	}
}

func TestWildWriteShowsInTheNextSnapshot(t *testing.T) {
	settings := func(seed uint64) []string {
		// In the small young space a collection soon meets the damage.
		return []string{"calls=3", []string{"watch=calls", "watch=timer"}[seed%2], []string{"young=4MiB", "young=32KiB"}[seed/2%2]}
	}
	kinds := []sim.FaultKind{sim.BadPointer, sim.BadSize, sim.BadRoot, sim.SkippedBarrier}
	eachFault(t, "wild-write", kinds, settings, func(t *testing.T, r recording, fault sim.Fault) {
		good, bad := r.Heaps[fault.Snapshot-2], r.Heaps[fault.Snapshot-1]
		if flaws := auditHeap(r.Capture, good); len(flaws) > 0 {
			t.Errorf("the snapshot before has flaws: %v", flaws)
		}
		if flaws := auditHeap(r.Capture, bad); !slices.Equal(flaws, []flaw{{fault.Kind, fault.Address}}) {
			t.Errorf("the snapshot after has the flaws %v", flaws)
		}
		if !slices.ContainsFunc(r.EventList[good.EventsBefore:bad.EventsBefore], func(e snapshot.Event) bool {
			return e.Kind == snapshot.EventCallStart && e.ID == fault.CallID && r.Symbols[e.Name].Text == fault.Call && r.Site(e.Stack) == fault.Site
		}) {
			t.Error("the call is not between the two snapshots")
		}
		v := r.verify(t)
		if v.Verdict != analyze.SoundnessCorrupt || v.Culprit.FirstBad.Number != fault.Snapshot ||
			!slices.ContainsFunc(v.Problems, func(p analyze.Problem) bool { return p.Address == fault.Address }) ||
			!slices.ContainsFunc(v.Culprit.Calls, func(call analyze.Happening) bool { return call.ID == fault.CallID }) {
			t.Errorf("verify says %s, with %+v and %+v", v.Verdict, v.Problems, v.Culprit)
		}
	})
}

func TestMissingPinShowsInTheEvents(t *testing.T) {
	settings := func(uint64) []string { return []string{"calls=8", "young=128KiB", "snapshots=1"} }
	eachFault(t, "missing-pin", []sim.FaultKind{sim.MovedWhileLent, sim.FreedWhileLent}, settings, func(t *testing.T, r recording, fault sim.Fault) {
		if betrayed := checkReplay(t, r); len(betrayed) != 1 || betrayed[fault.CallID] != (flaw{fault.Kind, fault.Address}) {
			t.Errorf("the events show %v", betrayed)
		}
		if p := r.verify(t).Problems; len(p) != 1 || p[0].Address != fault.Address || p[0].Call.ID != fault.CallID {
			t.Errorf("verify finds %+v", p)
		}
	})
}
