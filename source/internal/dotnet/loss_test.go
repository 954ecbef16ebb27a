package dotnet_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source/internal/dotnet"
	"github.com/heapsnap/heapsnap/source/internal/dotnet/nettrace"
	"github.com/heapsnap/heapsnap/source/internal/dotnet/nettrace/nettracetest"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

func wantIncomplete(t *testing.T, what string, c *heaptest.Capture) {
	t.Helper()
	if len(c.Heaps) != 1 || !strings.Contains(c.Heaps[0].Incomplete, "--buffer-mb") || len(c.Heaps[0].Figures) > 0 {
		t.Errorf("%s: %+v", what, c.Snapshots)
	}
}

func TestARealFullBuffer(t *testing.T) {
	c := read(t, traceOf(t, "lossy-net10"))
	wantIncomplete(t, "as recorded", c)
	if len(c.Losses) == 0 || c.Losses[0].Kind != snapshot.LossEvents || c.Origin.Traits.Has(snapshot.HasReclaimEvents) {
		t.Errorf("losses %v, traits %b", c.Losses, c.Origin.Traits)
	}
	wantIncomplete(t, "before the runtime admits it", rewritten(t, "lossy-net10", func(events []nettrace.Event) []nettrace.Event {
		for i := range events {
			events[i].Lost = 0
		}
		return events
	}))
}

// The runtime tells of a dropped event with the next, or only after the collection.
func TestAnyDroppedEventSpoilsItsSnapshot(t *testing.T) {
	all := slices.DeleteFunc(nettracetest.Events(t, traceOf(t, "attach-net10")), func(e nettrace.Event) bool {
		return strings.HasSuffix(e.Kind.Provider, "Rundown")
	})
	start, end := slices.IndexFunc(all, isEvent(1)), slices.IndexFunc(all, isEvent(2))
	for drop := start; drop <= end; drop++ {
		for _, told := range []int{drop, end + 1} {
			events := slices.Delete(slices.Clone(all), drop, drop+1)
			events[told].Lost = 1
			c := read(t, nettracetest.Trace(events))
			if drop == start && told != drop && len(c.Heaps) == 0 && len(c.Losses) == 1 {
				continue // nothing says that the walk was of a full collection
			}
			wantIncomplete(t, "without event "+all[drop].Kind.Provider, c)
		}
	}
}

func TestAWalkNoticesItsOwnGaps(t *testing.T) {
	for name, id := range map[string]uint32{"roots": 16, "nodes": 18, "edges": 19, "the end": 2} {
		wantIncomplete(t, name, rewritten(t, "attach-net10", func(events []nettrace.Event) []nettrace.Event {
			return slices.DeleteFunc(events, isEvent(id))
		}))
	}
}

// A heap of arrays, whose last batch of nodes has no edge to be missed by.
func TestLostTailOfNodes(t *testing.T) {
	const perBatch, start = 2008, 0x400028
	for _, batches := range []int{1, 2} {
		var tick int64
		event := func(id uint32, fields ...any) nettrace.Event {
			tick++
			return nettrace.Event{Kind: &nettrace.Kind{Provider: dotnet.RuntimeProvider, ID: id}, Tick: tick, Payload: nettracetest.Pack(fields...)}
		}
		used := uint64(batches * perBatch * 32)
		var nodes [perBatch][4]uint64
		for i := range nodes {
			nodes[i] = [4]uint64{start + 32*uint64(i), 32, 1, 0}
		}
		c := read(t, nettracetest.Trace([]nettrace.Event{
			event(1, [4]uint32{1, 2, 1, 0}),
			event(23, byte(2), uint64(start), used, uint64(1<<20)),
			event(205, uint64(0), [5]uint32{1, 2, 0, 1, 2}),
			event(204, [82]byte{}, uint32(1), [10]uint64{3: used}),
			event(18, uint32(0), uint32(perBatch), uint16(0), nodes),
			event(16, uint32(0), uint32(1), uint16(0), uint64(start), byte(2), uint32(0), uint64(8)),
			event(23, byte(2), uint64(start), used, uint64(1<<20)),
			event(2, [2]uint32{1, 2}),
		}))
		if whole := c.Heaps[0].Incomplete == ""; whole != (batches == 1) {
			t.Errorf("one full batch of %d: %+v", batches, c.Snapshots)
		}
	}
}

