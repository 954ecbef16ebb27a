package analyze_test

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"testing"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A deed is a step of a specimen's history.
type deed func(*specimen)

func did(kind snapshot.EventKind, e snapshot.Event) deed {
	e.Kind = kind
	return func(s *specimen) { s.Event(e) }
}

func didMove(from snapshot.Address, size uint64) deed {
	return did(snapshot.EventMove, snapshot.Event{Address: from, To: from + 0x4000, Size: size})
}

func didCall(id uint64, name string) deed {
	return func(s *specimen) {
		s.Event(snapshot.Event{Kind: snapshot.EventCallStart, ID: id, Name: s.Symbol(name), Stack: s.Stack(s.Symbol("Caller." + name))})
	}
}

func didReturn(id uint64) deed { return did(snapshot.EventCallEnd, snapshot.Event{ID: id}) }

func historyOf(t testing.TB, traits snapshot.Traits, deeds ...deed) *analyze.Verification {
	t.Helper()
	return verified(t, specimenOf(t, traits, func(s *specimen) {
		for _, deed := range deeds {
			deed(s)
		}
	}), analyze.VerifyOptions{})
}

func soundHeap(s *specimen) { s.heap(nil) }

func TestVerifyEvents(t *testing.T) {
	const late = seesEverything &^ snapshot.FromStart
	var (
		pin        = did(snapshot.EventPin, snapshot.Event{ID: 7, Address: 0x1000})
		pinFlag    = did(snapshot.EventPin, snapshot.Event{ID: 7, Address: 0x1000, PinKind: snapshot.PinFlag})
		unpin      = did(snapshot.EventUnpin, snapshot.Event{ID: 7, Address: 0x1000})
		unpinOlder = did(snapshot.EventUnpin, snapshot.Event{Address: 0x1000, Handle: 9})
		olderPin   = func(s *specimen) { s.heap(func(s *specimen) { s.Pin(snapshot.Pin{Object: 0x1000, Handle: 9}) }) }
		start, end = did(snapshot.EventCollectionStart, snapshot.Event{}), did(snapshot.EventCollectionEnd, snapshot.Event{})
		move       = didMove(0xff0, 0x20)
		reclaim    = did(snapshot.EventReclaim, snapshot.Event{Address: 0xf00, Size: 0x200})
		alloc      = did(snapshot.EventBlockAlloc, snapshot.Event{Address: 0x800, Size: 0x1000})
		free       = did(snapshot.EventBlockFree, snapshot.Event{Address: 0x800})
		call, lend = didCall(1, "read"), did(snapshot.EventLend, snapshot.Event{ID: 1, Address: 0x1000, Size: 32})
	)
	for _, c := range []struct {
		name, want string
		traits     snapshot.Traits
		deeds      []deed
	}{
		{"run moves a pin", "error pinned-moved 0x1000", late, []deed{pin, move, move, unpin}},
		{"object moves under an open pin", "error pinned-moved 0x1000", late, []deed{pin, didMove(0x1000, 0)}},
		{"neighbours move", "", late, []deed{pin, didMove(0xff0, 0x10), didMove(0x1001, 0x100), didMove(0xff8, 0)}},
		{"moves to where it is", "", late, []deed{pin, did(snapshot.EventMove, snapshot.Event{Address: 0x1000, To: 0x1000})}},
		{"moves after the unpin", "", late, []deed{pin, unpin, move}},
		{"pinned where it arrived", "", late, []deed{start, didMove(0x9000, 8), pin, move, end}},
		{"pinned in one step, moved in the next", "error pinned-moved 0x1000", late, []deed{start, didMove(0x9000, 8), pin, end, move}},
		{"unpin noticed late", "", late, []deed{pin, move, did(snapshot.EventUnpin, snapshot.Event{ID: 7, Flags: snapshot.Derived})}},
		{"pins may end silently", "warning pinned-moved 0x1000", late | snapshot.SilentPinChanges, []deed{pin, move}},
		{"older pin moves", "error pinned-moved 0x1000", late, []deed{olderPin, move, unpinOlder}},
		{"older pin ends first", "", late, []deed{olderPin, olderPin, unpinOlder, move}},
		{"some older pin ends first", "", late, []deed{olderPin, did(snapshot.EventUnpin, snapshot.Event{}), move}},
		{"unpins are not recorded", "", late &^ snapshot.HasPinEvents, []deed{olderPin, move}},

		{"unpin alone", "error unpin-without-pin 0x1000", seesEverything, []deed{unpinOlder}},
		{"unpin alone, begun late", "", late, []deed{unpinOlder, unpin}},
		{"unpin twice, begun late", "error unpin-without-pin 0x1000", late, []deed{pin, unpin, unpin}},

		{"block used again", "", seesEverything, []deed{alloc, free, alloc, free}},
		{"block freed twice", "error double-free 0x800", late, []deed{free, free}},
		{"older block freed", "", late, []deed{free}},
		{"block never taken", "error double-free 0x800", seesEverything, []deed{free}},
		{"block freed under a pin", "error freed-under-pin 0x1000", late, []deed{alloc, pinFlag, start, free, end, unpin}},
		{"block's end noticed late", "", late, []deed{alloc, pin, did(snapshot.EventBlockFree, snapshot.Event{Address: 0x800, Flags: snapshot.Derived})}},
		{"dead pin swept after its block", "", late, []deed{alloc, pinFlag, start, free, unpin, end}},
		{"flagged object dies", "", late, []deed{pinFlag, start, reclaim, end, unpin}},
		{"handle's object dies", "error freed-under-pin 0x1000", late, []deed{pin, start, reclaim, end}},

		{"lent moves", "error moved-while-lent 0x1000", late, []deed{call, lend, start, move, reclaim, end, didReturn(1)}},
		{"lent moves out of a dead range", "error moved-while-lent 0x1000", late, []deed{call, lend, start, reclaim, move, end}},
		{"lent dies", "error freed-while-lent 0x1000", late, []deed{call, lend, start, reclaim, end, start, move, end}},
		{"lent block is freed", "error freed-while-lent 0x1000", late, []deed{alloc, call, lend, free}},
		{"moves after the return", "", late, []deed{call, lend, didReturn(1), move, reclaim}},
	} {
		t.Run(c.name, func(t *testing.T) {
			wantProblems(t, historyOf(t, c.traits, append(c.deeds, soundHeap)...), verdictFor(c.want), c.want)
		})
	}

	lose := func(s *specimen) { s.Loss(snapshot.LossEvents, "dropped") }
	cutOff := func(s *specimen) { s.Loss(snapshot.LossCutOff, "killed") }
	wantProblems(t, historyOf(t, seesEverything, soundHeap, pin, lose, move, unpinOlder, free, free), analyze.SoundnessIncomplete, "")
	wantProblems(t, historyOf(t, seesEverything, soundHeap, pin, move, lose), analyze.SoundnessIncomplete, "") // the unpin may be what was lost
	wantProblems(t, historyOf(t, seesEverything, soundHeap, pin, move, unpin, lose), analyze.SoundnessCorrupt, "error pinned-moved 0x1000")
	wantProblems(t, historyOf(t, seesEverything, call, lend, move, cutOff), analyze.SoundnessCorrupt, "error moved-while-lent 0x1000")
}

