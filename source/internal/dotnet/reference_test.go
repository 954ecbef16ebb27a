package dotnet_test

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source/internal/dotnet"
	"github.com/heapsnap/heapsnap/testkit/dotnettest"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

func read(t testing.TB, trace []byte) *heaptest.Capture {
	t.Helper()
	capture := heaptest.NewCapture()
	if err := dotnet.Read(t.Context(), bytes.NewReader(trace), capture); err != nil {
		t.Fatal(err)
	}
	return capture
}

type hex snapshot.Address

func (h *hex) UnmarshalText(text []byte) error {
	value, err := strconv.ParseUint(string(text), 0, 64)
	*h = hex(value)
	return err
}

// answers is what the program, the runtime and other readers said of a reference capture.
type answers struct {
	Program struct {
		Runtime     string
		Held        []hex `json:"held_data"`
		Leaked      []hex `json:"leaked_data"`
		Fixed       []hex `json:"fixed_data"`
		PinnedHeap  []hex `json:"poh_objects"`
		Slab        hex   `json:"slab_object"`
		Large       hex   `json:"loh_pin_data"`
		Retargeted  hex   `json:"retarget_data"`
		EmptyArray  hex   `json:"empty_array_data"`
		Literal     hex   `json:"literal_data"`
		Built       hex   `json:"built_data"`
		Interned    hex   `json:"interned_data"`
		EmptyString hex   `json:"empty_string_data"`
		PayloadPins int   `json:"payload_pins"`
		LiveEntries int   `json:"table_live_entries"`
	} `json:"from_the_program"`
	Runtime []struct {
		Compacted  bool
		Fragmented uint64
		HeapSize   uint64 `json:"heap_size"`
	} `json:"from_the_runtime"`
	GCDump struct{ Objects int } `json:"from_gcdump"`
	Second struct {
		Walks []struct{ Depth, Reason, Type, Nodes, Edges int }
		First struct {
			Frozen int `json:"objects_outside_ranges"`
		} `json:"first_full_walk"`
	} `json:"from_a_second_reader"`
}

func readShared(t *testing.T, name string) (*heaptest.Capture, answers) {
	t.Helper()
	var want answers
	if err := json.Unmarshal(heaptest.ReadFile(t, heaptest.Shared(t, "dotnet", name+".json")), &want); err != nil {
		t.Fatal(err)
	}
	return read(t, heaptest.ReadFile(t, heaptest.Shared(t, "dotnet", name+".nettrace.zst"))), want
}

// objectsAt turns addresses of data into those of their objects.
func objectsAt(offset hex, data ...hex) (objects []snapshot.Address) {
	for _, address := range data {
		if address != 0 {
			objects = append(objects, snapshot.Address(address-offset))
		}
	}
	slices.Sort(objects)
	return objects
}

// runtimeHandles returns the types of the objects that the runtime pins by handle.
func runtimeHandles(capture *heaptest.Capture, heap *heaptest.Heap) (types []string) {
	for _, pin := range heap.Pins {
		if pin.Kind == snapshot.PinHandle && pin.Runtime {
			types = append(types, capture.Types[heap.ByAddress()[pin.Object].Type])
		}
	}
	return types
}

func TestLosslessReferenceCaptures(t *testing.T) {
	paths, _ := filepath.Glob(heaptest.Shared(t, "dotnet", "*.json"))
	if len(paths) == 0 {
		t.Fatal("no reference captures")
	}
	for _, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), ".json")
		if strings.HasPrefix(name, "lossy") || strings.HasPrefix(name, "killed") {
			continue
		}
		t.Run(name, func(t *testing.T) {
			capture, want := readShared(t, name)
			if followed := dotnettest.CheckSound(t, capture); len(capture.Heaps) > 1 && followed < 3000 {
				t.Errorf("only %d objects were followed from one snapshot to the next", followed)
			}
			checkCounts(t, capture, want)
			checkPins(t, capture, want)
			checkFreeBytes(t, capture, want)
			if launched := strings.Contains(name, "launch"); capture.Origin.Traits.Has(snapshot.FromStart) != launched {
				t.Errorf("traits %b, launched %t", capture.Origin.Traits, launched)
			}
		})
	}
}

func checkCounts(t *testing.T, capture *heaptest.Capture, want answers) {
	var got, walks [][2]int
	for _, walk := range want.Second.Walks {
		if walk.Depth == 2 && walk.Reason == 1 && walk.Type == 0 {
			walks = append(walks, [2]int{walk.Nodes, walk.Edges})
		}
	}
	for i, summary := range capture.Snapshots {
		got = append(got, [2]int{int(summary.Objects), int(summary.Edges) - len(capture.Heaps[i].Links)})
	}
	if diff := cmp.Diff(walks, got); diff != "" {
		t.Fatalf("objects and edges of each snapshot (-want +got):\n%s", diff)
	}
	heap := capture.Heaps[0]
	if n := want.GCDump.Objects; n != 0 && n != len(heap.Objects) {
		t.Errorf("%d objects, gcdump has %d", len(heap.Objects), n)
	}
	if got := len(permanent(heap)); got != want.Second.First.Frozen {
		t.Errorf("%d frozen objects, want %d", got, want.Second.First.Frozen)
	}
	if len(heap.Links) < want.Program.LiveEntries {
		t.Errorf("%d dependent handles, want at least %d", len(heap.Links), want.Program.LiveEntries)
	}
}

