package sim_test

import (
	"encoding/json"
	"math"
	"testing"

	"github.com/heapsnap/heapsnap/sim"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

// These tests repeat, on the models, experiments that were made on real
// runtimes. With -v they print the tables of docs/simulator.md.

// compare logs a row, and fails if the model is further off than it is said to be.
func compare(t *testing.T, what string, measured, modelled uint64, tolerancePercent float64) {
	t.Helper()
	off := 100 * (float64(modelled) - float64(measured)) / float64(measured)
	t.Logf("%-40s real %10d  model %10d  %+.1f%%", what, measured, modelled, off)
	requireInManual(t, measured, modelled)
	if math.Abs(off) > tolerancePercent {
		t.Errorf("%s: the model is off by more than %v%%", what, tolerancePercent)
	}
}

func TestRealityMinorCollectionsOnMono(t *testing.T) {
	const kilobyteArray = 1024 - 32
	for _, c := range []struct {
		what   string
		pins   int
		minors uint64
	}{{"no pins", 0, 500}, {"100 pins", 100, 556}, {"500 pins", 500, 1100}, {"900 pins", 900, 2576}} {
		var minors int
		record(t, &sim.Run{Collector: sim.Nursery, Workload: func(m *sim.Machine) {
			bytes, connection := m.Type("Byte[]"), m.Type("Connection", "buffer")
			for range c.pins {
				holder := m.New(connection)
				m.Set(holder, 0, m.NewBytes(bytes, 4096))
				m.Pin(m.Get(holder, 0))
				m.Garbage(bytes, 12, kilobyteArray)
			}
			before := m.Stats().YoungCollections
			m.Garbage(bytes, 2000<<10, kilobyteArray)
			minors = m.Stats().YoungCollections - before
		}})
		compare(t, "minor collections, "+c.what, c.minors, uint64(minors), 5)
	}
}

var scatteredOnDotnet = []struct {
	capture          string
	demote           bool
	heap, fragmented uint64
	tolerance        float64
}{
	{"scatter-net8", false, 65_870_400, 61_285_040, 1},
	{"scatter-net10", true, 9_624_336, 5_041_992, 30},
}

func TestRealityScatteredPinsOnDotnet(t *testing.T) {
	for _, c := range scatteredOnDotnet {
		last := record(t, &sim.Run{Collector: sim.Regions, DemotePins: c.demote, Workload: func(m *sim.Machine) {
			bytes, pinned := m.Type("Byte[]"), m.Type("PinnedBuffer", "data", "handle")
			for range 1000 {
				m.Garbage(bytes, 15, 4096)
				holder := m.New(pinned)
				m.Set(holder, 0, m.NewBytes(bytes, 4096))
				m.Pin(m.Get(holder, 0))
			}
			m.Collect()
			m.Snapshot("")
		}}).last()
		compare(t, c.capture+": heap", c.heap, last.Footprint, c.tolerance)
		compare(t, c.capture+": free", c.fragmented, last.Footprint-last.Bytes, c.tolerance)
	}
}

func TestDotnetFiguresAreTheRuntimes(t *testing.T) {
	for _, c := range scatteredOnDotnet {
		var facts struct {
			Runtime []struct {
				Heap       uint64 `json:"heap_size"`
				Fragmented uint64 `json:"fragmented"`
			} `json:"from_the_runtime"`
		}
		if err := json.Unmarshal(heaptest.ReadFile(t, heaptest.Shared(t, "dotnet", c.capture+".json")), &facts); err != nil {
			t.Fatal(err)
		}
		if got := facts.Runtime[0]; got.Heap != c.heap || got.Fragmented != c.fragmented {
			t.Errorf("%s: the runtime said %+v", c.capture, got)
		}
	}
}

// fill allocates a list of so many bytes, as a local.
func fill(m *sim.Machine, bytes int) {
	const piece = 1000
	array, data := m.Type("Array"), m.Type("ByteArray")
	list := m.NewArray(array, bytes/piece)
	m.In("fill", func() {
		for i := range bytes / piece {
			m.Set(list, i, m.NewBytes(data, piece-16)) // its header and its slot make up the rest
		}
	})
}

// The image's own objects are stood in for by as many bytes, so the sizes that
// say something are those with pins, and after unpinning.
func TestRealityImageSizesOnSpur(t *testing.T) {
	for _, c := range []struct {
		image            string
		before, filler   int
		literals         []string
		buffer           int
		pinned, unpinned uint64
		tolerance        float64
	}{
		{"Pharo", 2_532_056, 12_000_000, []string{"changes"}, 0, 14_532_264, 2_532_056, 1},
		{"Cuis", 7_149_568, 8_000_000, []string{"one", "two", "three", "four"}, 4096, 22_584_112, 7_149_488, 35},
	} {
		var saved []uint64
		record(t, &sim.Run{Collector: sim.Sliding, Workload: func(m *sim.Machine) {
			save := func() {
				m.Collect()
				saved = append(saved, m.Stats().Footprint)
			}
			fill(m, c.before)
			var pins []*sim.Pin
			m.In("doIt", func() {
				fill(m, c.filler)
				m.Collect()
				method := m.Compile("Demo>>run", c.literals...)
				m.SetStatic("Demo", method)
				for i := range c.literals {
					pins = append(pins, m.Pin(m.Get(method, i)))
				}
				if c.buffer > 0 {
					buffer := m.NewBytes(m.Type("ByteArray"), c.buffer)
					m.SetStatic("Buffer", buffer)
					pins = append(pins, m.Pin(buffer))
				}
			})
			save()
			save()
			for _, pin := range pins {
				pin.Release()
			}
			save()
		}})
		compare(t, c.image+": with pins", c.pinned, saved[0], c.tolerance)
		compare(t, c.image+": saved again", c.pinned, saved[1], c.tolerance)
		compare(t, c.image+": unpinned", c.unpinned, saved[2], 1)
	}
}

// On Mono, 200 survivors spread over 103 blocks shrank to 7 at the next major
// collection. Pinned, they stayed in 103.
func TestNurseryEvacuatesOnlyUnpinnedBlocks(t *testing.T) {
	const slotsInBlock, blocks = 31, 103 // of 512 bytes
	for pinned, want := range map[bool]uint64{false: 7, true: blocks} {
		record(t, &sim.Run{Collector: sim.Nursery, Workload: func(m *sim.Machine) {
			bytes := m.Type("Byte[]")
			var survivors []sim.Object
			m.In("fill", func() {
				for i := range slotsInBlock * blocks {
					if o := m.NewBytes(bytes, 480); i%16 == 0 {
						survivors = append(survivors, o)
					}
				}
				m.Collect()
			})
			for _, o := range survivors {
				if m.Keep(o); pinned {
					m.Pin(o)
				}
			}
			m.Collect()
			if got := m.Stats().Footprint / (16 << 10); got != want {
				t.Errorf("%d survivors, pinned %v: %d blocks, want %d", len(survivors), pinned, got, want)
			}
		}})
	}
}
