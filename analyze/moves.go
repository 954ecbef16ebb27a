package analyze

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/heapsnap/heapsnap/snapshot"
)

// A relocation says what became of the objects that started in some ranges of
// addresses. Its shifts are sorted and disjoint; elsewhere objects stayed.
//
// Following ranges, not objects, makes the cost that of the events, whatever the
// size of the heap.
type relocation []shift

type shift struct {
	start, end snapshot.Address
	by         snapshot.Address // wraps round for a move downwards
	dead       bool
}

func newShift(start snapshot.Address, size uint64) shift {
	size = min(max(size, 1), math.MaxUint64-uint64(start))
	return shift{start: start, end: start + snapshot.Address(size)}
}

// from returns the shifts that end after an address.
func (r relocation) from(address snapshot.Address) relocation {
	return r[sort.Search(len(r), func(i int) bool { return r[i].end > address }):]
}

// follow returns where the object at an address went, or false if it died.
func (r relocation) follow(address snapshot.Address) (snapshot.Address, bool) {
	if rest := r.from(address); len(rest) > 0 && rest[0].start <= address {
		return address + rest[0].by, !rest[0].dead
	}
	return address, true
}

// split cuts a range at the borders of the shifts. It gives each part with the
// shift that covers it, or with nil.
func (r relocation) split(start, end snapshot.Address, part func(start, end snapshot.Address, cover *shift)) {
	for rest := r.from(start); len(rest) > 0 && rest[0].start < end && start < end; rest = rest[1:] {
		if start < rest[0].start {
			part(start, rest[0].start, nil)
			start = rest[0].start
		}
		part(start, min(end, rest[0].end), &rest[0])
		start = rest[0].end
	}
	if start < end {
		part(start, end, nil)
	}
}

// appendUncovered adds the parts of some shifts that lie outside this relocation.
func (r relocation) appendUncovered(to []shift, shifts relocation) []shift {
	for _, s := range shifts {
		r.split(s.start, s.end, func(start, end snapshot.Address, cover *shift) {
			if cover == nil {
				to = append(to, shift{start, end, s.by, s.dead})
			}
		})
	}
	return to
}

// then returns the effect of this relocation and a later one.
func (r relocation) then(later relocation) relocation {
	both := make([]shift, 0, len(r)+len(later))
	for _, s := range r {
		if s.dead {
			both = append(both, s)
			continue
		}
		later.split(s.start+s.by, s.end+s.by, func(start, end snapshot.Address, next *shift) {
			part := shift{start: start - s.by, end: end - s.by, by: s.by}
			if next != nil {
				part.by, part.dead = s.by+next.by, next.dead
			}
			both = append(both, part)
		})
	}
	return tidy(r.appendUncovered(both, later))
}

// tidy sorts shifts, joins those that act alike, and trims any that overlap.
func tidy(shifts []shift) relocation {
	slices.SortStableFunc(shifts, func(a, b shift) int { return cmp.Compare(a.start, b.start) })
	tidied := shifts[:0]
	for _, s := range shifts {
		if s.dead {
			s.by = 0
		}
		if n := len(tidied); n > 0 && s.start <= tidied[n-1].end {
			last := &tidied[n-1]
			if s.by == last.by && s.dead == last.dead {
				last.end = max(last.end, s.end)
				continue
			}
			s.start = last.end
		}
		if s.start < s.end {
			tidied = append(tidied, s)
		}
	}
	return tidied
}

// A relocationChain composes many relocations like a binary counter, so that no
// shift takes part in more than a logarithmic number of compositions.
type relocationChain struct {
	parts []relocation
	added int
}

func (c *relocationChain) add(r relocation) {
	c.parts = append(c.parts, r)
	c.added++
	for carry := c.added; carry%2 == 0; carry /= 2 {
		c.joinLast()
	}
}

func (c *relocationChain) joinLast() {
	n := len(c.parts)
	c.parts = append(c.parts[:n-2], c.parts[n-2].then(c.parts[n-1]))
}

func (c *relocationChain) total() relocation {
	for len(c.parts) > 1 {
		c.joinLast()
	}
	if len(c.parts) == 0 {
		return nil
	}
	return c.parts[0]
}

// A moveTracker is the Sink that works out the relocation between each snapshot
// and the next.
type moveTracker struct {
	first, last int // the snapshots between which moves may matter

	ended     int // snapshots
	intervals map[int]relocation
	lossy     map[int]bool // by the snapshot before, like intervals

	chain           relocationChain
	collections     map[uint64]bool // that are open
	moves, reclaims []shift
}

func newMoveTracker(first, last int) *moveTracker {
	return &moveTracker{
		first: first, last: last,
		intervals: make(map[int]relocation), lossy: make(map[int]bool), collections: make(map[uint64]bool),
	}
}

func (t *moveTracker) Write(record snapshot.Record) error {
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

func (t *moveTracker) event(e *snapshot.Event) {
	switch e.Kind {
	case snapshot.EventCollectionStart:
		t.endStep()
		t.collections[e.ID] = true
	case snapshot.EventCollectionEnd:
		t.endStep()
		delete(t.collections, e.ID)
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
		if t.reclaims = append(t.reclaims, gone); len(t.collections) == 0 {
			t.endStep()
		}
	}
}

func (t *moveTracker) endStep() {
	if len(t.reclaims) == 0 {
		return
	}
	moves := tidy(t.moves)
	t.chain.add(tidy(moves.appendUncovered(slices.Clone(moves), tidy(t.reclaims))))
	t.moves, t.reclaims = t.moves[:0], t.reclaims[:0]
}

// between returns the relocation from one snapshot to a later one, or false if
// events were lost on the way.
func (t *moveTracker) between(from, to int) (relocation, bool) {
	var chain relocationChain
	for n := from; n < to; n++ {
		if t.lossy[n] {
			return nil, false
		}
		chain.add(t.intervals[n])
	}
	return chain.total(), true
}