func permanent(heap *heaptest.Heap) (objects []snapshot.Address) {
	for _, object := range heap.Objects {
		if object.Flags&snapshot.Permanent != 0 {
			objects = append(objects, object.Address)
		}
	}
	return objects
}

func checkPins(t *testing.T, capture *heaptest.Capture, want answers) {
	heap, p := capture.Heaps[0], want.Program
	handles := objectsAt(16, slices.Concat(p.Held, p.Leaked, []hex{p.Large, p.Retargeted, p.EmptyArray})...)
	handles = append(handles, objectsAt(12, p.Literal, p.Built, p.Interned, p.EmptyString)...)
	slices.Sort(handles)
	if got := dotnettest.PinnedIn(heap, snapshot.PinHandle); p.PayloadPins > 0 && len(got) != p.PayloadPins {
		t.Errorf("%d pinned objects, want %d", len(got), p.PayloadPins)
	} else if diff := cmp.Diff(handles, got); p.PayloadPins == 0 && diff != "" {
		t.Errorf("objects of pinned handles (-want +got):\n%s", diff)
	}
	if diff := cmp.Diff(objectsAt(0, append(p.PinnedHeap, p.Slab)...), dotnettest.PinnedIn(heap, snapshot.PinHeap)); diff != "" {
		t.Errorf("the pinned heap (-want +got):\n%s", diff)
	}
	if own := runtimeHandles(capture, heap); !slices.Equal(own, []string{"System.Object"}) {
		t.Errorf("the runtime's own handle pins are %v", own)
	}
	for _, object := range objectsAt(16, p.Fixed...) {
		if !slices.ContainsFunc(heap.Pins, func(pin snapshot.Pin) bool {
			return pin.Object == object && pin.Kind == snapshot.PinStack && capture.Site(pin.Stack) == "PinLab.Program.ParkInFixed"
		}) {
			t.Errorf("no stack pin of ParkInFixed holds %v", object)
		}
	}
	for address, literal := range map[hex]bool{p.Literal: true, p.EmptyString: true, p.Built: false, p.Interned: false} {
		marked := slices.Contains(heap.Annotations, snapshot.Annotation{Object: snapshot.Address(address - 12), Flags: snapshot.Literal})
		if address != 0 && marked != literal {
			t.Errorf("the string at %#x: literal is %t", address, marked)
		}
	}
}

func checkFreeBytes(t *testing.T, capture *heaptest.Capture, want answers) {
	heap := capture.Heaps[0]
	if len(heap.Figures) < 2 {
		t.Fatalf("figures: %v", heap.Figures)
	}
	if len(want.Runtime) == 0 {
		return
	}
	runtime := want.Runtime[0]
	free, footprint := dotnettest.FreeBytes(heap)
	if footprint != runtime.HeapSize || heap.Figures[0].Value != runtime.Fragmented || (heap.After == snapshot.AfterCompaction) != runtime.Compacted {
		t.Errorf("footprint %d, figures %v after a %v; the runtime says %+v", footprint, heap.Figures, heap.After, runtime)
	}
	if runtime.Compacted && strings.HasPrefix(capture.Origin.Details, "regions") && free != runtime.Fragmented {
		t.Errorf("%d free bytes, the runtime says %d", free, runtime.Fragmented)
	}
}

func TestLossyReferenceCapture(t *testing.T) {
	capture, _ := readShared(t, "lossy-net10")
	if len(capture.Heaps) != 1 || !strings.Contains(capture.Heaps[0].Incomplete, "--buffer-mb") {
		t.Fatalf("snapshots: %+v", capture.Snapshots)
	}
	if got := len(dotnettest.PinnedIn(capture.Heaps[0], snapshot.PinHandle)); got < 34 {
		t.Errorf("%d pins, though the roots were not lost", got)
	}
}

func TestKilledReferenceCapture(t *testing.T) {
	capture, _ := readShared(t, "killed-net10")
	if len(capture.Heaps) != 0 || len(capture.Losses) != 1 || capture.Losses[0].Kind != snapshot.LossCutOff {
		t.Errorf("%d snapshots, losses %v", len(capture.Heaps), capture.Losses)
	}
	if got := len(capture.EventsOf(snapshot.EventPin)); got != 11 {
		t.Errorf("%d pin events, want 11", got)
	}
}

func TestReferenceSites(t *testing.T) {
	capture, _ := readShared(t, "mixed-launch-stacks-net10")
	got := map[string]int{}
	for _, event := range capture.EventsOf(snapshot.EventPin) {
		got[strings.TrimPrefix(capture.Site(event.Stack), "PinLab.Program.")]++
	}
	want := map[string]int{
		"PinHeldBuffer": 100, "LeakOne": 20, "PinLiteral": 5, "PinString": 3, "Literal": 1, "Poh": 1,
		"PinBriefly": 3, "PinMemory": 1, "Retarget": 1,
		"": 2, // the runtime's own, and a change of target
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("pins by site (-want +got):\n%s", diff)
	}
}
