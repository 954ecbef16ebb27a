package moves

import (
	"github.com/heapsnap/heapsnap/analyze/internal/recent"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A Tracker is the Sink that works out the relocation between each snapshot
// and the next.
type Tracker struct {
	first, last int // the snapshots between which moves may matter

	ended     int // snapshots
	intervals map[int]Relocation
	lossy     map[int]bool // by the snapshot before, like intervals

	chain           relocationChain
	collections     recent.Map[uint64, struct{}] // that are open
	moves, reclaims []shift
	step            Relocation // room for endStep to work in
}

// NewTracker returns a tracker that keeps the moves between two snapshots.
func NewTracker(first, last int) *Tracker {
	return &Tracker{first: first, last: last, intervals: make(map[int]Relocation), lossy: make(map[int]bool)}
}

// Write takes in a record.
func (t *Tracker) Write(record snapshot.Record) error {
	switch r := record.(type) {
	case snapshot.Events:
		for i := range r {
			t.event(&r[i])
		}
	case snapshot.Loss:
		t.lossy[t.ended] = true
	case snapshot.SnapshotEnd:
		t.endStep()
		t.intervals[t.ended], t.chain = t.chain.total(), relocationChain{}
		t.ended++
	}
	return nil
}

func (t *Tracker) event(e *snapshot.Event) {
	switch e.Kind {
	case snapshot.EventCollectionStart:
		t.endStep()
		t.collections.Set(e.ID, struct{}{})
	case snapshot.EventCollectionEnd:
		t.endStep()
		t.collections.Take(e.ID)
	case snapshot.EventMove, snapshot.EventReclaim:
		if t.ended < t.first || t.ended >= t.last {
			return
		}
		gone := newShift(e.Address, e.Size)
		if e.Kind == snapshot.EventMove {
			move := gone
			move.by = e.To - e.Address
			// Whatever lay at the destination, and did not move away, is dead.
			t.moves, gone = append(t.moves, move), newShift(e.To, e.Size)
		}
		gone.dead = true
		t.reclaims = append(t.reclaims, gone)
		if t.collections.Empty() {
			t.endStep()
		}
	}
}

// endStep adds the step under way to the chain. Its moves count as made at once, and an
// object that moved is not dead even if its old place was reclaimed.
func (t *Tracker) endStep() {
	if len(t.reclaims) == 0 {
		return
	}
	moves := tidy(t.moves)
	if len(moves) > 1 {
		moves = tidy(withoutCollisions(moves))
	}
	t.step = moves.over(tidy(t.reclaims), t.step)
	t.chain.add(t.step)
	t.moves, t.reclaims = t.moves[:0], t.reclaims[:0]
}

// Between returns the relocation from one snapshot to a later one, or false if
// events were lost on the way.
func (t *Tracker) Between(from, to int) (Relocation, bool) {
	var chain relocationChain
	for n := from; n < to; n++ {
		if t.lossy[n] {
			return nil, false
		}
		chain.add(t.intervals[n])
	}
	return chain.total(), true
}
