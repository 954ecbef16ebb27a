package retain

import (
	"slices"

	"github.com/heapsnap/heapsnap/analyze/internal/graph"
	"github.com/heapsnap/heapsnap/analyze/internal/names"
	"github.com/heapsnap/heapsnap/internal/bulk"
)

// Many owners that share many objects would make the work quadratic. So all the
// searches have one allowance, counted in references, with a price for a new step.
// It is never less than several searches of the whole heap need.
const (
	ownerSearchAllowance = 1 << 27
	ownerSearchPerObject = 16
	stepPrice            = 128
)

// MergeEveryPath is Forest.MergePaths with a path from each owner of each target. An
// object's own pinned handle counts only where it has no other owner. It returns how
// many owners it had no allowance left for, which are those that tell least.
//
// It goes back from the targets to find all that lies above them, and then searches
// only that part of the graph from each owner.
func (c *Claims) MergeEveryPath(table *names.Table, referrers *Referrers, targets []graph.Object, arrived func(graph.Object, *Step)) (leftOut int) {
	g, above := c.forest.graph, c.above(referrers, targets)
	tree := &Forest{
		heap: c.forest.heap, graph: g, reached: g.NewSet(), parents: bulk.Make[graph.Object](g.Len()), owners: make(map[graph.Object]names.OwnerRef),
	}
	isTarget, walk := g.NewSet(targets...), c.newWalk()
	allowance := ownerSearchAllowance + ownerSearchPerObject*g.Len()
	for owner, claims := range c.byOwner {
		if !slices.ContainsFunc(claims, func(claim claim) bool { return above.Has(claim.object) }) {
			continue
		}
		if allowance <= 0 {
			leftOut++
			continue
		}
		var reached, found []graph.Object
		reach := func(from, o graph.Object) {
			tree.reached.Add(o)
			tree.parents[o] = from
			reached = append(reached, o)
		}
		name := c.Owners[owner]
		walk.run(OwnerID(owner), func(from, o graph.Object) bool {
			allowance--
			if !above.Has(o) || name.Kind == names.KindNone && !c.forest.isOrphan(o) {
				return false
			}
			if name.Kind == names.KindPin && !tree.Live(from) {
				reach(from, from) // the pinned object, with which the path starts
			}
			if tree.Live(o) {
				return false
			}
			reach(from, o)
			if from == o && name.Kind != names.KindNone {
				tree.owners[o] = c.refOf(o, name)
			}
			if isTarget.Has(o) {
				found = append(found, o)
			}
			return true
		})
		if len(found) > 0 {
			allowance -= stepPrice*tree.mergePaths(table, found, arrived) + len(above)
		}
		for _, o := range reached {
			tree.reached.Remove(o)
			delete(tree.owners, o)
		}
	}
	return leftOut
}

// refOf returns the owner with a name, as a tree that starts at an object has it.
func (c *Claims) refOf(o graph.Object, name names.Owner) names.OwnerRef {
	if c.named.Has(o) {
		return c.forest.owners[o]
	}
	return names.OwnerRef{Kind: name.Kind, Text: name.Name}
}

// above returns the targets, and the live objects from which a way leads to one
// without passing through an owner.
func (c *Claims) above(referrers *Referrers, targets []graph.Object) graph.Set {
	above := c.forest.graph.NewSet(targets...)
	for stack := slices.Clone(targets); len(stack) > 0; {
		o := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if c.named.Has(o) {
			continue
		}
		for _, from := range referrers.of(o) {
			if c.forest.Live(from) && !above.Has(from) {
				above.Add(from)
				stack = append(stack, from)
			}
		}
	}
	return above
}

// isOrphan reports whether a tree starts at an object for its pinned handle alone.
func (f *Forest) isOrphan(o graph.Object) bool {
	_, owned := f.owners[o]
	return f.Live(o) && f.parents[o] == o && !owned
}
