package mono

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/heapsnap/heapsnap/snapshot"
)

func TestRootsAreNamedByTheirRange(t *testing.T) {
	const start = 0x5000
	for _, test := range []struct {
		source      int
		key         uint64
		label, want string
	}{
		{sourceStatic, bytesVTable, "Static Fields", "static System.Byte[]+16"},
		{sourceThreadStatic, mainThread, "ThreadStatic Fields", "thread thread-static field"},
		{sourceContextStatic, 0, "ContextStatic Fields", "static context-static field"},
		{sourceHandle, 0, "GC Handle Bucket (SGen, Normal)", "handle GCHandle (normal)"},
		{sourceFinalizer, 0, "Finalizer Queue", "finalizer Finalizer Queue"},
		{sourceEphemeron, 0, "Ephemerons", "runtime ConditionalWeakTable value"},
		{9, 0, labelStringPool, "runtime string pool (literal or interned)"},
		{9, 0, "Domain Structure", "runtime Domain Structure"},
	} {
		// The range takes the place of another, and its root is reported twice.
		log := newLog().addRange(start+8, 64, sourceStack, mainThread, "Thread Stack").event(tagRangeRemoved, ptr(start+8)).
			addRange(start, 64, test.source, test.key, test.label).
			begin().root(start+16, old).root(start+16, old).object(old, 32).end()
		c := read(t, log.bytes())
		heap := c.Heaps[0]
		if len(heap.Roots) != 1 || len(heap.Pins) != 0 {
			t.Fatalf("%s: roots %v, pins %v", test.label, heap.Roots, heap.Pins)
		}
		if got := fmt.Sprint(heap.Roots[0].Kind, " ", c.Symbols[heap.Roots[0].Name].Text); got != test.want {
			t.Errorf("%s: got %q, want %q", test.label, got, test.want)
		}
		if pooled := test.label == labelStringPool; isLiteral(heap, old) != pooled || (heap.Blocks[0].Space == spaceImmobile) != pooled {
			t.Errorf("%s: annotations %v, blocks %v", test.label, heap.Annotations, heap.Blocks)
		}
	}
}

func TestWordsOfARangeWithoutAPointerMap(t *testing.T) {
	const start, threadPool = 0x5000, 12
	log := newLog().addRange(start, 64, threadPool, 0, "Thread Pool I/O Update List").
		begin().root(start, 8).root(start+8, young).root(start+16, old+24).root(start+24, old+32).
		object(young, 32).object(old, 32).end()
	var got []snapshot.Address
	for _, root := range read(t, log.bytes()).Heaps[0].Roots {
		got = append(got, root.Object)
	}
	if diff := cmp.Diff([]snapshot.Address{young, old}, got); diff != "" {
		t.Error(diff)
	}
}

func TestStackPinsAreOneForEachThreadAndObject(t *testing.T) {
	const otherStack, threadObject = 0xc000, old
	log := newLog().addRange(otherStack, 0x1000, sourceStack, otherThread, "Thread Stack").
		addRange(uint64(threadObject)+216, 8, 8, 0, labelThreadObject).
		begin().root(mainStack, young).root(otherStack, young).root(mainStack+8, young).root(mainStack, young).
		root(uint64(threadObject)+216, threadObject).root(mainStack, threadObject).
		object(young, 32).object(threadObject, 328).end()
	want := snapshot.Pins{
		{Object: young, Kind: snapshot.PinStack, Thread: 1},
		{Object: young, Kind: snapshot.PinStack, Thread: 2},
		{Object: threadObject, Kind: snapshot.PinStack, Thread: 1, Runtime: true},
		{Object: threadObject, Kind: snapshot.PinStack, Runtime: true},
	}
	if diff := cmp.Diff(want, read(t, log.bytes()).Heaps[0].Pins); diff != "" {
		t.Error(diff)
	}
}

