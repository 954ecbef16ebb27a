package mono

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

// answers is the JSON file beside a reference capture.
type answers struct {
	Program struct {
		Scenario string
		N        int
		Explicit int `json:"explicit_collections"`
		Facts    []fact
	} `json:"from_the_program"`
	Report []struct{ Objects, Bytes uint64 } `json:"from_mprof_report"`
	Second []struct {
		Bytes   uint64
		Handles int `json:"pinned_handle_roots"`
		Pinned  int `json:"all_pinned_objects"`
		Young   int `json:"pinned_in_nursery"`
		Blocks  int `json:"major_blocks"`
	} `json:"from_a_second_reader"`
}

type fact struct {
	Role   string
	Handle uint64
	Object string
}

func (f fact) address() snapshot.Address {
	address, _ := strconv.ParseUint(f.Object, 0, 64)
	return snapshot.Address(address)
}

func referenceLog(t *testing.T, name string) []byte {
	t.Helper()
	if name != "v17-zip" {
		return heaptest.ReadFile(t, heaptest.Shared(t, "mono", name+".mlpd.zst"))
	}
	zipped, err := gzip.NewReader(bytes.NewReader(heaptest.ReadFile(t, heaptest.Shared(t, "mono", name+".mlpd"))))
	if err != nil {
		t.Fatal(err)
	}
	log, err := io.ReadAll(zipped)
	if err != nil {
		t.Fatal(err)
	}
	return log
}

func reference(t *testing.T, name string) (*heaptest.Capture, answers) {
	t.Helper()
	var want answers
	if err := json.Unmarshal(heaptest.ReadFile(t, heaptest.Shared(t, "mono", name+".json")), &want); err != nil {
		t.Fatal(err)
	}
	return read(t, referenceLog(t, name)), want
}

func TestReferenceCaptures(t *testing.T) {
	paths, _ := filepath.Glob(heaptest.Shared(t, "mono", "v1[67]-*.json"))
	if len(paths) == 0 {
		t.Fatal("no captures")
	}
	for _, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), ".json")
		t.Run(name, func(t *testing.T) {
			c, want := reference(t, name)
			checkSound(t, c)
			if len(c.Heaps) != len(want.Report) {
				t.Fatalf("%d snapshots, want %d", len(c.Heaps), len(want.Report))
			}
			for i, heap := range c.Heaps {
				report, second, got := want.Report[i], want.Second[i], c.Snapshots[i]
				if name == "v17-huge" {
					report.Bytes += 1 << 32 // mprof-report sign-extends the large array's size
				}
				if got.Objects != report.Objects || got.Bytes != report.Bytes {
					t.Errorf("@%d: %d objects of %d bytes, mprof-report has %+v", i+1, got.Objects, got.Bytes, report)
				}
				young, old := pinnedObjects(heap)
				if len(handlesOf(heap)) != second.Handles || young != second.Young || young+old != second.Pinned || majorBlocks(heap) != second.Blocks {
					t.Errorf("@%d: %d handles, %d+%d pinned, %d blocks, want %+v", i+1, len(handlesOf(heap)), young, old, majorBlocks(heap), second)
				}
				if heap.Shutdown != (i == len(c.Heaps)-1) {
					t.Errorf("@%d: Shutdown is %v", i+1, heap.Shutdown)
				}
			}
			if len(c.Heaps) > 0 {
				checkFinalHandles(t, c, want.Program.Facts)
			}
		})
	}
}

