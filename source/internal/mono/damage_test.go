package mono

import (
	"bytes"
	"io"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

const unknownTag = 0xee

func TestUnknownEventLosesOnlyTheRestOfItsBuffer(t *testing.T) {
	log := newLog().pin(0, young).event(unknownTag).pin(1, young).on(mainThread).pin(2, young).
		begin().handle(0, young).handle(2, young).object(young, 32).end()
	c := read(t, log.bytes())
	if len(c.Losses) != 1 || c.Losses[0].Kind != snapshot.LossDamaged || !strings.Contains(c.Losses[0].Text, "event 0xee is unknown") {
		t.Errorf("losses: %v", c.Losses)
	}
	if pins := c.EventsOf(snapshot.EventPin); len(pins) != 2 || c.Heaps[0].Incomplete != "" {
		t.Errorf("pins %v, snapshot %+v", pins, c.Heaps[0].SnapshotEnd)
	}
}

func TestDamagedHeapshotIsIncompleteAndTheNextIsWhole(t *testing.T) {
	for name, log := range map[string]*logBuilder{
		"objects lost":   newLog().begin().root(mainStack, young).event(unknownTag).object(young, 32).on(mainThread).end(),
		"end lost":       newLog().begin().root(mainStack, young).object(young, 32).event(unknownTag).end(),
		"start lost":     newLog().event(unknownTag).begin().on(mainThread).root(mainStack, young).object(young, 32).end(),
		"count too high": newLog().begin().root(mainStack, young).event(tagRoots, uleb(1<<50)).on(mainThread).end(),
	} {
		c := read(t, log.on(mainThread).plainHeapshot().bytes())
		if len(c.Losses) != 1 || len(c.Heaps) != 2 || c.Heaps[0].Incomplete == "" || !c.Heaps[0].NoBlocks || c.Heaps[1].Incomplete != "" {
			t.Errorf("%s: losses %v, snapshots %+v", name, c.Losses, c.Snapshots)
		}
	}
}

func TestAnotherThreadsDamageLeavesAHeapshotWhole(t *testing.T) {
	log := newLog().begin().root(mainStack, young).on(otherThread).event(unknownTag).on(mainThread).object(young, 32).end()
	if c := read(t, log.bytes()); len(c.Losses) != 1 || c.Heaps[0].Incomplete != "" {
		t.Errorf("losses %v, snapshots %+v", c.Losses, c.Snapshots)
	}
}

func TestReadingGoesOnAfterBytesThatAreNoBuffer(t *testing.T) {
	log := newLog().on(mainThread)
	log.file = append(log.file, bytes.Repeat([]byte("\x01LP junk"), 40)...)
	c := read(t, log.plainHeapshot().bytes())
	if len(c.Losses) != 1 || !strings.Contains(c.Losses[0].Text, "skipped 320 bytes") || len(c.Heaps) != 1 {
		t.Errorf("losses %v, snapshots %+v", c.Losses, c.Snapshots)
	}
}

func TestManyLossesAreSummedUp(t *testing.T) {
	log := newLog()
	for range maxLosses + 5 {
		log.event(unknownTag).on(mainThread)
	}
	if losses := read(t, log.bytes()).Losses; len(losses) != maxLosses+1 || !strings.HasPrefix(losses[maxLosses].Text, "5 more") {
		t.Errorf("losses: %v", losses)
	}
}

// A log has no trailer, so a cut between two buffers is the one to watch.
func TestCutLogKeepsItsFinishedHeapshotsAndSaysSo(t *testing.T) {
	log, _ := stored(t, "mixed")
	whole := read(t, log)
	for at := bytes.Index(log, []byte("Profiler Writer")); ; {
		next := bytes.Index(log[at+1:], []byte(bufferMagic))
		if next < 0 {
			break
		}
		at += 1 + next
		for _, cut := range []int{at, at + 7, at + bufferHeaderBytes + 1} {
			c := read(t, log[:cut])
			finished := 0
			for i, got := range c.Snapshots {
				if got.Incomplete == "" {
					finished++
					if diff := cmp.Diff(whole.Snapshots[i], got); diff != "" {
						t.Fatalf("cut at %d: %s", cut, diff)
					}
				}
			}
			if finished < len(whole.Snapshots) && (len(c.Losses) != 1 || c.Losses[0].Kind != snapshot.LossCutOff) {
				t.Fatalf("cut at %d: %d snapshots and losses %v", cut, finished, c.Losses)
			}
		}
	}
}

func TestLongNameIsNotMultiplied(t *testing.T) {
	const many, statics = 20000, 0x100000
	log := newLog().class(0x50, strings.Repeat("n", 60000)).on(mainThread).addRange(statics, 8*many, sourceStatic, 0x50, "Static Fields").begin()
	for i := range uint64(many) {
		vtable := 0x200000 + 8*i
		log.event(tagLoad, metaVTable, ptr(vtable), ptr(0), ptr(0x51)).objectOf(vtable, young, 32).root(statics+8*i, young)
		if i%1000 == 0 {
			log.on(mainThread)
		}
	}
	data := log.end().bytes()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	c := read(t, data)
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 64<<20 || len(c.Heaps[0].Roots) != many {
		t.Errorf("%d bytes of log took %d, for %d roots", len(data), allocated, len(c.Heaps[0].Roots))
	}
}

func FuzzMlpd(f *testing.F) {
	f.Add(newLog().method(1, "App:Run ()").pin(0, young, 1).pin(1, old).
		stop().phase(phaseStart, minor).move(young+64, old+32).phase(phaseEnd, minor).phase(phaseStart, major).restart().
		begin().handle(0, young).handle(2, old).root(mainStack, old).object(young, 32, uleb(16), obj(old)).object(old, 32).end().
		on(otherThread).event(tagName, metaThread, ptr(otherThread), "Profiler Writer").unpin(0).event(tagUnload, metaDomain, ptr(1)).
		event(tagUnload, metaThread, ptr(otherThread)).on(mainThread).begin().handle(1, old).object(old, 9000).end().bytes())
	f.Add(newLogOf(15, 4).event(tagCounterValues, uleb(1), uleb(6), 1, "text", uleb(0)).plainHeapshot().bytes())
	f.Fuzz(func(t *testing.T, log []byte) {
		var captures [2]*heaptest.Capture
		for i := range captures {
			captures[i] = heaptest.NewCapture()
			if err := Read(t.Context(), bytes.NewReader(log), captures[i], Options{}); err != nil {
				if len(captures[i].Records) > 0 {
					t.Fatalf("failed after its first record: %v", err)
				}
				return
			}
		}
		if err := replay(captures[0]); err != nil {
			t.Fatal(err)
		}
		if !reflect.DeepEqual(captures[0].Records, captures[1].Records) {
			t.Fatal("two readings differ")
		}
		if err := captures[0].Send(t.Context(), snapshot.NewWriter(io.Discard)); err != nil {
			t.Fatalf("the records break the format's rules: %v", err)
		}
	})
}
