package analyze

import (
	"context"
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"github.com/heapsnap/heapsnap/sim"
	"github.com/heapsnap/heapsnap/snapshot"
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
	expect(t, "new findings", each(d.NewFindings, showFinding), []string{"error scattered-pins Open", "warning orphan-pin Open"})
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
					checkLineage(t, capture, truth, pair[0], pair[1])
				}
			})
		}
	}
}

func checkLineage(t *testing.T, capture *heaptest.Capture, truth *sim.Truth, from, to int) {
	tracker := newMoveTracker(from, to)
	if err := capture.Send(context.Background(), tracker); err != nil {
		t.Fatal(err)
	}
	line := lineage{earlier: loadStream(t, capture, LoadOptions{Snapshot: from}), later: loadStream(t, capture, LoadOptions{Snapshot: to})}
	line.moves, _ = tracker.between(from, to)
	was, is := truth.Snapshots[from-1], truth.Snapshots[to-1]
	var kept uint64
	for id, address := range was.Objects {
		want := noObject
		if later, alive := is.Objects[id]; alive {
			want = line.later.at(later)
			kept++
		}
		if got := line.successor(line.earlier.at(address)); got != want {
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

// Each cell of a tiny memory is followed by hand through steps of moves and deaths.
func TestRelocationsAgreeWithBruteForce(t *testing.T) {
	const cells = 24
	rapid.Check(t, func(t *rapid.T) {
		tracker := newMoveTracker(0, 1)
		places := make(map[snapshot.Address]snapshot.Address) // where each survivor is now, by where it began
		for a := range snapshot.Address(cells) {
			places[a] = a
		}
		for step := range uint64(rapid.IntRange(0, 12).Draw(t, "steps")) {
			events := snapshot.Events{{Kind: snapshot.EventCollectionStart, ID: step}}
			moved, dead := make(map[snapshot.Address]snapshot.Address), make(map[snapshot.Address]bool)
			for start := snapshot.Address(0); start < cells; {
				size := snapshot.Address(rapid.IntRange(1, 6).Draw(t, "size"))
				to := snapshot.Address(rapid.IntRange(0, cells).Draw(t, "to"))
				kind := rapid.SampledFrom([]snapshot.EventKind{snapshot.EventMove, snapshot.EventReclaim, snapshot.EventMark}).Draw(t, "kind")
				events = append(events, snapshot.Event{Kind: kind, Address: start, To: to, Size: uint64(size)})
				for i := range size {
					switch kind {
					case snapshot.EventMove:
						moved[start+i], dead[to+i] = to+i, true
					case snapshot.EventReclaim:
						dead[start+i] = true
					}
				}
				start += size
			}
			_ = tracker.Write(append(events, snapshot.Event{Kind: snapshot.EventCollectionEnd, ID: step}))
			for began, now := range places {
				if to, ok := moved[now]; ok {
					places[began] = to
				} else if dead[now] {
					delete(places, began)
				}
			}
		}
		_ = tracker.Write(snapshot.SnapshotEnd{})
		moves, _ := tracker.between(0, 1)
		for a := range snapshot.Address(cells) {
			want, survives := places[a]
			if got, alive := moves.follow(a); alive != survives || alive && got != want {
				t.Fatalf("%d went to %d (%t), want %d (%t)", a, got, alive, want, survives)
			}
		}
	})
}
