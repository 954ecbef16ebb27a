package retain

import (
	"cmp"
	"maps"
	"slices"
	"sort"

	"github.com/heapsnap/heapsnap/analyze/internal/contents"
	"github.com/heapsnap/heapsnap/analyze/internal/graph"
	"github.com/heapsnap/heapsnap/analyze/internal/names"
	"github.com/heapsnap/heapsnap/internal/bulk"
	"github.com/heapsnap/heapsnap/snapshot"
)

// Search finds the forest of a complete snapshot, in time linear in its edges.
//
// The forest grows breadth first, in rounds, each over what the earlier ones left:
//
//  1. from statics, globals, methods and classes;
//  2. from threads, which mostly hold such objects only in passing;
//  3. from handles and the runtime's own roots;
//  4. from permanent objects;
//  5. from stack pins, which may be stale words, and the runtime's pins;
//  6. along the ephemeron edges met so far;
//  7. from conservative roots, which may be no roots at all;
//  8. from the application's pinned handles. What starts here is an orphan.
func Search(heap *contents.Snapshot) *Forest {
	g := heap.Graph
	s := &search{follower: g.NewFollower(), Forest: Forest{
		heap: heap, graph: g, reached: g.NewSet(), parents: bulk.Make[graph.Object](g.Len()), owners: make(map[graph.Object]names.OwnerRef),
		order: bulk.Make[graph.Object](g.Len())[:0],
	}}
	s.run(heap, nil)
	if len(heap.Named) > 0 {
		// A named object owns only while it lives, which the first pass has shown.
		var living []start
		for _, o := range slices.Sorted(maps.Keys(heap.Named)) {
			if s.Live(o) && !heap.Uninstalled[o] {
				living = append(living, start{o, heap.Named[o]})
			}
		}
		clear(s.reached)
		clear(s.owners)
		s.order, s.expanded, s.byEphemeron = s.order[:0], 0, nil
		s.run(heap, living)
	}
	return new(s.Forest)
}

// A search is a Forest in the making.
type search struct {
	Forest
	expanded   int // how much of the order
	ephemerons []graph.Reference
	follower   *graph.Follower
}

// A start is an object at which a tree may begin.
type start struct {
	object graph.Object
	owner  names.OwnerRef
}

// ownerRanks orders the kinds that have names a person knows. Where several are
// equally near, the first is the owner.
var ownerRanks = []snapshot.OwnerKind{snapshot.OwnerStatic, snapshot.OwnerGlobal, snapshot.OwnerMethod, snapshot.OwnerClass, snapshot.OwnerThread}

// rank is -1 for a kind that has no such name.
func (s start) rank() int { return slices.IndexFunc(ownerRanks, s.owner.Is) }

// A rootList is a snapshot's roots and root pins, by the round that takes them.
type rootList struct {
	named, nameless, passing, doubtful []start
	handles                            []graph.Object // the application's pinned ones
}

func listRoots(heap *contents.Snapshot) (list rootList) {
	for _, root := range heap.Roots {
		from := start{heap.RootTarget(root), names.RootOwner(root)}
		if root.Kind == snapshot.OwnerFinalizer && from.object != graph.None {
			from.owner.Type = heap.Graph.Type(from.object)
		}
		switch {
		case root.Conservative:
			list.doubtful = append(list.doubtful, from)
		case from.rank() >= 0:
			list.named = append(list.named, from)
		default:
			list.nameless = append(list.nameless, from)
		}
	}
	for _, pin := range heap.Pins {
		switch o := heap.PinTarget(pin); {
		case o == graph.None || !pin.Kind.IsRoot():
		case pin.Kind == snapshot.PinStack:
			list.passing = append(list.passing, start{o, names.OwnerRef{Kind: snapshot.OwnerThread.String(), Stack: pin.Stack, Thread: pin.Thread}})
		case pin.Runtime:
			list.passing = append(list.passing, start{o, runtimeOwner("pinned handle")})
		default:
			list.handles = append(list.handles, o)
		}
	}
	return list
}

func (s *search) run(heap *contents.Snapshot, named []start) {
	roots := listRoots(heap)
	named = append(named, roots.named...)
	slices.SortStableFunc(named, func(a, b start) int { return cmp.Compare(a.rank(), b.rank()) })
	firstThread := sort.Search(len(named), func(i int) bool { return named[i].owner.Is(snapshot.OwnerThread) })
	s.from(named[:firstThread])
	s.from(named[firstThread:])
	s.from(roots.nameless)
	s.from(s.permanent())
	s.from(roots.passing)
	s.followEphemerons()
	s.from(roots.doubtful)
	s.followEphemerons()
	s.fromOrphans(roots.handles)
}

var permanentOwner = runtimeOwner("permanent objects")

func runtimeOwner(text string) names.OwnerRef {
	return names.OwnerRef{Kind: snapshot.OwnerRuntime.String(), Text: text}
}

func (s *search) permanent() (starts []start) {
	for o := range s.graph.Having(snapshot.Permanent) {
		if !s.Live(o) {
			starts = append(starts, start{o, permanentOwner})
		}
	}
	return starts
}

// from begins a tree at each start that has not been reached, and grows them together.
func (s *search) from(starts []start) {
	for _, root := range starts {
		if root.object != graph.None && !s.Live(root.object) {
			s.reach(root.object, root.object)
			s.owners[root.object] = root.owner
		}
	}
	s.spread()
}

// fromOrphans starts trees only at the pinned objects that no other one holds.
// If each in turn takes all it can reach, then a later root may hold an earlier
// one, but never the other way round. So a second pass goes backwards.
func (s *search) fromOrphans(handles []graph.Object) {
	handles = slices.DeleteFunc(handles, s.Live)
	inTurn := func(candidates []graph.Object) (roots []graph.Object) {
		for _, o := range candidates {
			if !s.Live(o) {
				roots = append(roots, o)
				s.reach(o, o)
				s.spread()
				s.followEphemerons()
			}
		}
		return roots
	}
	if slices.ContainsFunc(handles, s.graph.HasEdges) {
		before := *s
		before.reached = s.reached.Clone()
		handles = inTurn(handles)
		slices.Reverse(handles)
		*s = before
	}
	inTurn(handles)
}

// reach adds an object that is not yet in the forest.
func (s *search) reach(parent, o graph.Object) {
	s.reached.Add(o)
	s.parents[o] = parent
	s.order = append(s.order, o)
}

func (s *search) spread() {
	for s.expanded < len(s.order) {
		level := s.order[s.expanded:]
		s.expanded = len(s.order)
		s.follower.Follow(level, s.reached, s.take)
	}
}

// take reaches the targets of some references. Those of ephemerons wait for a later round.
func (s *search) take(references []graph.Reference) {
	for _, r := range references {
		switch {
		case s.Live(r.To):
		case s.graph.Kind(r.Edge) == snapshot.Ephemeron:
			s.ephemerons = append(s.ephemerons, r)
		default:
			s.reach(r.From, r.To)
		}
	}
}

func (s *search) followEphemerons() {
	for len(s.ephemerons) > 0 {
		for _, r := range s.ephemerons {
			if !s.Live(r.To) {
				s.reach(r.From, r.To)
				s.byEphemeron = append(s.byEphemeron, r.To)
			}
		}
		s.ephemerons = s.ephemerons[:0]
		s.spread()
	}
}
