package sim_test

import (
	"crypto/sha256"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/heapsnap/heapsnap/sim"
	"github.com/heapsnap/heapsnap/snapshot"
)

func writeRun(t testing.TB, run *sim.Run, to io.Writer) {
	t.Helper()
	file := snapshot.NewWriter(to)
	if err := run.Send(t.Context(), file); err != nil {
		t.Fatal(err)
	}
	if err := file.Close(); err != nil {
		t.Fatal(err)
	}
}

func TestOneSeedGivesOneFile(t *testing.T) {
	digest := func(run *sim.Run) string {
		hash := sha256.New()
		writeRun(t, run, hash)
		return fmt.Sprintf("%x", hash.Sum(nil))
	}
	onEachCollector(t, func(t *testing.T, collector sim.Collector) {
		for _, command := range append(healthyScenarios, "wild-write calls=4", "missing-pin") {
			words := strings.Fields(command)
			run := scenario(t, words[0], collector, 1, words[1:]...)
			if first := digest(run); digest(run) != first {
				t.Errorf("%s: two runs differ", command)
			}
		}
	})
}

func TestTheSeedChangesTheHeap(t *testing.T) {
	bytes := func(seed uint64) uint64 {
		return record(t, scenario(t, "steady", sim.Regions, seed, "requests=10")).last().Bytes
	}
	if bytes(1) == bytes(2) {
		t.Error("two seeds give the same heap")
	}
}

func TestWrongSettingsGetTheRightOnes(t *testing.T) {
	for command, want := range map[string]string{
		"socket":                                 `no scenario is called "socket"; use socket-server, ffi-literals, handle-leak, steady, missing-pin, wild-write or large`,
		"steady pool=none":                       `steady has no setting "pool"; use requests, snapshots, collector, young, block, limit, growth or pinned-regions`,
		"steady requests":                        `requests needs a value; write requests=VALUE`,
		"steady collector=g1":                    `collector cannot be "g1"; use sliding, regions or nursery`,
		"steady snapshots=0":                     `snapshots cannot be "0"; use a whole number from 1 to 100000`,
		"large objects=9000000000000000M":        `objects cannot be "9000000000000000M"; use a whole number from 128 to 1000000000`,
		"socket-server pool=":                    `pool cannot be ""; use none, pinned, slab or on-use`,
		"socket-server buffer=big":               `buffer cannot be "big"; use a size from 1 to 1GiB`,
		"socket-server limit=1MiB":               `limit is 1MiB; use at least 8MiB, which is twice young`,
		"wild-write every=0":                     `every cannot be "0"; use a time such as 250ms or 2s`,
		"socket-server pool=slab connections=1M": `pool cannot be "slab"; use fewer connections or a smaller buffer, so that the slab fits in 1GiB`,
	} {
		words := strings.Fields(command)
		if _, err := sim.NewRun(words[0], 1, words[1:]...); err == nil || err.Error() != want {
			t.Errorf("%s:\n got %v\nwant %s", command, err, want)
		}
	}
}

func TestEveryDefaultCanBeTypedBack(t *testing.T) {
	for _, s := range sim.Scenarios() {
		for _, setting := range s.Settings {
			for _, value := range append(setting.Choices, setting.Default) {
				if _, err := sim.NewRun(s.Name, 1, setting.Key+"="+value); err != nil {
					t.Errorf("%s: %v", s.Name, err)
				}
			}
		}
	}
}

// Whatever the settings, a run ends properly with a sound heap.
func TestSettingsAtTheirEdges(t *testing.T) {
	heaps := []string{"young=16KiB block=16KiB growth=1", "young=16KiB limit=32KiB", "young=20000 block=64KiB limit=700KiB pinned-regions=demote"}
	onEachCollector(t, func(t *testing.T, collector sim.Collector) {
		for _, command := range []string{
			"socket-server connections=1 requests=0 buffer=1 garbage=0 snapshots=1",
			"socket-server connections=3 requests=500 buffer=100KiB garbage=0 upload=0 pool=on-use",
			"socket-server connections=129 requests=2 buffer=8 pool=pinned snapshots=5",
			"ffi-literals packages=1 scratch=1 snapshots=1",
			"ffi-literals packages=2 scratch=100KiB snapshots=2",
			"handle-leak requests=100 failures=100",
			"large objects=128 types=1 pins=1000 snapshots=9",
			"large objects=3000 types=2000 pins=0 snapshots=1",
		} {
			for _, heap := range heaps {
				t.Run(command+" "+heap, func(t *testing.T) {
					words := strings.Fields(command + " " + heap)
					r := record(t, scenario(t, words[0], collector, 1, words[1:]...))
					if checkHealthy(t, r); len(r.Heaps) == 0 {
						t.Error("there is no snapshot")
					}
				})
			}
		}
	})
}

func TestFFILiteralsOutliveTheOtherArguments(t *testing.T) {
	r := record(t, scenario(t, "ffi-literals", sim.Sliding, 1))
	previews := make(map[snapshot.Address]string)
	for _, annotation := range r.Heaps[3].Annotations {
		previews[annotation.Object] = annotation.Preview
	}
	if len(r.last().Pins) != 6 {
		t.Errorf("%d pins are left, want one for each package", len(r.last().Pins))
	}
	for _, pin := range r.last().Pins {
		if !pin.Literal || pin.LiteralOf == "" || previews[pin.Address] == "" {
			t.Errorf("%+v has the preview %q", pin, previews[pin.Address])
		}
	}
}

func TestLargeHasTheObjectsAndPinsAskedFor(t *testing.T) {
	for _, objects := range []int{128, 129, 1067, 1068, 30_000} {
		r := record(t, scenario(t, "large", sim.Regions, 1, fmt.Sprint("objects=", objects), "pins=20"))
		last := r.Snapshots[len(r.Snapshots)-1]
		if last.Objects != uint64(objects) || r.last().GarbageBytes > 0 || objects > 1000 && last.Pins != 20 {
			t.Errorf("objects=%d gives %d, with %d pins and %d bytes of garbage", objects, last.Objects, last.Pins, r.last().GarbageBytes)
		}
		if perObject := float64(last.Edges) / float64(last.Objects); objects > 1000 && (perObject < 1.8 || perObject > 2.2) {
			t.Errorf("objects=%d has %.2f references an object", objects, perObject)
		}
	}
}

func BenchmarkLarge(b *testing.B) {
	for _, collector := range collectors {
		b.Run(string(collector), func(b *testing.B) {
			run := scenario(b, "large", collector, 1, "objects=5M")
			for b.Loop() {
				writeRun(b, run, io.Discard)
			}
		})
	}
}
