package retain

import (
	"cmp"
	"slices"

	"github.com/heapsnap/heapsnap/analyze/internal/graph"
	"github.com/heapsnap/heapsnap/internal/dominator"
)

// CompareRetained orders live objects by what they retain, the most first. So an
// object comes before those that it retains.
func (d *Dominance) CompareRetained(a, b graph.Object) int {
	x, y := d.Retained(a), d.Retained(b)
	return cmp.Or(cmp.Compare(y.Bytes, x.Bytes), cmp.Compare(y.Objects, x.Objects), cmp.Compare(a, b))
}

// Largest returns the n objects that retain most, without the later links of
// chains, and how many more it could have listed. It chooses among some, unless that
// set is nil.
func (d *Dominance) Largest(among graph.Set, n int) (best []graph.Object, leftOut int) {
	n = max(min(n, d.graph.Len()), 0)
	keepBest := func() {
		slices.SortFunc(best, d.CompareRetained)
		best = best[:min(n, len(best))]
	}
	var candidates int
	var bar uint64 // what a candidate has to retain
	for v := 1; v < len(d.tree.Node); v++ {
		if d.typeIDs[v] == hiddenType || !among.Allows(graph.Object(d.tree.Node[v])) || d.continuesChain(v, among) {
			continue
		}
		candidates++
		if n == 0 || d.bytes[v] < bar {
			continue
		}
		best = append(best, graph.Object(d.tree.Node[v]))
		if len(best) > 2*n {
			keepBest()
			bar = d.Retained(best[n-1]).Bytes
		}
	}
	keepBest()
	return best, candidates - len(best)
}

// continuesChain reports whether an object holds most of what the one above it
// does, and is of the same type. A linked list would fill any table with those.
func (d *Dominance) continuesChain(vertex int, among graph.Set) bool {
	above := d.tree.Above[vertex]
	return above != 0 && d.typeIDs[above] == d.typeIDs[vertex] && d.bytes[vertex] > d.bytes[above]/2 &&
		among.Allows(graph.Object(d.tree.Node[above]))
}

// dominatorOf returns a live object's immediate dominator, or graph.None.
func (d *Dominance) dominatorOf(o graph.Object) graph.Object {
	if above := d.tree.Parent(uint32(o)); above != dominator.Roots {
		return graph.Object(above)
	}
	return graph.None
}

// NearestAmong returns, for each of some live objects, its nearest dominator among
// them, or graph.None. It remembers the answer at every so many steps, so that many
// objects below one long chain do not each climb all of it.
func (d *Dominance) NearestAmong(objects []graph.Object) []graph.Object {
	const stride = 64
	listed, isKnown := d.graph.NewSet(objects...), d.graph.NewSet()
	nearest, known := make([]graph.Object, len(objects)), make(map[graph.Object]graph.Object)
	var passed []graph.Object
	for i, o := range objects {
		above := d.dominatorOf(o)
		passed = passed[:0]
		for steps := 1; above != graph.None && !listed.Has(above); steps++ {
			if isKnown.Has(above) {
				above = known[above]
				break
			}
			if steps%stride == 0 {
				passed = append(passed, above)
			}
			above = d.dominatorOf(above)
		}
		for _, p := range passed {
			known[p] = above
			isKnown.Add(p)
		}
		nearest[i] = above
	}
	return nearest
}

// Tables returns the objects that retain an owner, as a dictionary of globals does
// its bindings. What several of those owners share lies below such a table.
func (d *Dominance) Tables(claims *Claims) graph.Set {
	tables := d.graph.NewSet()
	for owner := range claims.forest.heap.Named {
		if !claims.named.Has(owner) {
			continue
		}
		for o := d.dominatorOf(owner); o != graph.None && !tables.Has(o); o = d.dominatorOf(o) {
			tables.Add(o)
		}
	}
	return tables
}
