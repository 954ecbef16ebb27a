package analyze

import (
	"cmp"
	"slices"
	"sort"

	"github.com/heapsnap/heapsnap/internal/bulk"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A retention is a forest that gives each live object its shortest path from
// its owner.
//
// It grows breadth first, in rounds, each over what the earlier ones left:
//
//  1. from statics, globals, methods and classes;
//  2. from threads, which mostly hold such objects only in passing;
//  3. from handles and the runtime's own roots;
//  4. from permanent objects;
//  5. from stack pins, which may be stale words, and the runtime's pins;
//  6. along the ephemeron edges met so far;
//  7. from the application's pinned handles. What starts here is an orphan.
type retention struct {
	*graph
	reached bitset
	parents []object          // of the objects reached. The start of a tree is its own parent
	owners  map[object]holder // of the starts, except orphans

	frontier, spare []object
	ephemerons      []link
	ahead           [lookupBatch]struct {
		first, end edge
		target     object
	}
}

type link struct{ from, to object }

type seed struct {
	object object
	owner  holder
}

// tree needs a whole snapshot.
func (h *Heap) tree() *retention {
	if h.cachedTree != nil {
		return h.cachedTree
	}
	h.resolveEdges()
	r := &retention{graph: &h.graph, reached: newBitset(h.len()), parents: bulk.Make[object](h.len()), owners: make(map[object]holder)}
	r.grow(h, nil)
	if len(h.named) > 0 {
		// A named object owns only while it lives, which the first pass has shown.
		var living []seed
		for o := range object(h.len()) {
			if owner, ok := h.named[o]; ok && r.live(o) {
				living = append(living, seed{o, owner})
			}
		}
		clear(r.reached)
		clear(r.owners)
		r.grow(h, living)
	}
	r.frontier, r.spare = nil, nil
	h.cachedTree = r
	return r
}

func (r *retention) live(o object) bool { return r.reached.has(o) }

func (r *retention) parent(o object) object { return r.parents[o] }

// ownerAt returns the owner of an object in the tree that begins at start.
func (r *retention) ownerAt(start, o object) holder {
	if owner, ok := r.owners[start]; ok {
		return owner
	}
	if o == start {
		return holder{kind: OwnerNone}
	}
	return holder{kind: OwnerPin, typ: r.types[start]}
}

func (r *retention) grow(h *Heap, named []seed) {
	var nameless, passing []seed
	for _, root := range h.contents.roots {
		s := seed{h.rootTarget(root), holder{kind: OwnerKind(root.Kind.String()), symbol: root.Name, thread: root.Thread}}
		if ownerRanks[s.owner.kind] > 0 {
			named = append(named, s)
		} else {
			nameless = append(nameless, s)
		}
	}
	slices.SortStableFunc(named, func(a, b seed) int { return cmp.Compare(ownerRanks[a.owner.kind], ownerRanks[b.owner.kind]) })
	var handles []object
	for _, pin := range h.contents.pins {
		switch o := h.pinTarget(pin); {
		case o == noObject || !pin.Kind.IsRoot():
		case pin.Kind == snapshot.PinStack:
			passing = append(passing, seed{o, holder{kind: OwnerThread, stack: pin.Stack, thread: pin.Thread}})
		case pin.Runtime:
			passing = append(passing, seed{o, holder{kind: OwnerRuntime, text: "pinned handle"}})
		default:
			handles = append(handles, o)
		}
	}

	firstThread := sort.Search(len(named), func(i int) bool { return named[i].owner.kind == OwnerThread })
	r.plant(named[:firstThread])
	r.plant(named[firstThread:])
	r.plant(nameless)
	r.plant(r.permanent())
	r.plant(passing)
	r.followEphemerons()
	r.plantOrphans(handles)
}

func (r *retention) permanent() (seeds []seed) {
	for o, flags := range r.flags {
		if flags&snapshot.Permanent != 0 && !r.live(object(o)) {
			seeds = append(seeds, seed{object(o), holder{kind: OwnerRuntime, text: "permanent objects"}})
		}
	}
	return seeds
}

func (r *retention) plant(seeds []seed) {
	for _, s := range seeds {
		if s.object != noObject && r.adopt(s.object, s.object) {
			r.owners[s.object] = s.owner
		}
	}
	r.spread()
}

// plantOrphans starts trees only at the pinned objects that no other one holds.
// If each in turn claims all it can reach, then a later start may hold an earlier
// one, but never the other way round. So a second pass goes backwards.
func (r *retention) plantOrphans(handles []object) {
	handles = slices.DeleteFunc(handles, r.live)
	claim := func(candidates []object) (starts []object) {
		for _, o := range candidates {
			if r.adopt(o, o) {
				starts = append(starts, o)
				r.spread()
				r.followEphemerons()
			}
		}
		return starts
	}
	if slices.ContainsFunc(handles, func(o object) bool { return r.firstEdge[o] < r.endEdge[o] }) {
		before := slices.Clone(r.reached)
		handles = claim(handles)
		slices.Reverse(handles)
		r.reached = before
	}
	claim(handles)
}

func (r *retention) adopt(parent, o object) bool {
	if r.live(o) {
		return false
	}
	r.reached.add(o)
	r.parents[o] = parent
	r.frontier = append(r.frontier, o)
	return true
}

func (r *retention) spread() {
	for len(r.frontier) > 0 {
		level := r.frontier
		r.frontier = r.spare[:0]
		for start := 0; start < len(level); start += lookupBatch {
			r.expand(level[start:min(start+lookupBatch, len(level))])
		}
		r.spare = level
	}
}

// expand loads the start of each object's edges before it follows any, so that
// their cache misses overlap.
func (r *retention) expand(objects []object) {
	ahead := r.ahead[:len(objects)]
	for i, o := range objects {
		ahead[i].first, ahead[i].end = r.edgesOf(o)
	}
	for i := range ahead {
		if a := &ahead[i]; a.first < a.end {
			a.target = r.target(a.first)
		}
	}
	for i, a := range ahead {
		for e := a.first; e < a.end; e++ {
			if e > a.first {
				a.target = r.target(e)
			}
			if a.target == noObject || r.live(a.target) {
				continue
			}
			switch r.kind(e) {
			case snapshot.Weak:
			case snapshot.Ephemeron:
				r.ephemerons = append(r.ephemerons, link{objects[i], a.target})
			default:
				r.adopt(objects[i], a.target)
			}
		}
	}
}

func (r *retention) followEphemerons() {
	for len(r.ephemerons) > 0 {
		for _, l := range r.ephemerons {
			r.adopt(l.from, l.to)
		}
		r.ephemerons = r.ephemerons[:0]
		r.spread()
	}
}
