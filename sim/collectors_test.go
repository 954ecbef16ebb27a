package sim_test

import (
	"testing"

	"github.com/heapsnap/heapsnap/sim"
	"github.com/heapsnap/heapsnap/snapshot"
)

// blockOf returns the block that holds an object in a snapshot, counted from 0.
func (r recording) blockOf(index int, o sim.Object) (found snapshot.Block) {
	for _, block := range r.Heaps[index].Blocks {
		if uint64(r.truth.Snapshots[index].Objects[o]-block.Address) < block.Reserved {
			found = block
		}
	}
	return found
}

func (r recording) spaceOf(index int, o sim.Object) string {
	return r.Spaces[r.blockOf(index, o).Space].Name
}

func TestWhereObjectsLive(t *testing.T) {
	// Each row is an object's space when it is new, and after one and two collections.
	type spaces [3]string
	want := map[sim.Collector]map[string]spaces{
		sim.Sliding: {
			"small": {"young", "old", "old"}, "pinned": {"old", "old", "old"}, "large": {"old", "old", "old"},
			"for life": {"old", "old", "old"}, "literal": {"young", "old", "old"},
		},
		sim.Regions: {
			"small": {"gen0", "gen1", "gen2"}, "pinned": {"gen0", "gen1", "gen2"}, "large": {"large", "large", "large"},
			"for life": {"pinned", "pinned", "pinned"}, "literal": {"frozen", "frozen", "frozen"},
		},
		sim.Nursery: {
			"small": {"nursery", "major", "major"}, "pinned": {"nursery", "nursery", "nursery"}, "large": {"large", "large", "large"},
			"for life": {"major", "major", "major"}, "literal": {"interned", "interned", "interned"},
		},
	}
	onEachCollector(t, func(t *testing.T, collector sim.Collector) {
		var objects map[string]sim.Object
		r := record(t, &sim.Run{Collector: collector, Block: 128 << 10, Workload: func(m *sim.Machine) {
			bytes := m.Type("Bytes")
			objects = map[string]sim.Object{
				"small": m.NewBytes(bytes, 10), "pinned": m.NewBytes(bytes, 4000), "large": m.NewBytes(bytes, 1<<20),
				"for life": m.NewPinned(bytes, 10), "literal": m.Get(m.Compile("A>>b", "c"), 0),
			}
			m.Pin(objects["pinned"])
			for range 3 {
				m.Snapshot("")
				m.Collect()
			}
		}})
		for name, o := range objects {
			if got := (spaces{r.spaceOf(0, o), r.spaceOf(1, o), r.spaceOf(2, o)}); got != want[collector][name] {
				t.Errorf("%s: in %v, want %v", name, got, want[collector][name])
			}
		}
	})
}

func TestOnlyHandlesKeepTheirObjectsAlive(t *testing.T) {
	onEachCollector(t, func(t *testing.T, collector sim.Collector) {
		r := record(t, &sim.Run{Collector: collector, Workload: func(m *sim.Machine) {
			m.In("leak", func() { m.Pin(m.NewBytes(m.Type("Bytes"), 10)) })
			m.Snapshot("")
			m.Collect()
			m.Snapshot("")
		}})
		checkHealthy(t, r)
		pin, isFlag := r.truth.Snapshots[0].Pins[0], collector == sim.Sliding
		if (pin.Kind == snapshot.PinFlag) != isFlag || pin.Collectable != isFlag || pin.Orphan == isFlag || (len(r.last().Objects) == 0) != isFlag {
			t.Errorf("%+v leaves %d objects", pin, len(r.last().Objects))
		}
	})
}