func happeningsOf(list []analyze.Happening) (texts []string) {
	for _, h := range list {
		texts = append(texts, fmt.Sprint(h.Name, h.Stack, h.Count))
	}
	return texts
}

func TestCulpritIsWhatRanBetweenGoodAndBad(t *testing.T) {
	mark := func(s *specimen) { s.Event(snapshot.Event{Kind: snapshot.EventMark, Name: s.Symbol("reload")}) }
	partial := func(s *specimen) { s.heap(func(s *specimen) { s.end.Incomplete = "cut" }) }
	for name, fault := range map[string]func(*specimen){
		"known at once":    (*specimen).dangle,
		"known at the end": func(s *specimen) { s.Object(0x1020, 16, 2, 0) },
	} {
		bad := func(s *specimen) { s.heap(fault) }
		c := historyOf(t, seesEverything,
			didCall(1, "before"), didReturn(1), mark, didCall(2, "spans"), didCall(3, "ends"), soundHeap,
			didCall(4, "inside"), didReturn(4), didReturn(3), partial, mark, didCall(5, "starts"), bad,
			didCall(6, "after"), didReturn(6), soundHeap, bad,
		).Culprit
		want := []string{"spans[Caller.spans] 1", "ends[Caller.ends] 1", "inside[Caller.inside] 1", "starts[Caller.starts] 1"}
		if c.LastGood.Number != 1 || c.FirstBad.Number != 3 || !slices.Equal(happeningsOf(c.Calls), want) || len(c.Marks) != 1 || !c.Complete {
			t.Errorf("%s: %+v", name, c)
		}
	}
}

