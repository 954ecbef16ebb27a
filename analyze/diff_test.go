package analyze

import (
	"context"
	"fmt"
	"testing"

	"github.com/heapsnap/heapsnap/analyze/internal/graph"
	"github.com/heapsnap/heapsnap/analyze/internal/moves"
	"github.com/heapsnap/heapsnap/sim"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

func TestDiffBetweenFilesGoesByAttributes(t *testing.T) {
	before := loadSketch(t, `
		a Bytes 64
		b Bytes 64
		s String 16 literal permanent value=old
		root static Pool a
		root static Pool b
		pin handle a site=Open
		pin handle b site=Open
		pin handle s site=Call`)
	after := loadSketch(t, `
		free 2MB
		lost Bytes 64
		s String 16 literal permanent value=new
		a Bytes 128
		root static Pool a
		pin handle a site=Open
		pin handle lost site=Open
		pin handle s site=Call`)
	d := Diff(before, after, Selector{})
	expect(t, "pins", *d.Pins, PinChanges{Before: 3, After: 3, Added: 2, Released: 2, Kept: 1})
	expect(t, "groups", each(d.Groups, func(g GroupChange) string { return fmt.Sprint(g.Name, g.PinChanges) }), []string{"Open{2 2 1 1 1}", "Call{1 1 1 1 0}"})
	expect(t, "paths", each(d.NewPaths, showPath), []string{"1: none  > Bytes", "1: runtime permanent objects > String"})
	expect(t, "types", d.Types, []TypeChange{{"Bytes", Totals{2, 128}, Totals{2, 192}}})
	expect(t, "new findings", each(d.NewFindings, showFinding), []string{"error orphan-pin Open"})
	expect(t, "gone findings", each(Diff(after, before, Selector{}).GoneFindings, showFinding), each(d.NewFindings, showFinding))

	if same := Diff(after, after, Selector{}); !same.Unchanged() || d.Unchanged() {
		t.Errorf("a heap differs from itself: %+v", same)
	}
}

func TestDiffOfAPartialSnapshotClaimsNoRelease(t *testing.T) {
	d := Diff(loadSketch(t, "b Bytes 16\npin handle b"), loadSketch(t, "b Bytes 16\nsnapshot incomplete"), Selector{})
	if d.Complete || d.Pins != nil || d.Groups != nil || d.Unchanged() {
		t.Errorf("got %+v", d)
	}
}

func TestDiffWithoutMovesGoesByAddress(t *testing.T) {
	const objects = "a Bytes 16\nb Bytes 16\nc Bytes 16\n"
	stream := sketched(t, objects+"pin handle a\npin handle b\nsnapshot\n"+objects+"pin handle b\npin handle c\nsnapshot\n"+objects+"snapshot shutdown")
	d, err := DiffWithin(context.Background(), stream, DiffOptions{FirstToLast: true})
	if err != nil || d.MatchedBy != ByAddress || d.Objects != nil {
		t.Fatalf("got %+v, %v", d, err)
	}
	expect(t, "pins", *d.Pins, PinChanges{Before: 2, After: 2, Added: 1, Released: 1, Kept: 1})
}

func TestDiffFollowsExactlyTheSimulatorsObjects(t *testing.T) {
	for _, scenario := range []string{"socket-server", "ffi-literals", "handle-leak", "steady"} {
		for _, collector := range []string{"sliding", "regions", "nursery"} {
			t.Run(scenario+"/"+collector, func(t *testing.T) {
				run, err := sim.NewRun(scenario, 7, "collector="+collector)
				if err != nil {
					t.Fatal(err)
				}
				capture := heaptest.NewCapture()
				truth, err := run.Record(context.Background(), capture)
				if err != nil {
					t.Fatal(err)
				}
				last := len(truth.Snapshots)
				for _, pair := range [][2]int{{1, 2}, {last - 1, last}, {1, last}} {
					checkSuccessors(t, capture, truth, pair[0], pair[1])
				}
			})
		}
	}
}

func checkSuccessors(t *testing.T, capture *heaptest.Capture, truth *sim.Truth, from, to int) {
	tracker := moves.NewTracker(from, to)
	if err := capture.Send(context.Background(), tracker); err != nil {
		t.Fatal(err)
	}
	line := follower{earlier: loadStream(t, capture, LoadOptions{Snapshot: from}), later: loadStream(t, capture, LoadOptions{Snapshot: to})}
	line.relocation, _ = tracker.Between(from, to)
	was, is := truth.Snapshots[from-1], truth.Snapshots[to-1]
	var kept uint64
	for id, address := range was.Objects {
		want := graph.None
		if later, alive := is.Objects[id]; alive {
			want = line.later.snapshot.Graph.At(later)
			kept++
		}
		if got := line.successor(line.earlier.snapshot.Graph.At(address)); got != want {
			t.Fatalf("@%d to @%d: the object at %v became %d, want %d", from, to, address, got, want)
		}
	}

	livePins := func(s sim.SnapshotTruth) map[sim.Object]bool {
		pinned := make(map[sim.Object]bool)
		for _, pin := range s.Pins {
			if !pin.Collectable {
				pinned[pin.Object] = true
			}
		}
		return pinned
	}
	before, after := livePins(was), livePins(is)
	pins := PinChanges{Before: uint64(len(before)), After: uint64(len(after))}
	for id := range before {
		if after[id] {
			pins.Kept++
		}
	}
	pins.Added, pins.Released = pins.After-pins.Kept, pins.Before-pins.Kept
	d, err := DiffWithin(context.Background(), capture, DiffOptions{Before: from, After: to})
	if err != nil {
		t.Fatal(err)
	}
	expect(t, "pins", *d.Pins, pins)
	expect(t, "objects", *d.Objects, ObjectChanges{Kept: kept, New: uint64(len(is.Objects)) - kept, Gone: uint64(len(was.Objects)) - kept, Exact: true})
}

func TestDiffBetweenFilesIsNotFooledByNames(t *testing.T) {
	for name, test := range map[string]struct {
		before, after string
		kept          uint64
	}{
		"a dump qualifies what a trace does not": {chain("a", "open", "List", "Channel"), chain("a", "Chat.Server.open", "List", "Chat.Server+Channel"), 1},
		"another static of the framework's": {
			chain("a", "s_contexts", "Socket", "Provider", "Session"), chain("a", "s_workQueue", "Pipe", "Provider", "Session"), 1},
		"another holder":                      {chain("a", "s_contexts", "Socket", "Provider", "Session"), chain("a", "s_contexts", "Socket", "Provider", "Warm"), 0},
		"another static of the application's": {chain("a", "Cache.old", "List"), chain("a", "Cache.new", "List"), 0},
	} {
		expect(t, name, Diff(loadSketch(t, serviceTypes+test.before), loadSketch(t, serviceTypes+test.after), Selector{}).Pins.Kept, test.kept)
	}
}
