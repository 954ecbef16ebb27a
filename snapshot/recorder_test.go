package snapshot_test

import (
	"errors"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/heapsnap/heapsnap/internal/limit"
	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

// record returns what produce records, after a trip through a file.
func record(t *testing.T, produce func(*snapshot.Recorder)) *heaptest.Capture {
	t.Helper()
	return read(t, pipe(recordFile(t, produce)))
}

func liveBytes() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// peakMemory samples the live heap while a snapshot of so many objects is recorded.
func peakMemory(t *testing.T, to snapshot.Sink, objects int) (peak int64) {
	before, batches := liveBytes(), 0
	recorder := snapshot.NewRecorder(heaptest.SinkFunc(func(record snapshot.Record) error {
		if _, ends := record.(snapshot.SnapshotEnd); ends || batches%50 == 0 {
			peak = max(peak, liveBytes()-before)
		}
		batches++
		return to.Write(record)
	}))
	recordHeap(recorder, objects)
	must(t, recorder.Flush())
	return peak
}

func TestTheRecordersMemoryDoesNotGrowWithTheHeap(t *testing.T) {
	heaptest.Slow(t)
	small, large := peakMemory(t, heaptest.Discard, 100_000), peakMemory(t, heaptest.Discard, 10_000_000)
	t.Logf("%d bytes for 100,000 objects, %d for 10 million", small, large)
	if large > small+64<<10 {
		t.Error("the memory grew")
	}
}

func TestTheWritersMemoryDoesNotGrowWithTheHeap(t *testing.T) {
	heaptest.Slow(t)
	peakMemory(t, snapshot.NewWriter(io.Discard), 500_000) // makes the shared compressor
	small := peakMemory(t, snapshot.NewWriter(io.Discard), 500_000)
	large := peakMemory(t, snapshot.NewWriter(io.Discard), 4_000_000)
	t.Logf("%d bytes for 500,000 objects, %d for 4 million", small, large)
	if large > small+2<<20 {
		t.Error("the memory grew")
	}
}

func TestOneObjectMayHaveAnyNumberOfEdges(t *testing.T) {
	const edges = 300_000
	got := record(t, func(r *snapshot.Recorder) {
		r.BeginSnapshot(snapshot.SnapshotStart{})
		r.Object(8, 8*edges, 0, 0)
		for i := range uint64(edges) {
			r.Edge(snapshot.Address(8*i), snapshot.EdgeKind(i/(edges-1)), snapshot.IndexLabel(i))
		}
		r.Object(16*edges, 8, 0, snapshot.Code)
		r.EndSnapshot(snapshot.SnapshotEnd{})
	}).Heaps[0].Objects
	if len(got) != 2 || len(got[0].Edges) != edges || got[0].Flags != 0 || got[1].Flags != snapshot.Code {
		t.Fatalf("got %d objects, the first with %d edges", len(got), len(got[0].Edges))
	}
	for i, edge := range got[0].Edges {
		want := heaptest.Edge{Target: snapshot.Address(8 * i), Kind: snapshot.EdgeKind(i / (edges - 1)), Label: snapshot.IndexLabel(uint64(i))}
		if edge != want {
			t.Fatalf("edge %d is %+v", i, edge)
		}
	}
}

func TestASnapshotListsThePinsThatAreOpen(t *testing.T) {
	got := record(t, func(r *snapshot.Recorder) {
		var now time.Duration
		r.Clock = func() time.Duration { now++; return now }
		r.Space(snapshot.Space{ID: 1})
		r.Pinned(snapshot.Pin{Object: 0x20, Handle: 1})
		r.Pinned(snapshot.Pin{Object: 0x10, Kind: snapshot.PinFlag})
		r.Pinned(snapshot.Pin{Object: 0x10, Kind: snapshot.PinFlag})
		r.Unpinned(0x20, 1)
		r.Pinned(snapshot.Pin{Object: 0x20, Handle: 1})
		r.Unpinned(0x30, 0)
		r.Snapshot("", toyHeap{}, snapshot.SnapshotEnd{})
	})
	pins := snapshot.Pins{
		{Object: 0x10, Kind: snapshot.PinFlag, ID: 2, Since: 2, Timing: snapshot.StartExact},
		{Object: 0x20, Handle: 1, ID: 3, Since: 4, Timing: snapshot.StartExact},
	}
	events := []snapshot.Event{
		{Kind: snapshot.EventPin, Time: 1, ID: 1, Address: 0x20, Handle: 1},
		{Kind: snapshot.EventPin, Time: 2, ID: 2, Address: 0x10, PinKind: snapshot.PinFlag},
		{Kind: snapshot.EventUnpin, Time: 3, ID: 1, Address: 0x20, Handle: 1},
		{Kind: snapshot.EventPin, Time: 4, ID: 3, Address: 0x20, Handle: 1},
		{Kind: snapshot.EventUnpin, Time: 5, Address: 0x30, PinKind: snapshot.PinFlag},
	}
	if diff := difference(pins, got.Heaps[0].Pins) + difference(events, got.EventList); diff != "" || got.Heaps[0].EventsBefore != 5 {
		t.Error(diff)
	}
}

func TestEqualNamesShareAnID(t *testing.T) {
	got := record(t, func(r *snapshot.Recorder) {
		late := r.Frame(snapshot.Symbol{Address: 0x40})
		if first := r.Type("T"); first == r.Type("T") || r.Symbol("a") == r.Symbol("b") || r.Stack() != 0 {
			t.Error("ids are shared that must not be")
		}
		r.Stack(late, r.Symbol("a"))
		r.Stack(late, r.Symbol("a"))
		r.NameSymbol(snapshot.Symbol{ID: late, Text: "named late"})
	})
	if len(got.Symbols) != 3 || len(got.Stacks) != 1 || got.Site(1) != "named late" {
		t.Errorf("symbols %v, stacks %v", got.Symbols, got.Stacks)
	}
}

func TestTheRecorderMakesAnyTextFit(t *testing.T) {
	got := record(t, func(r *snapshot.Recorder) {
		r.Type("bad \xff byte")
		r.Type(strings.Repeat("é", limit.NameBytes))
		r.Stack(slices.Repeat([]snapshot.SymbolID{r.Symbol("recurse")}, 5000)...)
		r.BeginSnapshot(snapshot.SnapshotStart{})
		r.Annotate(snapshot.Annotation{Preview: strings.Repeat("é\xff", 500), HasPreview: true})
		r.EndSnapshot(snapshot.SnapshotEnd{})
	})
	if got.Types[1] != "bad \uFFFD byte" || !strings.HasSuffix(got.Types[2], "é…") || len(got.Stacks[1]) != limit.StackDepth ||
		utf8.RuneCountInString(got.Heaps[0].Annotations[0].Preview) != limit.PreviewRunes {
		t.Errorf("got %.200v", got.Records)
	}
}

func TestCallsOutOfOrderAreErrors(t *testing.T) {
	for want, produce := range map[string]func(*snapshot.Recorder){
		"outside a snapshot": func(r *snapshot.Recorder) { r.Object(8, 8, 0, 0) },
		"before any object": func(r *snapshot.Recorder) {
			r.BeginSnapshot(snapshot.SnapshotStart{})
			r.Edge(8, snapshot.Strong, 0)
		},
		"inside another": func(r *snapshot.Recorder) {
			r.BeginSnapshot(snapshot.SnapshotStart{})
			r.BeginSnapshot(snapshot.SnapshotStart{})
		},
	} {
		recorder := snapshot.NewRecorder(heaptest.Discard)
		produce(recorder)
		if err := recorder.Flush(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestTheRecorderStopsAtItsSinksFirstError(t *testing.T) {
	writes := 0
	recorder := snapshot.NewRecorder(heaptest.SinkFunc(func(snapshot.Record) error { writes++; return errFull }))
	recordHeap(recorder, 100_000)
	if err := recorder.Flush(); !errors.Is(err, errFull) || writes != 1 {
		t.Errorf("%d writes, and then %v", writes, err)
	}
}

func TestWithoutValuesKeepsAllButValues(t *testing.T) {
	got := heaptest.NewCapture()
	recorder := snapshot.NewRecorder(snapshot.WithoutValues(got))
	recorder.Describe(snapshot.Origin{Runtime: "toy", CommandLine: "app --password secret"})
	recorder.BeginSnapshot(snapshot.SnapshotStart{})
	recorder.Annotate(snapshot.Annotation{Object: 8, Preview: "secret", HasPreview: true})
	recorder.Annotate(snapshot.Annotation{Object: 16, Preview: "secret", HasPreview: true, Flags: snapshot.Literal})
	recorder.EndSnapshot(snapshot.SnapshotEnd{})
	want := snapshot.Annotations{{Object: 16, Flags: snapshot.Literal}}
	if got.Origin != (snapshot.Origin{Runtime: "toy"}) || !slices.Equal(got.Heaps[0].Annotations, want) {
		t.Errorf("got %+v", got.Records)
	}
}

func TestAStackCanBeDefinedAgain(t *testing.T) {
	got := heaptest.NewCapture()
	r := snapshot.NewRecorder(got)
	caller := r.Symbol("Render")
	id := r.Stack(caller)
	frames := []snapshot.SymbolID{r.Frame(snapshot.Symbol{Text: "Pin", File: "Native.cs", Line: 8}), caller}
	r.DefineStack(snapshot.Stack{ID: id, Frames: frames})
	frames[0] = caller // the recorder has its own copy
	must(t, r.Flush())
	if len(got.Stacks[id]) != 2 || got.Site(id) != "Pin" {
		t.Errorf("the stack is %v", got.Stacks[id])
	}
}
