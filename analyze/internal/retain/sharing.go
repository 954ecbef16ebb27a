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
	setOf []OwnerSet // nil if only one object was asked about
	only  OwnerSet   // of that object
	sets  []setNode
}

// An OwnerSet stands for some owners. Objects that have the same owners have the
// same OwnerSet. The zero OwnerSet is empty.
//
// A set is made only for an object that gains an owner, and so at most five for each.
// To run out would take over 850 million objects, with nearly no two owned alike.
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
	walk := c.newWalk()
	walk.sideTable = s.setOf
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
	return s
}

// ShareOne is Share for one live object, and its result must be asked about no other. It
// takes a few bits for each object, and mostly a small part of the time.
//
// An owner's walk ends as soon as it meets the object's path in the forest. What a walk
// that failed has seen cannot lead there, so no later one goes through it again. A walk
// that succeeds may have left off anywhere, but there are only a few of those.
func (c *Claims) ShareOne(target graph.Object) *Sharing {
	f, s, walk := c.forest, &Sharing{sets: []setNode{{last: -1}}}, c.newWalk()
	onPath, seen := f.graph.NewSet(), f.graph.NewSet()
	for o := target; !onPath.Has(o); o = f.parents[o] {
		onPath.Add(o)
	}
	for owner := OwnerID(0); int(owner) < len(c.Owners) && s.sets[s.only].size <= mostSharers; owner++ {
		var holds bool
		ownsPinsAlone := c.byOwner[owner][0].kind == pinClaim
		walk.run(owner, func(_, o graph.Object) bool {
			holds = holds || o == target || onPath.Has(o) && !ownsPinsAlone
			if holds || ownsPinsAlone || seen.Has(o) {
				return false
			}
			seen.Add(o)
			return true
		})
		if holds {
			s.only = s.with(s.only, owner)
			clear(seen)
		}
	}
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
func (s *Sharing) Of(o graph.Object) OwnerSet {
	if s.setOf == nil {
		return s.only
	}
	return s.setOf[o]
}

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
