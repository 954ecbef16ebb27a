package mono

import (
	"bytes"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/zstd"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
	"github.com/heapsnap/heapsnap/testkit/monotest"
)

var record = flag.Bool("record", false, "record the captures in testdata/mono again")

// storedScenarios are the runs that testdata/mono keeps, each with its output.
var storedScenarios = []string{"mixed 20", "leak 50", "cache 200 480 16 1", "pressure 600 4096 256"}

func stored(t testing.TB, name string) (log []byte, output string) {
	path := heaptest.Repo(t, "testdata", "mono", name)
	return heaptest.ReadFile(t, path+".mlpd.zst"), string(heaptest.ReadFile(t, path+".txt"))
}

func store(t *testing.T, scenario string) {
	workload := monotest.Workload(t)
	run := monotest.Profiled(t, workload, scenario, monotest.Profile)
	folder := filepath.Dir(workload) // a log names its assemblies by their paths
	log := bytes.ReplaceAll(heaptest.ReadFile(t, run.Log), []byte(folder), bytes.Repeat([]byte("_"), len(folder)))
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedBestCompression))
	if err != nil {
		t.Fatal(err)
	}
	path := heaptest.Repo(t, "testdata", "mono", strings.Fields(scenario)[0])
	for suffix, data := range map[string][]byte{".mlpd.zst": encoder.EncodeAll(log, nil), ".txt": []byte(run.Stdout)} {
		if err := os.WriteFile(path+suffix, data, 0o666); err != nil {
			t.Fatal(err)
		}
	}
}

func TestStoredCaptures(t *testing.T) {
	for _, scenario := range storedScenarios {
		t.Run(scenario, func(t *testing.T) {
			if *record {
				store(t, scenario)
			}
			log, output := stored(t, strings.Fields(scenario)[0])
			c := read(t, log)
			checkSound(t, c)
			checkLedger(t, c, monotest.Ledger(t, output))
		})
	}
}

var sites = map[string]string{
	"Channel": "Workload.Channels.Open", "Leak": "Workload.Leaks.Forget", "Literal": "Workload.Strings.PinLiteral",
	"Computed": "Workload.Strings.PinComputed", "Pool": "Workload.Pool.Create", "Cache": "Workload.Cache.PinSurvivors",
	"Retargeted": "Workload.Oddities.Retarget",
}

// checkLedger holds each snapshot's pins against the program's own account.
func checkLedger(t *testing.T, c *heaptest.Capture, ledger []monotest.Pin) {
	t.Helper()
	type described struct {
		Object       snapshot.Address
		Site, Thread string
		Literal      bool
	}
	if len(ledger) == 0 || len(c.Heaps) < 2 {
		t.Fatalf("%d pins in the ledger, %d snapshots", len(ledger), len(c.Heaps))
	}
	for i, heap := range c.Heaps {
		want, got := make(map[uint64]described), make(map[uint64]described)
		for _, pin := range ledger {
			if pin.HeldAt(i + 1) {
				want[pin.Handle] = described{pin.Object, sites[pin.Purpose], "worker", pin.Purpose == "Literal"}
			}
			heldByReader := func(p snapshot.Pin) bool {
				return p.Object == pin.Object && p.Kind == snapshot.PinStack && !p.Runtime && c.Threads[p.Thread] == "reader"
			}
			if held := slices.ContainsFunc(heap.Pins, heldByReader); pin.Purpose == "Fixed" && (i == 0 && !held || heap.Shutdown && held) {
				t.Errorf("@%d: the fixed buffer should be pinned in the first snapshot, and not at exit", i+1)
			}
		}
		for _, pin := range heap.Pins {
			if pin.Kind == snapshot.PinHandle && !pin.Runtime {
				got[pin.Handle] = described{pin.Object, c.Site(pin.Stack), c.Threads[pin.Thread], isLiteral(heap, pin.Object)}
				if pin.Timing != snapshot.StartExact || pin.Since <= 0 || pin.Since > heap.Time {
					t.Errorf("@%d, at %v: %+v", i+1, heap.Time, pin)
				}
			}
		}
		if diff := cmp.Diff(want, got); diff != "" || heap.Shutdown != (i == len(c.Heaps)-1) {
			t.Errorf("@%d, %+v (-program +log):\n%s", i+1, heap.SnapshotEnd, diff)
		}
	}
}

// BenchmarkRead reads a real heapshot of a million objects.
func BenchmarkRead(b *testing.B) {
	log := heaptest.ReadFile(b, monotest.Profiled(b, monotest.Workload(b), "big 1000000", "nodefaults,heapshot-on-shutdown,gchandle").Log)
	b.SetBytes(int64(len(log)))
	for b.Loop() {
		if err := Read(b.Context(), bytes.NewReader(log), new(snapshot.Summary), Options{}); err != nil {
			b.Fatal(err)
		}
	}
}

func TestMovesLeadToWhereReleasedObjectsWent(t *testing.T) {
	log, output := stored(t, "cache")
	c := read(t, log)
	before, after := c.Heaps[2], c.Heaps[4]
	followed := make(map[snapshot.Address]bool)
	for _, pin := range monotest.Ledger(t, output) {
		followed[pin.Object] = true
	}
	moved := 0
	for _, e := range c.EventList[before.EventsBefore:after.EventsBefore] {
		if e.Kind == snapshot.EventMove && followed[e.Address] {
			delete(followed, e.Address)
			followed[e.To] = true
			moved++
		}
	}
	objects := after.ByAddress()
	for address := range followed {
		if object := objects[address]; object.Size != 512 || c.Types[object.Type] != "System.Byte[]" {
			t.Errorf("%v is %+v", address, object)
		}
	}
	if len(followed) != 200 || moved < 150 {
		t.Errorf("%d objects, after %d moves", len(followed), moved)
	}
}
