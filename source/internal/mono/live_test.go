package mono

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
	"github.com/heapsnap/heapsnap/testkit/monotest"
)

func TestLive(t *testing.T) {
	workload := monotest.Workload(t)
	live := func(name, scenario, options, environment string, check func(*testing.T, *heaptest.Capture, monotest.Run)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run := monotest.Profiled(t, workload, scenario, options, strings.Fields(environment)...)
			c := read(t, heaptest.ReadFile(t, run.Log))
			checkSound(t, c)
			check(t, c, run)
		})
	}
	// A dump that is taken during a sweep lists blocks that are about to be freed.
	const oracles = "MONO_GC_DEBUG=print-pinning,heap-dump=heap.xml MONO_GC_PARAMS=no-concurrent-sweep,no-lazy-sweep"
	const everything = "heapshot,gchandle,gcmove,gcalloc,exception,monitor,finalization,counter,jit,sample"
	live("mixed", "mixed 20", monotest.Profile, oracles, checkOracles)
	live("cache", "cache 200 480 16 2", monotest.Profile, oracles, checkOracles)
	live("every event", "mixed 5", everything, "", checkProgram)
	live("split nursery", "scatter 50", monotest.Profile, "MONO_GC_PARAMS=minor=split", checkProgram)
	live("large nursery", "scatter 1500", monotest.Profile, "MONO_GC_PARAMS=nursery-size=32m", func(t *testing.T, c *heaptest.Capture, run monotest.Run) {
		checkProgram(t, c, run)
		if block := blockHolding(c.Heaps[0], monotest.Ledger(t, run.Stdout)[0].Object); block.Reserved != 32<<20 {
			t.Errorf("the nursery is %+v", block)
		}
	})
	live("race", "race 2000", monotest.Profile, "", func(t *testing.T, c *heaptest.Capture, _ monotest.Run) { checkRace(t, c, 4*2000) })
	live("domain", "domain", monotest.Profile, "", func(t *testing.T, c *heaptest.Capture, _ monotest.Run) {
		if before, after := handlesOf(c.Heaps[0]), handlesOf(c.Heaps[len(c.Heaps)-1]); len(before) != 3 || len(after) != 1 {
			t.Errorf("handles with the domain: %v, after it: %v", before, after)
		}
	})
	for _, collector := range []string{"major=marksweep-conc", "major=marksweep", "major=marksweep-conc-par,minor=simple-par"} {
		live(collector, "busy 400", monotest.Profile, "MONO_GC_PARAMS="+collector, func(t *testing.T, c *heaptest.Capture, _ monotest.Run) {
			if last := c.Heaps[len(c.Heaps)-1]; len(handlesOf(last)) != 0 || len(c.EventsOf(snapshot.EventMove)) == 0 {
				t.Errorf("handles at exit: %v; or nothing moved", handlesOf(last))
			}
		})
	}
}

func checkProgram(t *testing.T, c *heaptest.Capture, run monotest.Run) {
	checkLedger(t, c, monotest.Ledger(t, run.Stdout))
}

func checkOracles(t *testing.T, c *heaptest.Capture, run monotest.Run) {
	checkProgram(t, c, run)
	checkPrintPinning(t, c, run.Stderr)
	checkHeapDump(t, c, string(heaptest.ReadFile(t, filepath.Join(run.Dir, "heap.xml"))))
	checkReport(t, c, run.Log)
}

func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

// checkPrintPinning compares the collector's own count of the objects that stacks
// pin, and of those that anything else does. It prints a table for each collection.
func checkPrintPinning(t *testing.T, c *heaptest.Capture, printed string) {
	tables := regexp.MustCompile(`(?m)^Class +Stack +Static +Other$`).Split(printed, -1)[1:]
	row := regexp.MustCompile(`(?m)^\S+ +(\d+) +\d+ +(\d+)$`)
	for i, heap := range c.Heaps[:len(c.Heaps)-1] { // at exit some stacks have lost their threads
		collections := 0
		for _, e := range c.EventList[:heap.EventsBefore] {
			if e.Kind == snapshot.EventCollectionEnd {
				collections++
			}
		}
		var wantStack, wantOther int
		for _, counts := range row.FindAllStringSubmatch(tables[collections-1], -1) {
			wantStack, wantOther = wantStack+number(counts[1]), wantOther+number(counts[2])
		}
		objects := heap.ByAddress()
		isThreadObject := func(a snapshot.Address) bool { return c.Types[objects[a].Type] == "System.Threading.InternalThread" }
		stack, other := make(map[snapshot.Address]bool), make(map[snapshot.Address]bool)
		for _, pin := range heap.Pins {
			if pin.Kind == snapshot.PinStack && (pin.Thread != 0 || !isThreadObject(pin.Object)) {
				stack[pin.Object] = true
			} else {
				other[pin.Object] = true
			}
		}
		if len(stack) != wantStack || len(other) != wantOther {
			t.Errorf("@%d: stacks pin %d objects and the rest %d; the collector says %d and %d", i+1, len(stack), len(other), wantStack, wantOther)
		}
	}
}

func checkHeapDump(t *testing.T, c *heaptest.Capture, dump string) {
	var want, got []int
	for _, collection := range strings.Split(dump, `<collection type="major"`)[1:] {
		want = append(want, strings.Count(collection, `<section type="old"`))
	}
	for _, heap := range c.Heaps {
		got = append(got, majorBlocks(heap))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("major blocks (-collector +log):\n%s", diff)
	}
}

func checkReport(t *testing.T, c *heaptest.Capture, log string) {
	if _, err := exec.LookPath("mprof-report"); err != nil {
		heaptest.Missing(t, "mprof-report")
	}
	report, err := exec.Command("mprof-report", "--reports=heapshot", log).Output()
	if err != nil {
		t.Fatal(err)
	}
	var want, got [][2]int
	for _, totals := range regexp.MustCompile(`size: (\d+), object count: (\d+)`).FindAllStringSubmatch(string(report), -1) {
		want = append(want, [2]int{number(totals[1]), number(totals[2])})
	}
	for _, summary := range c.Snapshots {
		got = append(got, [2]int{int(summary.Bytes), int(summary.Objects)})
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("bytes and objects (-mprof-report +log):\n%s", diff)
	}
}