func TestRootsOfAProfilerThreadThatWritesLateOrHasLeft(t *testing.T) {
	log := newLog().begin().root(0x7000, young).root(uint64(old)+216, old).object(young, 32).object(old, 328).end().
		on(otherThread).event(tagName, metaThread, ptr(otherThread), "Profiler Sampler").event(tagUnload, metaThread, ptr(otherThread)).
		on(mainThread).begin().root(0x7000, young).object(young, 32).end()
	c := read(t, log.bytes())
	for i, object := range []snapshot.Address{old, young} {
		want := snapshot.Pins{{Object: object, Kind: snapshot.PinStack, Runtime: true}}
		if diff := cmp.Diff(want, c.Heaps[i].Pins); diff != "" || c.Heaps[i].Shutdown != (i == 1) {
			t.Errorf("@%d: %+v\n%s", i+1, c.Heaps[i].SnapshotEnd, diff)
		}
	}
}

func TestStackOfAThreadThatIsEndingStillPins(t *testing.T) {
	log := newLog().event(tagRangeRemoved, ptr(mainStack)).plainHeapshot()
	if diff := cmp.Diff(snapshot.Pins{{Object: young, Kind: snapshot.PinStack, Runtime: true}}, read(t, log.bytes()).Heaps[0].Pins); diff != "" {
		t.Error(diff)
	}
}

func TestHandleNumbersInLaterBuckets(t *testing.T) {
	log := newLog().addRange(0x5000, 1024, sourceHandle, 0, "GC Handle Bucket (SGen, Pinned)").
		begin().root(0x5000+8*5, young).handle(1, 0x5550).object(young, 32).end()
	want := map[uint64]snapshot.Address{numberOf(32 + 64 + 5): young} // and not the null one, which points outside the heap
	if diff := cmp.Diff(want, handlesOf(read(t, log.bytes()).Heaps[0])); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyTheLastMajorCollectionsRootsCount(t *testing.T) {
	log := newLog().stop().phase(phaseStart, minor).handle(3, young).phase(phaseEnd, minor).restart().
		stop().event(tagHeapshotStart).handle(0, young).phase(phaseEnd, major).
		phase(phaseStart, major).handle(1, young).handle(2, young).phase(phaseEnd, major).
		phase(phaseStart, minor).handle(1, young).phase(phaseEnd, minor).
		object(young, 32).event(tagHeapshotEnd)
	heap := read(t, log.bytes()).Heaps[0]
	if diff := cmp.Diff(map[uint64]snapshot.Address{numberOf(1): young, numberOf(2): young}, handlesOf(heap)); diff != "" || len(heap.Pins) != 2 {
		t.Errorf("%v\n%s", heap.Pins, diff)
	}
}

func TestHeapshotWithoutRootsIsIncomplete(t *testing.T) {
	c := read(t, newLog().pin(0, young).begin().object(young, 32).end().bytes())
	if !strings.Contains(c.Heaps[0].Incomplete, "nogcroot") || len(c.EventsOf(snapshot.EventUnpin)) > 0 {
		t.Errorf("%+v, events %v", c.Heaps[0].SnapshotEnd, c.EventList)
	}
}

func TestRangeTableAgreesWithAMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const slots, step = 3 * rangesPerPage, 16
		var table rangeTable
		sizes := make(map[uint64]uint64)
		for range rapid.IntRange(0, 6).Draw(t, "runs") {
			from, stride := rapid.Uint64Range(0, slots).Draw(t, "from"), rapid.Uint64Range(1, 3).Draw(t, "stride")
			size := rapid.SampledFrom([]uint64{0, 8, step}).Draw(t, "size, or 0 to remove")
			for i := range rapid.Uint64Range(0, slots).Draw(t, "count") {
				start := (from + i*stride) % slots * step
				if sizes[start] = size; size == 0 {
					table.remove(start)
				} else {
					table.add(rootRange{start: start, size: size})
				}
			}
		}
		for slot := uint64(0); slot <= slots*step; slot += 8 {
			start := slot - slot%step
			if found := table.find(slot); (found != nil) != (slot-start < sizes[start]) || found != nil && found.start != start {
				t.Fatalf("slot %d: found %+v, but the size at %d is %d", slot, found, start, sizes[start])
			}
		}
	})
}
