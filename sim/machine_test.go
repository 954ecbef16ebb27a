package sim_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/heapsnap/heapsnap/sim"
	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

func TestMistakesInAWorkloadAreErrors(t *testing.T) {
	for want, mistake := range map[string]func(*sim.Machine, sim.Type){
		"the object was collected": func(m *sim.Machine, pair sim.Type) {
			var lost sim.Object
			m.In("make", func() { lost = m.New(pair) })
			m.Collect()
			m.New(pair) // takes its row
			m.Pin(lost)
		},
		"the object is null":          func(m *sim.Machine, _ sim.Type) { m.Pin(sim.Object{}) },
		"slot 2 is outside":           func(m *sim.Machine, pair sim.Type) { m.Get(m.New(pair), 2) },
		"slot -1 is outside":          func(m *sim.Machine, pair sim.Type) { m.Set(m.New(pair), -1, sim.Object{}) },
		"the type is not one":         func(m *sim.Machine, _ sim.Type) { m.New(sim.Type{}) },
		"a type needs a name":         func(m *sim.Machine, _ sim.Type) { m.Type("") },
		"cannot allocate -1":          func(m *sim.Machine, pair sim.Type) { m.NewArray(pair, -1) },
		"cannot allocate 0":           func(m *sim.Machine, pair sim.Type) { m.NewBytes(pair, 1<<30+1) },
		"a sleep of -1ns":             func(m *sim.Machine, _ sim.Type) { m.Sleep(-1) },
		"the literals of A>>b cannot": func(m *sim.Machine, _ sim.Type) { m.Set(m.Compile("A>>b", "c"), 0, sim.Object{}) },
	} {
		run := sim.Run{Workload: func(m *sim.Machine) {
			m.In("Test.Method", func() { mistake(m, m.Type("Pair", "first", "second")) })
		}}
		if err := run.Send(t.Context(), heaptest.NewCapture()); err == nil || !strings.HasPrefix(err.Error(), "sim: in Test.Method: "+want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestWrongRunsAreRefused(t *testing.T) {
	idle := func(*sim.Machine) {}
	for want, run := range map[string]sim.Run{
		"no Workload":                     {},
		"use sliding, regions or nursery": {Workload: idle, Collector: "g1"},
		"young is 100;":                   {Workload: idle, Young: 100},
		"a multiple of 16KiB":             {Workload: idle, Block: 100},
		"use at least 8MiB":               {Workload: idle, Limit: 5 << 20},
		"growth is -1":                    {Workload: idle, Growth: -1},
	} {
		capture := heaptest.NewCapture()
		if err := run.Send(t.Context(), capture); err == nil || !strings.Contains(err.Error(), want) || len(capture.Records) > 0 {
			t.Errorf("got %v and %d records, want %q and none", err, len(capture.Records), want)
		}
	}
}

func forever(m *sim.Machine) {
	for bytes := m.Type("Bytes"); ; {
		m.Garbage(bytes, 1, 1000)
	}
}

func TestARunEndsWithItsContextOrItsSink(t *testing.T) {
	errFull := errors.New("the disk is full")
	for _, want := range []error{context.Canceled, errFull} {
		ctx, cancel := context.WithCancel(t.Context())
		run := sim.Run{Workload: forever, Young: 16 << 10}
		err := run.Send(ctx, heaptest.SinkFunc(func(record snapshot.Record) error {
			if _, isEvents := record.(snapshot.Events); !isEvents {
				return nil
			}
			if errors.Is(want, errFull) {
				return errFull
			}
			cancel()
			return nil
		}))
		if cancel(); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func TestAWorkloadsOwnPanicIsNotSwallowed(t *testing.T) {
	defer func() {
		if cause := recover(); cause != "mine" {
			t.Errorf("recovered %v", cause)
		}
	}()
	record(t, &sim.Run{Workload: func(*sim.Machine) { panic("mine") }})
}

func TestStacksNameTheSiteUnderThePlumbing(t *testing.T) {
	onEachCollector(t, func(t *testing.T, collector sim.Collector) {
		r := record(t, &sim.Run{Collector: collector, Workload: func(m *sim.Machine) {
			m.In("App.Open", func() {
				m.Through("Helper.Pin", func() {
					m.Pin(m.NewBytes(m.Type("Bytes"), 10))
					m.Mark("pinned")
					m.Snapshot("inside")
				})
			})
		}})
		heap := r.Heaps[0]
		stack := heap.Pins[0].Stack
		if r.Site(stack) != "App.Open" || r.last().Pins[0].Site != "App.Open" || len(r.Stacks[stack]) != 5 {
			t.Errorf("the site is %q in %d frames, and in truth %q", r.Site(stack), len(r.Stacks[stack]), r.last().Pins[0].Site)
		}
		if mark := r.EventList[heap.EventsBefore-1]; mark.Kind != snapshot.EventMark || r.Symbols[mark.Name].Text != "pinned" {
			t.Errorf("the last event is %+v", mark)
		}
		if len(heap.Roots) != 1 || heap.Roots[0].Kind != snapshot.OwnerThread || heap.Roots[0].Object != heap.Pins[0].Object {
			t.Errorf("the local is recorded as %+v", heap.Roots)
		}
	})
}

func TestAnObjectStaysPinnedUntilItsLastPinEnds(t *testing.T) {
	onEachCollector(t, func(t *testing.T, collector sim.Collector) {
		r := record(t, &sim.Run{Collector: collector, Workload: func(m *sim.Machine) {
			o := m.NewBytes(m.Type("Bytes"), 10)
			first, second := m.Pin(o), m.Pin(o)
			first.Release()
			first.Release()
			m.Snapshot("")
			second.Release()
			m.Snapshot("")
		}})
		if len(r.Heaps[0].Pins) != 1 || len(r.Heaps[1].Pins) != 0 {
			t.Errorf("%d pins and then %d, want 1 and 0", len(r.Heaps[0].Pins), len(r.Heaps[1].Pins))
		}
	})
}