func TestSlidingGathersPinsAndReleasesEmptySegments(t *testing.T) {
	var buffers []sim.Object
	var young sim.Object
	r := record(t, &sim.Run{Collector: sim.Sliding, Block: 64 << 10, Workload: func(m *sim.Machine) {
		bytes := m.Type("ByteArray")
		m.In("fill", func() {
			for range 9 { // three to a segment, with room to spare
				buffers = append(buffers, m.NewBytes(bytes, 20_000))
			}
			buffers = append(buffers, m.NewBytes(bytes, 100))
			m.CollectYoung()
			m.Snapshot("")
			young = m.NewBytes(bytes, 100)
			for i, o := range []sim.Object{buffers[4], buffers[9], young} {
				m.Pin(o)
				m.SetStatic(staticName(i), o)
			}
		})
		m.Collect()
		m.Snapshot("")
	}})
	pinned := r.blockOf(0, buffers[4]).Address
	if len(r.Heaps[0].Blocks) != 4 || r.blockOf(0, buffers[9]).Address == pinned {
		t.Fatalf("the heap starts as %+v", r.Heaps[0].Blocks)
	}
	if r.truth.Snapshots[0].Objects[buffers[4]] != r.last().Objects[buffers[4]] {
		t.Error("the first pin moved its object")
	}
	if r.blockOf(1, buffers[9]).Address != pinned || r.blockOf(1, young).Address != pinned {
		t.Error("later pins did not join the first")
	}
	if blocks := r.Heaps[1].Blocks; len(blocks) != 2 {
		t.Errorf("the blocks are %+v, want the young space and one segment", blocks)
	}
}

func TestRegionsReusesARegionThatFewPinsHold(t *testing.T) {
	var pinned, later sim.Object
	r := record(t, &sim.Run{Collector: sim.Regions, Workload: func(m *sim.Machine) {
		bytes := m.Type("Bytes")
		pins := make([]*sim.Pin, 20) // 2% of a region
		for i := range pins {
			m.In("pin", func() {
				m.Garbage(bytes, 10, 4096)
				pinned = m.NewBytes(bytes, 4096)
				pins[i] = m.Pin(pinned)
			})
		}
		m.Collect()
		m.Snapshot("")
		for _, pin := range pins[:19] {
			pin.Release()
		}
		m.Collect()
		later = m.NewBytes(bytes, 4096)
		m.Snapshot("")
	}})
	if r.spaceOf(0, pinned) != "gen1" || r.spaceOf(1, pinned) != "gen0" || r.blockOf(1, later) != r.blockOf(1, pinned) {
		t.Errorf("the region was in %s and then %s; a new object went to %+v", r.spaceOf(0, pinned), r.spaceOf(1, pinned), r.blockOf(1, later))
	}
}

func TestARememberedObjectKeepsAYoungOneAlive(t *testing.T) {
	onEachCollector(t, func(t *testing.T, collector sim.Collector) {
		var old, young sim.Object
		r := record(t, &sim.Run{Collector: collector, Workload: func(m *sim.Machine) {
			box := m.Type("Box", "content")
			old = m.New(box)
			m.Collect()
			m.Collect()
			m.In("store", func() {
				young = m.New(box)
				m.Set(old, 0, young)
			})
			m.Snapshot("")
			m.CollectYoung()
			m.Snapshot("")
			m.Collect()
			m.Snapshot("")
		}})
		if set := r.Heaps[0].Remembered; len(set) != 1 || set[0] != r.truth.Snapshots[0].Objects[old] {
			t.Errorf("the remembered set is %v", set)
		}
		if r.truth.Snapshots[1].Objects[young] == 0 || len(r.Heaps[2].Remembered) > 0 {
			t.Errorf("the young object died, or %v is still remembered when both are old", r.Heaps[2].Remembered)
		}
	})
}

func TestMovesAndDeathsAreCoalesced(t *testing.T) {
	for _, collector := range []sim.Collector{sim.Sliding, sim.Regions} {
		r := record(t, &sim.Run{Collector: collector, Workload: func(m *sim.Machine) {
			bytes := m.Type("Bytes")
			m.Garbage(bytes, 100, 100)
			for range 100 {
				m.NewBytes(bytes, 100)
			}
			m.CollectYoung()
		}})
		count := make(map[snapshot.EventKind]int)
		for _, e := range r.EventList {
			count[e.Kind]++
		}
		if count[snapshot.EventMove] != 1 || count[snapshot.EventReclaim] != 1 {
			t.Errorf("%s: the events are %v", collector, count)
		}
	}
}
