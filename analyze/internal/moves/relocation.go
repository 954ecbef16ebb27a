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

// search returns the place of the first shift that ends after an address.
func (r Relocation) search(address snapshot.Address) int {
	return sort.Search(len(r), func(i int) bool { return r[i].end > address })
}

// searchFrom is search with a guess. A collector moves neighbours to neighbouring
// places, so the place where the last search ended is mostly right.
func (r Relocation) searchFrom(guess int, address snapshot.Address) int {
	if guess < len(r) && r[guess].end <= address {
		guess++
	}
	if guess > 0 && r[guess-1].end > address || guess < len(r) && r[guess].end <= address {
		return r.search(address)
	}
	return guess
}

// Follow returns where the object at an address went, or false if it died.
func (r Relocation) Follow(address snapshot.Address) (snapshot.Address, bool) {
	if i := r.search(address); i < len(r) && r[i].start <= address {
		return address + r[i].by, !r[i].dead
	}
	return address, true
}

// plus appends the part of a range that lies above the last shift, and joins the two if
// they touch and act alike.
func (r Relocation) plus(start, end, by snapshot.Address, dead bool) Relocation {
	if dead {
		by = 0
	}
	if n := len(r); n > 0 && start <= r[n-1].end {
		last := &r[n-1]
		if by == last.by && dead == last.dead {
			last.end = max(last.end, end)
			return r
		}
		start = last.end
	}
	if start < end {
		r = append(r, shift{start, end, by, dead})
	}
	return r
}

// fill appends the parts of some shifts that lie in a gap. It also returns the shifts that
// may reach into later gaps.
func (r Relocation) fill(start, end snapshot.Address, with Relocation) (filled, rest Relocation) {
	for ; len(with) > 0 && with[0].start < end; with = with[1:] {
		s := &with[0]
		if from, to := max(s.start, start), min(s.end, end); from < to {
			r = r.plus(from, to, s.by, s.dead)
		}
		if s.end > end {
			break
		}
	}
	return r, with
}

// over returns this relocation with another in its gaps. It overwrites room.
func (r Relocation) over(other, room Relocation) Relocation {
	both, gap := room[:0], snapshot.Address(0)
	for _, s := range r {
		both, other = both.fill(gap, s.start, other)
		both, gap = both.plus(s.start, s.end, s.by, s.dead), s.end
	}
	both, _ = both.fill(gap, math.MaxUint64, other)
	return both
}

// then returns the effect of this relocation and a later one. It overwrites room.
//
// What this one moved is followed to where the later one put it. In the gaps between,
// the later one acts alone. Both come out in address order, so nothing needs sorting.
func (r Relocation) then(later, room Relocation) Relocation {
	both, rest, gap, next := room[:0], later, snapshot.Address(0), 0
	for i := range r {
		s := &r[i]
		if len(rest) > 0 && rest[0].start < s.start {
			both, rest = both.fill(gap, s.start, rest)
		}
		gap = s.end
		if s.dead {
			both = both.plus(s.start, s.end, 0, true)
			continue
		}
		start, end := s.start+s.by, s.end+s.by
		for next = later.searchFrom(next, start); start < end && next < len(later) && later[next].start < end; next++ {
			step := &later[next]
			if start < step.start {
				both, start = both.plus(start-s.by, step.start-s.by, s.by, false), step.start
			}
			both, start = both.plus(start-s.by, min(end, step.end)-s.by, s.by+step.by, step.dead), step.end
			if step.end > end {
				break
			}
		}
		if start < end {
			both = both.plus(start-s.by, s.end, s.by, false)
		}
	}
	both, _ = both.fill(gap, math.MaxUint64, rest)
	return both
}

// tidy sorts shifts, joins those that act alike, and trims any that overlap, in place.
func tidy(shifts []shift) Relocation {
	if len(shifts) > 1 {
		slices.SortStableFunc(shifts, func(a, b shift) int { return cmp.Compare(a.start, b.start) })
	}
	tidied := Relocation(shifts[:0])
	for _, s := range shifts {
		tidied = tidied.plus(s.start, s.end, s.by, s.dead)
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