func TestCulpritSaysWhatItCannotKnow(t *testing.T) {
	bad := func(s *specimen) { s.heap((*specimen).dangle) }
	lose := func(s *specimen) { s.Loss(snapshot.LossEvents, "dropped") }
	if c := historyOf(t, seesEverything, soundHeap, lose, bad).Culprit; c.Complete {
		t.Error("the calls pass for complete after a loss")
	}
	if c := historyOf(t, 0, bad, bad).Culprit; c.Calls != nil || c.LastGood != nil {
		t.Errorf("without call events or a good snapshot: %+v", c)
	}
}

func TestBusyCallDoesNotCrowdOutRareOne(t *testing.T) {
	deeds := []deed{soundHeap}
	for id := range uint64(5000) {
		deeds = append(deeds, didCall(id, "busy"), didReturn(id))
	}
	deeds = append(deeds, didCall(5000, "rare"), func(s *specimen) { s.heap((*specimen).dangle) })
	calls := historyOf(t, seesEverything, deeds...).Culprit.Calls
	var total uint64
	for _, call := range calls {
		total += call.Count
	}
	if last := calls[len(calls)-1]; last.Name != "rare" || total != 5001 || len(calls) > 500 {
		t.Errorf("%d rows stand for %d calls, and end with %s", len(calls), total, last.Name)
	}
}

// busyProgram pins, lends, moves and frees, and measures the memory in use at its end.
type busyProgram struct {
	rounds, openPins uint64
	inUse            uint64
}

func (p *busyProgram) Send(_ context.Context, to snapshot.Sink) error {
	r := snapshot.NewRecorder(to)
	r.Describe(snapshot.Origin{Traits: seesEverything})
	for i := range p.rounds {
		at := snapshot.Address(i+1) << 12
		r.BlockAllocated(at+0x800, 0x100, 1)
		r.Pinned(snapshot.Pin{Object: at})
		r.Event(snapshot.Event{Kind: snapshot.EventCallStart, ID: i})
		r.Event(snapshot.Event{Kind: snapshot.EventLend, ID: i, Address: at})
		r.Moved(at+0x800, at+0x400, 0x100)
		r.Event(snapshot.Event{Kind: snapshot.EventCallEnd, ID: i})
		r.BlockFreed(at+0x800, 0x100, 1)
		if i >= p.openPins {
			r.Unpinned(at-snapshot.Address(p.openPins)<<12, 0)
		}
	}
	err := r.Flush()
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	p.inUse = stats.HeapAlloc
	return err
}

func TestVerifyMemoryDoesNotFollowEvents(t *testing.T) {
	short, long := &busyProgram{rounds: 70_000, openPins: 10}, &busyProgram{rounds: 200_000, openPins: 10}
	for _, program := range []*busyProgram{short, long} {
		if got := verified(t, program, analyze.VerifyOptions{}); len(got.Problems) > 0 || *got.Events != 8*program.rounds-10 {
			t.Fatalf("%d events have the problems %v", *got.Events, got.Counts)
		}
	}
	if long.inUse > short.inUse+2<<20 {
		t.Errorf("three times the events take %d bytes, up from %d", long.inUse, short.inUse)
	}
}

func BenchmarkVerifyEvents(b *testing.B) {
	for _, openPins := range []uint64{10, 100_000} {
		b.Run(fmt.Sprint(openPins, " open pins"), func(b *testing.B) {
			var events uint64
			for b.Loop() {
				events += *verified(b, &busyProgram{rounds: 200_000, openPins: openPins}, analyze.VerifyOptions{}).Events
			}
			b.ReportMetric(float64(events)/b.Elapsed().Seconds(), "events/s")
		})
	}
}
