package analyze_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/sim"
	"github.com/heapsnap/heapsnap/snapshot"
)

var verifiedCollectors = []sim.Collector{sim.Sliding, sim.Regions, sim.Nursery}

// A witnessedRun keeps the truth of the records that it sends.
type witnessedRun struct {
	*sim.Run
	truth *sim.Truth
}

func (r *witnessedRun) Send(ctx context.Context, to snapshot.Sink) (err error) {
	r.truth, err = r.Record(ctx, to)
	return err
}

func verifyScenario(t *testing.T, scenario string, seed uint64, settings ...string) (*analyze.Verification, *sim.Truth) {
	t.Helper()
	run, err := sim.NewRun(scenario, seed, settings...)
	if err != nil {
		t.Fatal(err)
	}
	witnessed := &witnessedRun{Run: run}
	return verified(t, witnessed, analyze.VerifyOptions{}), witnessed.truth
}

func TestHealthyScenariosAreSound(t *testing.T) {
	variants := map[string][][]string{
		"socket-server": {{"pool=none"}, {"pool=pinned"}, {"pool=slab"}, {"pool=on-use"}, {"pinned-regions=demote"}, {"limit=16MiB"}},
		"ffi-literals":  {{"unpin=never"}, {"unpin=after-call"}},
		"missing-pin":   {{"fault=none"}},
		"wild-write":    {{"fault=none"}},
		"large":         {{"objects=20000"}},
	}
	for _, scenario := range sim.Scenarios() {
		if variants[scenario.Name] == nil {
			variants[scenario.Name] = [][]string{{}}
		}
		for _, settings := range variants[scenario.Name] {
			for _, collector := range verifiedCollectors {
				got, _ := verifyScenario(t, scenario.Name, 1, append(settings, "collector="+string(collector))...)
				if got.Verdict != analyze.SoundnessOK || len(got.Problems)+len(got.NotChecked) > 0 {
					t.Errorf("%s is %s: %v; not checked: %q", got.RuntimeDetails, got.Verdict, got.Counts, got.NotChecked)
				}
			}
		}
	}
}

// forEachFault gives each kind of fault 100 seeds, which take the collectors in turn.
func forEachFault(t *testing.T, kinds map[sim.FaultKind][]string, check func(t *testing.T, seed uint64, kinds []string, settings ...string)) {
	for fault, problemKinds := range kinds {
		t.Run(string(fault), func(t *testing.T) {
			for seed := range uint64(100) {
				check(t, seed, problemKinds, "fault="+string(fault), fmt.Sprint("collector=", verifiedCollectors[seed%3]), "calls=6")
			}
		})
	}
}

func isGuilty(call analyze.Happening, fault sim.Fault) bool {
	return call.ID == fault.CallID && call.Name == fault.Call && call.Stack[0] == fault.Site
}

func TestWildWritesAreTracedToTheirCall(t *testing.T) {
	forEachFault(t, map[sim.FaultKind][]string{
		sim.BadPointer: {"dangling-reference"}, sim.BadSize: {"overlap", "outside-block"},
		sim.BadRoot: {"dangling-root"}, sim.SkippedBarrier: {"not-remembered"},
	}, func(t *testing.T, seed uint64, kinds []string, settings ...string) {
		onTimer := seed%4 == 3
		if onTimer {
			settings = append(settings, "watch=timer", "every=25ms")
		}
		got, truth := verifyScenario(t, "wild-write", seed, settings...)
		if len(truth.Faults) != 1 || got.Verdict != analyze.SoundnessCorrupt {
			t.Fatalf("%s is %s, with the faults %v", got.RuntimeDetails, got.Verdict, truth.Faults)
		}
		fault, c := truth.Faults[0], got.Culprit
		for _, p := range got.Problems {
			if !slices.Contains(kinds, p.Kind) || p.Address != fault.Address {
				t.Errorf("%s: %q is not %+v", got.RuntimeDetails, p.Summary, fault)
			}
		}
		named := slices.ContainsFunc(c.Calls, func(call analyze.Happening) bool { return isGuilty(call, fault) })
		if c.FirstBad.Number != fault.Snapshot || c.LastGood.Number != fault.Snapshot-1 || !named || !onTimer && len(c.Calls) > 1 {
			t.Errorf("%s: the culprit %+v is not %+v", got.RuntimeDetails, c, fault)
		}
	})
}

func TestMissingPinsAreTracedToTheirCall(t *testing.T) {
	forEachFault(t, map[sim.FaultKind][]string{
		sim.MovedWhileLent: {"moved-while-lent"}, sim.FreedWhileLent: {"freed-while-lent"},
	}, func(t *testing.T, seed uint64, kinds []string, settings ...string) {
		got, truth := verifyScenario(t, "missing-pin", seed, append(settings, "young=256KiB", "snapshots=1")...)
		if len(truth.Faults) != 1 || len(got.Problems) != 1 || got.Verdict != analyze.SoundnessCorrupt {
			t.Fatalf("%s has the problems %v, and the faults %v", got.RuntimeDetails, got.Counts, truth.Faults)
		}
		if p, fault := got.Problems[0], truth.Faults[0]; p.Kind != kinds[0] || p.Address != fault.Address || !isGuilty(*p.Call, fault) {
			t.Errorf("%s: %q is not %+v", got.RuntimeDetails, p.Summary, fault)
		}
	})
}
