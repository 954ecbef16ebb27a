package retain

import (
	"slices"

	"github.com/heapsnap/heapsnap/analyze/internal/contents"
	"github.com/heapsnap/heapsnap/analyze/internal/graph"
)

// A Loss is a heap as it would be without some owners and objects.
type Loss struct {
	claims  *Claims
	owners  map[OwnerID]bool
	objects []graph.Object
	// emptied has the objects whose references were a lost owner's, such as a
	// binding. They live on, and hold nothing.
	emptied graph.Set
	alive   graph.Set
}

// Without collects the heap on paper, after some owners have let go of all that they
// hold, and all references to some objects have gone. It searches the whole graph.
func (c *Claims) Without(owners []OwnerID, objects []graph.Object) *Loss {
	g := c.forest.graph
	l := &Loss{claims: c, owners: make(map[OwnerID]bool), objects: objects, emptied: g.NewSet()}
	for _, owner := range owners {
		l.owners[owner] = true
	}
	var roots []graph.Object
	for owner, claims := range c.byOwner {
		for _, claim := range claims {
			isRoot, lost := claim.kind == rootClaim || claim.kind == pinClaim, l.owners[OwnerID(owner)]
			switch {
			case isRoot && !lost:
				roots = append(roots, claim.object)
			case !isRoot && lost:
				l.emptied.Add(claim.object)
			}
		}
	}
	l.alive = reachable(g, roots, objects, func(r graph.Reference) bool { return l.emptied.Has(r.From) || c.isSlot(r) })
	return l
}

// AliveWithout returns the objects of a complete snapshot that would live on if all
// references to some had gone. It searches the whole graph, and needs no other stage.
func AliveWithout(heap *contents.Snapshot, objects ...graph.Object) graph.Set {
	return reachable(heap.Graph, allRoots(heap), objects, nil)
}

// Frees reports whether a live object would be collected.
func (l *Loss) Frees(o graph.Object) bool { return l.claims.forest.Live(o) && !l.alive.Has(o) }

// Kept returns what the lost owners and objects held that would stay, in address
// order, and who would then own it. It takes a few searches of the graph.
func (l *Loss) Kept() ([]graph.Object, *Sharing) {
	c := l.claims
	held := c.forest.graph.NewSet()
	var kept []graph.Object
	enter := func(_, o graph.Object) bool {
		if held.Has(o) {
			return false
		}
		held.Add(o)
		if l.alive.Has(o) && !c.named.Has(o) {
			kept = append(kept, o)
		}
		return true
	}
	walk := c.newWalk()
	for _, o := range l.objects {
		walk.push(o)
	}
	walk.spread(enter)
	// Pinned handles come last, since that walk does not go on below its objects.
	for owner := range OwnerID(len(c.Owners)) {
		if l.owners[owner] {
			walk.run(owner, enter)
		}
	}
	if len(kept) == 0 {
		return nil, nil
	}
	slices.Sort(kept)
	return kept, c.share(l)
}
