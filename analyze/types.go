package analyze

import (
	"cmp"
	"slices"

	"github.com/heapsnap/heapsnap/analyze/internal/graph"
	"github.com/heapsnap/heapsnap/analyze/internal/names"
	"github.com/heapsnap/heapsnap/snapshot"
)

// typeGroups joins the types that have one name.
type typeGroups struct {
	totals []TypeTotal
	byID   []int32                   // one more than each type's place in totals
	others map[snapshot.TypeID]int32 // the same for the ids that never got a name
}

// place returns the index of a type in totals, or -1.
func (g *typeGroups) place(id snapshot.TypeID) int {
	if int(id) < len(g.byID) {
		return int(g.byID[id]) - 1
	}
	return int(g.others[id]) - 1
}

// groupTypes sums up the objects among some, or all if that set is nil.
func groupTypes(heap *graph.Graph, table *names.Table, among graph.Set) *typeGroups {
	g := &typeGroups{totals: []TypeTotal{}, byID: make([]int32, table.Types()), others: make(map[snapshot.TypeID]int32)}
	byName := make(map[string]int32)
	for o := range heap.Objects() {
		if heap.Is(o, snapshot.Hidden) || !among.Allows(o) {
			continue
		}
		id := heap.Type(o)
		if g.place(id) < 0 {
			name := table.Type(id)
			if byName[name] == 0 {
				g.totals = append(g.totals, TypeTotal{Type: name})
				byName[name] = int32(len(g.totals))
			}
			if int(id) < len(g.byID) {
				g.byID[id] = byName[name]
			} else {
				g.others[id] = byName[name]
			}
		}
		total := &g.totals[g.place(id)]
		total.Objects++
		total.Bytes += heap.Size(o)
	}
	return g
}

// sorted ends the use of place.
func (g *typeGroups) sorted() []TypeTotal {
	slices.SortFunc(g.totals, func(a, b TypeTotal) int { return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.Type, b.Type)) })
	return g.totals
}
