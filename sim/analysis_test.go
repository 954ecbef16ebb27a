package sim_test

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/sim"
	"github.com/heapsnap/heapsnap/snapshot"
)

// These tests hold the analyzer against what the simulator knows without it.

// load analyzes a snapshot, counted from 1, or with 0 the last.
func (r recording) load(t testing.TB, number int) *analyze.Heap {
	t.Helper()
	heap, err := analyze.Load(t.Context(), r.Capture, analyze.LoadOptions{Snapshot: number, History: analyze.PinHistory})
	if err != nil {
		t.Fatal(err)
	}
	return heap
}

func selector(t testing.TB, text string) analyze.Selector {
	t.Helper()
	s, err := analyze.ParseSelector(text)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// pinsByAddress groups the pins of live objects, and counts the other objects.
func pinsByAddress(truth sim.SnapshotTruth) (live map[snapshot.Address][]sim.PinTruth, collectable uint64) {
	live = make(map[snapshot.Address][]sim.PinTruth)
	for _, pin := range truth.Pins {
		if pin.Collectable {
			collectable++
		} else {
			live[pin.Address] = append(live[pin.Address], pin)
		}
	}
	return live, collectable
}

func TestAnalyzerAgreesOnTotalsAndPins(t *testing.T) {
	var orphans, literals, collectables int
	onRandomRuns(t, 20, func(t *testing.T, run *sim.Run, program *randomProgram) {
		r := record(t, run)
		for i, truth := range r.truth.Snapshots {
			heap := r.load(t, i+1)
			d := heap.Diagnose()
			if !d.Complete || len(d.Warnings) > 0 {
				t.Errorf("snapshot %d: %+v", i+1, d.Status)
			}
			got := [...]uint64{d.Heap.Objects, d.Heap.Bytes, d.Fragmentation.FootprintBytes, d.Fragmentation.FreeBytes, d.Fragmentation.GarbageBytes}
			want := [...]uint64{uint64(len(truth.Objects)), truth.Bytes, truth.Footprint, truth.Footprint - truth.Bytes, truth.GarbageBytes}
			if got != want {
				t.Errorf("snapshot %d: objects, bytes, footprint, free and garbage are %v, want %v", i+1, got, want)
			}
			live, collectable := pinsByAddress(truth)
			objects := heap.Pins(selector(t, "all")).Objects
			if len(objects) != len(live) || d.Pins.CollectableObjects != collectable {
				t.Fatalf("snapshot %d: %d pinned and %d collectable, want %d and %d", i+1, len(objects), d.Pins.CollectableObjects, len(live), collectable)
			}
			for _, o := range objects {
				checkPinnedObject(t, o, live[o.Address])
				checkOrphan(t, o, live[o.Address][0], program.atSnapshot[i])
				literals += len(o.LiteralOf)
			}
			orphans += len(heap.Pins(selector(t, "orphan")).Objects)
			collectables += int(collectable)
		}
	})
	if min(orphans, literals, collectables) < 100 {
		t.Errorf("too few to tell: %d orphans, %d literals and %d collectable objects", orphans, literals, collectables)
	}
}

func checkPinnedObject(t *testing.T, o analyze.PinnedObject, pins []sim.PinTruth) {
	t.Helper()
	sites, kinds := make(map[string]bool), make(map[string]bool)
	for _, pin := range pins {
		sites[pin.Site], kinds[pin.Kind.String()] = true, true
	}
	oldest := pins[0]
	var methods []string
	if oldest.LiteralOf != "" {
		methods = []string{oldest.LiteralOf}
	}
	if o.Pins != uint64(len(pins)) || o.Size != oldest.Size || *o.Age != oldest.Age ||
		!slices.Equal(o.Sites, slices.Sorted(maps.Keys(sites))) || !slices.Equal(o.Kinds, slices.Sorted(maps.Keys(kinds))) ||
		o.Literal != oldest.Literal || (o.Value != nil) != oldest.Literal || !slices.Equal(o.LiteralOf, methods) {
		t.Errorf("got %+v\nwant %+v", o, pins)
	}
}

func checkOrphan(t *testing.T, o analyze.PinnedObject, pin sim.PinTruth, g graph) {
	t.Helper()
	orphan := o.Owner.Kind == analyze.OwnerNone
	_, inCycle := g.distances(g.slots[pin.Object]...)[pin.Object]
	switch {
	case orphan == pin.Orphan:
	case orphan && inCycle: // of pinned objects that only hold one another, the analyzer picks one
	case g.methods[pin.Object] != "": // and a method is its own owner
	default:
		t.Errorf("%v is owned by %+v, but is in truth %+v", o.Address, *o.Owner, pin)
	}
}

// nearestOwners finds, by one search from each, the statics and live methods
// that are fewest steps away from each object.
func nearestOwners(g graph, truth sim.SnapshotTruth) map[sim.Object][]string {
	roots := slices.Clone(g.statics[:])
	for _, pin := range truth.Pins {
		if pin.Kind.IsRoot() {
			roots = append(roots, pin.Object)
		}
	}
	nearest, steps := make(map[sim.Object][]string), make(map[sim.Object]int)
	consider := func(name string, from sim.Object) {
		for object, distance := range g.distances(from) {
			switch best := cmp.Or(steps[object], math.MaxInt); {
			case distance+1 < best:
				nearest[object], steps[object] = []string{name}, distance+1
			case distance+1 == best:
				nearest[object] = append(nearest[object], name)
			}
		}
	}
	for i, object := range g.statics {
		consider(staticName(i), object)
	}
	for object := range g.distances(roots...) {
		if name := g.methods[object]; name != "" {
			consider(name, object)
		}
	}
	return nearest
}

func TestAnalyzerFindsTheNearestOwner(t *testing.T) {
	onRandomRuns(t, 12, func(t *testing.T, run *sim.Run, program *randomProgram) {
		r := record(t, run)
		for i, truth := range r.truth.Snapshots {
			live, _ := pinsByAddress(truth)
			nearest := nearestOwners(program.atSnapshot[i], truth)
			for _, o := range r.load(t, i+1).Pins(selector(t, "all")).Objects {
				want := nearest[live[o.Address][0].Object]
				named := o.Owner.Kind == analyze.OwnerStatic || o.Owner.Kind == analyze.OwnerMethod
				if named != (len(want) > 0) || named && !slices.Contains(want, o.Owner.Name) {
					t.Errorf("snapshot %d: %v is owned by %+v, want one of %q", i+1, o.Address, *o.Owner, want)
				}
			}
		}
	})
}

func TestBlameAddsUpToTrapped(t *testing.T) {
	onRandomRuns(t, 12, func(t *testing.T, run *sim.Run, _ *randomProgram) {
		r := record(t, run)
		for i := range r.Heaps {
			heap := r.load(t, i+1)
			var byObject, bySite uint64
			for _, o := range heap.Pins(selector(t, "all")).Objects {
				byObject += *o.TrappedBytes
			}
			for _, group := range heap.Groups(selector(t, "all"), analyze.KeySite).Groups {
				bySite += group.Trapped()
			}
			if trapped := heap.Fragmentation().Usage.TrappedBytes; byObject != trapped || bySite != trapped {
				t.Errorf("snapshot %d: %d bytes are trapped, but objects are blamed for %d and sites for %d", i+1, trapped, byObject, bySite)
			}
		}
	})
}

// TestWhatIfIsWhatHappens predicts the gain from releasing some pins, then
// releases them and collects. The prediction keeps their objects alive, and so
// does the program.
func TestWhatIfIsWhatHappens(t *testing.T) {
	gains := make(map[sim.Collector]uint64)
	for _, unpin := range []string{"site=Nowhere", "site=Program.Step1", "site~Program.Step"} {
		onRandomRuns(t, 16, func(t *testing.T, run *sim.Run, p *randomProgram) {
			p.finish = func() { p.unpinBetweenSnapshots(unpin[len("site="):]) }
			// A pin in the nursery costs collections, not footprint.
			p.pinsOld = run.Collector == sim.Nursery
			r := record(t, run)
			before := len(r.Heaps) - 1
			predicted := r.load(t, before).Fragmentation(selector(t, unpin)).WhatIf
			was, is := r.truth.Snapshots[before-1].Footprint, r.last().Footprint
			// Regions change their order in a collection, so the next one packs them anew.
			settled := predicted.CompactedBytes == was || run.Collector == sim.Regions
			if !settled || predicted.FootprintBytes != is || predicted.GainBytes != int64(predicted.CompactedBytes-is) {
				t.Errorf("%s: the footprint went from %d to %d, not from %d to %d", unpin, was, is, predicted.CompactedBytes, predicted.FootprintBytes)
			}
			if predicted.RecoveredBytes > 0 {
				gains[run.Collector]++
			}
		})
	}
	for _, collector := range collectors {
		if gains[collector] < 8 {
			t.Errorf("%s gained in only %d runs", collector, gains[collector])
		}
	}
}
