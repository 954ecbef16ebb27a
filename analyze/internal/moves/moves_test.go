package moves

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/heapsnap/heapsnap/snapshot"
)

// Each cell of a tiny memory is followed by hand through steps of moves and deaths.
func TestRelocationsAgreeWithBruteForce(t *testing.T) {
	const cells = 24
	rapid.Check(t, func(t *rapid.T) {
		tracker := NewTracker(0, 1)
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
				for _, taken := range moved {
					if kind == snapshot.EventMove && to <= taken && taken < to+size { // two objects cannot lie in one place
						kind = snapshot.EventReclaim
					}
				}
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
		relocation, _ := tracker.Between(0, 1)
		for a := range snapshot.Address(cells) {
			want, survives := places[a]
			if got, alive := relocation.Follow(a); alive != survives || alive && got != want {
				t.Fatalf("%d went to %d (%t), want %d (%t)", a, got, alive, want, survives)
			}
		}
	})
}

func TestOnlyOneOfTwoMovesArrivesAtAPlace(t *testing.T) {
	tracker := NewTracker(0, 1)
	_ = tracker.Write(snapshot.Events{
		{Kind: snapshot.EventCollectionStart},
		{Kind: snapshot.EventMove, Address: 100, To: 10, Size: 4},
		{Kind: snapshot.EventMove, Address: 200, To: 12, Size: 4},
	})
	_ = tracker.Write(snapshot.SnapshotEnd{})
	relocation, _ := tracker.Between(0, 1)
	for from, want := range map[snapshot.Address]snapshot.Address{100: 10, 103: 13, 200: 0, 201: 0, 202: 14, 203: 15} {
		if got, alive := relocation.Follow(from); alive != (want != 0) || alive && got != want {
			t.Errorf("%d went to %d (%t), want %d", from, got, alive, want)
		}
	}
}

// Each step is a collection that moves one of 100,000 objects.
func BenchmarkSmallSteps(b *testing.B) {
	tracker := NewTracker(0, 1)
	for i := uint64(0); b.Loop(); i++ {
		at := snapshot.Address(i % 100_000 * 64)
		tracker.event(&snapshot.Event{Kind: snapshot.EventMove, Address: at, To: at + 1<<32, Size: 32})
	}
}