func checkFinalHandles(t *testing.T, c *heaptest.Capture, facts []fact) {
	want := make(map[uint64]snapshot.Address)
	for _, f := range facts {
		switch f.Role {
		case "held", "leaked", "literal", "interned", "built", "slab", "old", "large", "retarget_to":
			want[f.Handle] = f.address()
		case "freed":
			delete(want, f.Handle)
		}
	}
	last := c.Heaps[len(c.Heaps)-1]
	if diff := cmp.Diff(want, handlesOf(last)); diff != "" {
		t.Errorf("handles at exit (-program +log):\n%s", diff)
	}
	wantSite := "PinLab.Program.PinIt"
	if notesOn(c, snapshot.TopicSites) != "" {
		wantSite = ""
	}
	for _, pin := range last.Pins {
		if pin.Kind == snapshot.PinHandle && c.Site(pin.Stack) != wantSite {
			t.Errorf("handle %d has site %q, want %q", pin.Handle, c.Site(pin.Stack), wantSite)
		}
	}
	for _, f := range facts {
		if pooled := f.Role == "literal" || f.Role == "interned"; isLiteral(last, f.address()) != pooled {
			t.Errorf("%+v: literal is %v", f, !pooled)
		} else if pooled && blockHolding(last, f.address()).Space != spaceImmobile {
			t.Errorf("%+v lies in %+v", f, blockHolding(last, f.address()))
		}
	}
}

func TestOnlyLogsThatLackSitesSaySo(t *testing.T) {
	for name, option := range map[string]string{"v17-heapshot-only": "gchandle", "v17-calls": "calls", "v17-mixed": "", "v16-mono514-allevents": ""} {
		c, _ := reference(t, name)
		if note := notesOn(c, snapshot.TopicSites); !strings.Contains(note, option) || (note == "") != (option == "") {
			t.Errorf("%s: the note is %q, want one on %q", name, note, option)
		}
		if got := c.Origin.Traits.Has(snapshot.HasPinEvents); got != (option != "gchandle") {
			t.Errorf("%s: HasPinEvents is %v", name, got)
		}
	}
}

func TestFormat13IsRefusedByName(t *testing.T) {
	log := referenceLog(t, "v13-mono48-allevents")
	err := Read(t.Context(), bytes.NewReader(log), heaptest.NewCapture(), Options{})
	if !Detect(log) || err == nil || !strings.Contains(err.Error(), "format 13") || !strings.Contains(err.Error(), "Mono 5.14") {
		t.Errorf("detected: %v, error: %v", Detect(log), err)
	}
}

func TestLogWithoutHeapshotKeepsItsEvents(t *testing.T) {
	c, want := reference(t, "v17-noheapshot")
	pins := slices.DeleteFunc(c.EventsOf(snapshot.EventPin), func(e snapshot.Event) bool { return e.Flags&snapshot.ByRuntime != 0 })
	if len(pins) != len(want.Program.Facts) {
		t.Errorf("%d pin events, want %d", len(pins), len(want.Program.Facts))
	}
	if note := notesOn(c, snapshot.TopicSnapshots); !strings.Contains(note, "option heapshot") {
		t.Errorf("the note is %q", note)
	}
}

func TestRacingThreadsEachCloseTheirOwnPins(t *testing.T) {
	c, want := reference(t, "v17-race")
	checkRace(t, c, 4*want.Program.N)
}

func checkRace(t *testing.T, c *heaptest.Capture, pins int) {
	t.Helper()
	makers, closed := make(map[uint64]snapshot.ThreadID), 0
	for _, e := range c.EventsOf(snapshot.EventPin, snapshot.EventUnpin) {
		switch {
		case e.Flags&snapshot.ByRuntime != 0:
		case e.Kind == snapshot.EventPin:
			makers[e.ID] = e.Thread
		case makers[e.ID] == e.Thread:
			closed++
		}
	}
	if len(makers) != pins || closed != pins {
		t.Errorf("%d pins, of which their own thread closed %d; want %d", len(makers), closed, pins)
	}
}

func TestNullHandleThatReadsAsAnObjectIsDropped(t *testing.T) {
	c, want := reference(t, "v17-nullfirst")
	leaked := want.Program.Facts[0]
	if diff := cmp.Diff(map[uint64]snapshot.Address{leaked.Handle: leaked.address()}, handlesOf(c.Heaps[2])); diff != "" {
		t.Error(diff)
	}
}
