// Package moves follows objects from one snapshot to a later one, through the
// collector's moves and reclaims.
//
// Each step of a collection becomes a [Relocation]: sorted ranges of addresses,
// each with how far it moved or that it died. A [Tracker] composes the steps
// between two snapshots into one Relocation.
package moves

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/heapsnap/heapsnap/snapshot"
)

// A Relocation says what became of the objects that started in some ranges of
// addresses. Its shifts are sorted and disjoint; elsewhere objects stayed.
//
// Following ranges, not objects, makes the cost that of the events, whatever the
// size of the heap.
type Relocation []shift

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
func (r Relocation) from(address snapshot.Address) Relocation {
	return r[sort.Search(len(r), func(i int) bool { return r[i].end > address }):]
}

// Follow returns where the object at an address went, or false if it died.
func (r Relocation) Follow(address snapshot.Address) (snapshot.Address, bool) {
	if rest := r.from(address); len(rest) > 0 && rest[0].start <= address {
		return address + rest[0].by, !rest[0].dead
	}
	return address, true
}

// split cuts a range at the borders of the shifts. It gives each part with the
// shift that covers it, or with nil.
func (r Relocation) split(start, end snapshot.Address, part func(start, end snapshot.Address, cover *shift)) {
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
func (r Relocation) appendUncovered(to []shift, shifts Relocation) []shift {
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
func (r Relocation) then(later Relocation) Relocation {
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
func tidy(shifts []shift) Relocation {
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

// withoutCollisions lets only one of the moves that share a destination arrive there,
// and the others die. No collector makes such moves, but a later step would cut each
// of them into all its pieces, which is quadratic.
func withoutCollisions(moves []shift) []shift {
	slices.SortStableFunc(moves, func(a, b shift) int { return cmp.Compare(a.start+a.by, b.start+b.by) })
	kept := make([]shift, 0, len(moves))
	var taken snapshot.Address // the end of the destinations so far
	for _, move := range moves {
		to := newShift(move.start+move.by, uint64(move.end-move.start))
		if to.start < taken {
			overlap := min(taken, to.end) - to.start
			kept = append(kept, shift{start: move.start, end: move.start + overlap, dead: true})
			move.start += overlap
		}
		kept, taken = append(kept, move), max(taken, to.end)
	}
	return kept
}

// A relocationChain composes many relocations like a binary counter, so that no
// shift takes part in more than a logarithmic number of compositions.
type relocationChain struct {
	parts []Relocation
	added int
}

func (c *relocationChain) add(r Relocation) {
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

func (c *relocationChain) total() Relocation {
	for len(c.parts) > 1 {
		c.joinLast()
	}
	if len(c.parts) == 0 {
		return nil
	}
	return c.parts[0]
}
