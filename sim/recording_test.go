package sim_test

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/sim"
	"github.com/heapsnap/heapsnap/snapshot"
)

// These tests hold what the analyzer says of a whole recording against what the program did.

// scatter pins buffers among garbage, at a site.
func scatter(m *sim.Machine, site string, count int) (pins []*sim.Pin) {
	bytes := m.Type("Byte[]")
	for range count {
		m.In(site, func() {
			m.Garbage(bytes, 15, 4096)
			buffer := m.NewBytes(bytes, 4096)
			m.Keep(buffer)
			pins = append(pins, m.Pin(buffer))
		})
	}
	return pins
}

func release(pins []*sim.Pin) {
	for _, pin := range pins {
		pin.Release()
	}
}

func collectAndSnapshot(m *sim.Machine) {
	m.Collect()
	m.Snapshot("")
}

func TestAnEarlierSnapshotThatWasWorseIsNamed(t *testing.T) {
	for _, collector := range []sim.Collector{sim.Regions, sim.Nursery} {
		r := record(t, &sim.Run{Collector: collector, Workload: func(m *sim.Machine) {
			collectAndSnapshot(m)
			few, many := scatter(m, "Few", 20), scatter(m, "Many", 400)
			collectAndSnapshot(m)
			release(many[300:])
			collectAndSnapshot(m)
			release(append(few, many[:300]...))
			collectAndSnapshot(m)
		}})
		d := r.load(t, 0).Diagnose()
		if w := d.Worst; w == nil || *d.WorstSnapshot != 2 || w.Culprit.Name != "Many" || w.Objects != 400 || d.Snapshot.Number != 4 {
			t.Fatalf("%s: the worst is %+v", collector, w)
		}
		if d.Worst.FootprintBytes != r.truth.Snapshots[1].Footprint || d.Worst.TrappedBytes != r.load(t, 2).Fragmentation().Usage.TrappedBytes {
			t.Errorf("%s: snapshot 2 is not %+v", collector, d.Worst)
		}
		for number := 1; number <= 3; number++ {
			if w := r.load(t, number).Diagnose().Worst; w != nil {
				t.Errorf("%s: snapshot %d is no better than %+v", collector, number, w)
			}
		}
	}
}

// outlast pins some buffers for so many collections.
func outlast(m *sim.Machine, site string, count, collections int) []*sim.Pin {
	m.CollectYoung()
	bytes := m.Type("Byte[]")
	var pins []*sim.Pin
	m.In(site, func() {
		for range count {
			pins = append(pins, m.Pin(m.NewBytes(bytes, 64)))
		}
	})
	for range collections {
		m.CollectYoung()
	}
	return pins
}

func TestPinsThatNoSnapshotHoldsAreReported(t *testing.T) {
	r := record(t, &sim.Run{Collector: sim.Regions, Workload: func(m *sim.Machine) {
		held := outlast(m, "Held", 30, 12)
		collectAndSnapshot(m)
		release(held)
		release(outlast(m, "Brief", 500, 9))
		release(outlast(m, "Long", 150, 25))
		release(outlast(m, "Instant", 7, 0))
		collectAndSnapshot(m)
		outlast(m, "Late", 3, 10)
	}})
	d := r.load(t, 0).Diagnose()
	want := []analyze.LastingPins{{Site: new("Long"), Pins: 150, Survived: 25}, {Site: new("Late"), Pins: 3, StillOpen: 3, Survived: 10}}
	if diff := cmp.Diff(want, d.Events.Lasting); diff != "" || d.Verdict != analyze.VerdictLastingPins {
		t.Errorf("%s\n%s", d.Verdict, diff)
	}

	between, err := analyze.DiffWithin(t.Context(), r.Capture, analyze.DiffOptions{FirstToLast: true, History: analyze.PinHistory})
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(&analyze.PassingPins{Pins: 657, Met: 650, Site: new("Brief")}, between.Passing); diff != "" {
		t.Error(diff)
	}
}

func TestPinsThatMerelyTurnOverAreLeftToTheSnapshot(t *testing.T) {
	d := record(t, &sim.Run{Collector: sim.Regions, Workload: func(m *sim.Machine) {
		for range 5 {
			release(outlast(m, "Read", 50, 12))
		}
		outlast(m, "Read", 50, 1)
		collectAndSnapshot(m)
	}}).load(t, 0).Diagnose()
	if len(d.Events.Lasting) > 0 {
		t.Errorf("%+v", d.Events.Lasting)
	}
}

func TestEventsAloneTellTheOpenPins(t *testing.T) {
	r := record(t, &sim.Run{Collector: sim.Regions, Workload: func(m *sim.Machine) {
		release(outlast(m, "Read", 40, 19)[:15])
		m.Snapshot("")
	}})
	r.Records = slices.DeleteFunc(r.Records, func(record snapshot.Record) bool {
		switch record.(type) {
		case snapshot.Origin, snapshot.Events, snapshot.Symbols, snapshot.Stacks:
			return false
		}
		return true
	})
	d := r.load(t, 0).Diagnose()
	if e := d.Events; d.Complete || *e.Collections != 20 || *e.Pins != 40 || *e.OpenPins != 25 || *e.MostPinsMet != 40 ||
		e.Samples[0].Number != 1 || e.Samples[len(e.Samples)-1].Number != 20 {
		t.Errorf("complete %t, with %+v", d.Complete, e)
	}
}