func TestLostHandleEventsLeaveSnapshotsWhole(t *testing.T) {
	want := read(t, traceOf(t, "launch-net10"))
	c := rewritten(t, "launch-net10", func(events []nettrace.Event) (kept []nettrace.Event) {
		for i, event := range events {
			if isEvent(30, 31)(event) && i%3 == 0 && i > 50 {
				event = nettrace.Event{Thread: event.Thread, Lost: 1}
			}
			kept = append(kept, event)
		}
		return kept
	})
	open := map[uint64]bool{}
	for _, event := range c.EventList {
		if event.Kind == snapshot.EventUnpin && !open[event.ID] {
			t.Fatalf("an unpin without a pin: %+v", event)
		}
		open[event.ID] = open[event.ID] || event.Kind == snapshot.EventPin
	}
	for i, heap := range c.Heaps {
		if len(heap.Pins) != len(want.Heaps[i].Pins) || len(c.Losses) == 0 {
			t.Errorf("snapshot %d: %d pins, want %d; losses %v", i+1, len(heap.Pins), len(want.Heaps[i].Pins), c.Losses)
		}
	}
}

func TestCutAnywhere(t *testing.T) {
	heaptest.Slow(t)
	trace := traceOf(t, "attach-net10")
	want, whole := read(t, trace).Heaps[0], 0
	for length := 102; length < len(trace); length += 1 + length/40 {
		c := read(t, trace[:length])
		if len(c.Losses) != 1 || c.Losses[0].Kind != snapshot.LossCutOff {
			t.Fatalf("at %d: losses %v", length, c.Losses)
		}
		if len(c.Heaps) == 1 && c.Heaps[0].Incomplete == "" {
			whole++
			if diff := cmp.Diff(want, c.Heaps[0]); diff != "" && len(c.EventList) == want.EventsBefore+1 {
				t.Fatalf("at %d (-want +got):\n%.2000s", length, diff)
			}
		}
	}
	if whole == 0 {
		t.Error("a trace that is cut in its rundown loses its snapshot")
	}
}

func TestReadStops(t *testing.T) {
	trace := traceOf(t, "attach-net10")
	if err := dotnet.Read(t.Context(), bytes.NewReader(trace), heaptest.Failing(io.ErrShortWrite)); !errors.Is(err, io.ErrShortWrite) {
		t.Errorf("with a failing sink: %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := dotnet.Read(ctx, bytes.NewReader(trace), new(snapshot.Summary)); !errors.Is(err, context.Canceled) {
		t.Errorf("when cancelled: %v", err)
	}
}

func allocatedBy(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestAMegabyteOfTinyEventsIsCheap(t *testing.T) {
	w := nettracetest.NewWriter(4, 8)
	w.Events(nettrace.Event{Kind: &nettrace.Kind{Provider: dotnet.RuntimeProvider, ID: 18}})
	w.Block("EventBlock", append(nettracetest.Pack(uint16(4), uint16(1), []byte{1, 1, 0}), make([]byte, 1<<20)...))
	if bytes := allocatedBy(func() { read(t, w.End()) }); bytes > 200<<20 {
		t.Errorf("allocated %d bytes", bytes)
	}
}

// FuzzNettrace also writes what it reads, since the Writer refuses records that break the format's rules.
func FuzzNettrace(f *testing.F) {
	for _, name := range []string{"launch-net8", "attach-net10", "gcdump-keywords-net8"} {
		f.Add(traceOf(f, name)[:4000])
		// A few events of each kind, with each batch cut to its first records.
		seen := map[nettrace.Kind]int{}
		var few []nettrace.Event
		for _, event := range nettracetest.Events(f, traceOf(f, name)) {
			if seen[*event.Kind]++; seen[*event.Kind] > 4 && !isEvent(23)(event) || seen[*event.Kind] > 30 {
				continue
			}
			if isEvent(16, 17, 18, 19, 21, 22)(event) {
				event.Payload[4], event.Payload[5] = min(event.Payload[4], 6), 0
			} else if isEvent(15, 38)(event) {
				event.Payload[0], event.Payload[1] = 1, 0
			}
			event.Payload = event.Payload[:min(len(event.Payload), 500)]
			few = append(few, event)
		}
		f.Add(nettracetest.Trace(few))
	}
	f.Fuzz(func(t *testing.T, trace []byte) {
		c := heaptest.NewCapture()
		if dotnet.Read(t.Context(), bytes.NewReader(trace), c) != nil {
			if len(c.Records) > 0 {
				t.Fatal("it failed after it had begun")
			}
			return
		}
		writer := snapshot.NewWriter(io.Discard)
		if err := errors.Join(c.Send(t.Context(), writer), writer.Close()); err != nil {
			t.Fatal(err)
		}
	})
}
