package analyze

import (
	"cmp"
	"slices"
	"sort"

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
	// parents holds one more than each object's parent, and 0 for garbage. The
	// start of a tree is its own parent.
	parents []object
	owners  map[object]holder // of the starts, except orphans

	frontier, spare []object
	ephemerons      []link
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
	r := &retention{graph: &h.graph, parents: make([]object, h.len()), owners: make(map[object]holder)}
	r.grow(h, nil)
	if len(h.named) > 0 {
		// A named object owns only while it lives, which the first pass has shown.
		var living []seed
		for o := range object(h.len()) {
			if owner, ok := h.named[o]; ok && r.live(o) {
				living = append(living, seed{o, owner})
			}
		}
		clear(r.parents)
		clear(r.owners)
		r.grow(h, living)
	}
	r.frontier, r.spare = nil, nil
	h.cachedTree = r
	return r
}

func (r *retention) live(o object) bool { return r.parents[o] != 0 }

func (r *retention) parent(o object) object { return r.parents[o] - 1 }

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
		before := slices.Clone(r.parents)
		handles = claim(handles)
		slices.Reverse(handles)
		r.parents = before
	}
	claim(handles)
}

func (r *retention) adopt(parent, o object) bool {
	if r.live(o) {
		return false
	}
	r.parents[o] = parent + 1
	r.frontier = append(r.frontier, o)
	return true
}

func (r *retention) spread() {
	for len(r.frontier) > 0 {
		level := r.frontier
		r.frontier = r.spare[:0]
		for _, o := range level {
			for e, end := r.edgesOf(o); e < end; e++ {
				target := r.target(e)
				if target == noObject || r.live(target) {
					continue
				}
				switch r.kind(e) {
				case snapshot.Weak:
				case snapshot.Ephemeron:
					r.ephemerons = append(r.ephemerons, link{o, target})
				default:
					r.adopt(o, target)
				}
			}
		}
		r.spare = level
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

// A descent is one step down a tree, with what the walker made of the steps above.
type descent[S any] struct {
	object object
	state  S
}

// walkTo visits, parents first, the live objects on the paths to the targets.
// It gets each tree's state from begin, and each child's from step. The cost is
// that of the paths' union, however many targets share them.
func walkTo[S any](r *retention, targets []object, begin func(start object) S, step func(above S, e edge, o object) S) {
	onPath := newBitset(r.len())
	var starts []object
	for _, o := range targets {
		for ; r.live(o) && !onPath.has(o); o = r.parent(o) {
			onPath.add(o)
			if r.parent(o) == o {
				starts = append(starts, o)
			}
		}
	}
	var stack []descent[S]
	for _, start := range starts {
		onPath.remove(start)
		stack = append(stack, descent[S]{start, begin(start)})
		for len(stack) > 0 {
			at := stack[len(stack)-1]
			stack = stack[:len(stack)-1]
			// An object may be held twice by its parent: name the ordinary edge.
			for _, ephemeral := range [...]bool{false, true} {
				for e, end := r.edgesOf(at.object); e < end; e++ {
					o := r.target(e)
					if o == noObject || !onPath.has(o) || r.parent(o) != at.object {
						continue
					}
					if kind := r.kind(e); kind != snapshot.Weak && (kind == snapshot.Ephemeron) == ephemeral {
						onPath.remove(o)
						stack = append(stack, descent[S]{o, step(at.state, e, o)})
					}
				}
			}
		}
	}
}

// ownersOf calls found with the owner of each live target, in no set order, and
// with those of the objects above them.
func (r *retention) ownersOf(targets []object, found func(object, holder)) {
	walkTo(r, targets,
		func(start object) object {
			found(start, r.ownerAt(start, start))
			return start
		},
		func(start object, _ edge, o object) object {
			found(o, r.ownerAt(start, o))
			return start
		})
}
