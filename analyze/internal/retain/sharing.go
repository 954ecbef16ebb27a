package retain

import (
	"slices"

	"github.com/heapsnap/heapsnap/analyze/internal/graph"
	"github.com/heapsnap/heapsnap/internal/bulk"
)

// mostSharers is how many of an object's owners are kept. Thousands of methods share
// a symbol, and hundreds of statics a service's container.
const mostSharers = 4

// A Sharing gives each live object the set of its owners. It never changes.
type Sharing struct {
	setOf []OwnerSet
	sets  []setNode
}

// An OwnerSet stands for some owners. Objects that have the same owners have the
// same OwnerSet. The zero OwnerSet is empty.
type OwnerSet uint32

// The sets form a trie: each is a smaller one, and one more owner.
type setNode struct {
	smaller OwnerSet
	last    OwnerID
	size    int // above mostSharers it stands for any more owners, and last means nothing
	// larger is the set that this one most recently grew into.
	larger OwnerSet
}

// Share finds every object's owners. Each owner in turn adds itself to all that it
// holds, and stops at an object whose set is full, since all below that are full too.
// So no object is visited more than mostSharers+1 times, and most are visited once.
func (c *Claims) Share() *Sharing { return c.share(nil) }

// share leaves out what a loss has taken, if it is given one.
func (c *Claims) share(loss *Loss) *Sharing {
	s := &Sharing{setOf: bulk.Make[OwnerSet](c.forest.graph.Len()), sets: []setNode{{last: -1}}}
	walk := holdWalk{Claims: c, sideTable: s.setOf}
	for owner := range OwnerID(len(c.Owners)) {
		if loss != nil && loss.owners[owner] {
			continue
		}
		walk.run(owner, func(from, o graph.Object) bool {
			set := s.setOf[o]
			if node := &s.sets[set]; node.last == owner || node.size > mostSharers {
				return false
			}
			if loss != nil && (!loss.alive.Has(o) || !loss.alive.Has(from) || from != o && loss.emptied.Has(from)) {
				return false
			}
			s.setOf[o] = s.with(set, owner)
			return true
		})
	}
	walk.release()
	return s
}

// with adds an owner to a set. Owners come in order, so one remembered answer is enough.
func (s *Sharing) with(set OwnerSet, owner OwnerID) OwnerSet {
	node := s.sets[set]
	if node.larger == 0 || node.size < mostSharers && s.sets[node.larger].last != owner {
		s.sets[set].larger = OwnerSet(len(s.sets))
		s.sets = append(s.sets, setNode{smaller: set, last: owner, size: node.size + 1})
	}
	return s.sets[set].larger
}

// Sets returns one more than the highest OwnerSet.
func (s *Sharing) Sets() int { return len(s.sets) }

// Of returns an object's owners. Garbage has none.
func (s *Sharing) Of(o graph.Object) OwnerSet { return s.setOf[o] }

// Members returns the first few owners of a set, and whether it has more.
func (s *Sharing) Members(set OwnerSet) (owners []OwnerID, more bool) {
	if s.sets[set].size > mostSharers {
		set, more = s.sets[set].smaller, true
	}
	for ; set != 0; set = s.sets[set].smaller {
		owners = append(owners, s.sets[set].last)
	}
	slices.Reverse(owners)
	return owners, more
}
