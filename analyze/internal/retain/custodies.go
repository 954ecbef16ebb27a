package retain

import (
	"slices"

	"github.com/heapsnap/heapsnap/analyze/internal/graph"
	"github.com/heapsnap/heapsnap/analyze/internal/names"
	"github.com/heapsnap/heapsnap/snapshot"
)

// VisitCustody calls found for each live target, in no set order, and for the
// objects above them. It costs what the union of their paths does.
func (f *Forest) VisitCustody(table *names.Table, targets []graph.Object, found func(graph.Object, *Custody)) {
	f.VisitNearest(mostHolders, table, targets, func(o graph.Object, custody func() *Custody) { found(o, custody()) })
}

// VisitNearest is VisitCustody for many objects. It keeps at most so many holders, so
// that more objects share a custody, and looks a custody up only if found asks for it.
// The function that it gives is good only during that call.
func (f *Forest) VisitNearest(holders uint8, table *names.Table, targets []graph.Object, found func(graph.Object, func() *Custody)) {
	type place struct {
		root, object graph.Object
		above        ancestry
	}
	type custodyKey struct {
		owner names.OwnerRef
		above ancestry
	}
	classes, shared := make([]typeClass, table.Types()), make(map[custodyKey]*Custody)
	var here, latest place // neighbours are mostly held alike, which saves a look-up
	var custody *Custody
	lookUp := func() *Custody {
		if custody == nil || here.root != latest.root || here.above != latest.above || latest.object == latest.root {
			key := custodyKey{f.ownerAt(here.root, here.object), here.above}
			custody, latest = shared[key], here
			if custody == nil {
				custody = here.above.custody(key.owner, table)
				shared[key] = custody
			}
		}
		return custody
	}
	arrive := func(p place) place {
		here = p
		found(p.object, lookUp)
		return p
	}
	walkTo(f, targets,
		func(root graph.Object) place { return arrive(place{root: root, object: root}) },
		func(at place, e graph.Edge, o graph.Object) place {
			if table.Marked() {
				parent := Holder{Type: f.graph.Type(at.object)}
				if _, isField := f.graph.Label(e).Field(); isField {
					parent.Field = f.graph.Label(e)
				}
				at.above = at.above.below(parent, cachedClass(classes, table, parent.Type))
				at.above.count = min(at.above.count, holders)
				clear(at.above.holders[at.above.count:])
			}
			return arrive(place{at.root, o, at.above})
		})
}

func cachedClass(classes []typeClass, table *names.Table, id snapshot.TypeID) typeClass {
	if int(id) >= len(classes) {
		return applicationType // it has no name, and so no marks
	}
	if classes[id] == 0 {
		classes[id] = classOf(table, id)
	}
	return classes[id]
}

// Custodies returns the custody of each of some objects, which are in address
// order. A dead object's has no owner.
func (f *Forest) Custodies(table *names.Table, objects []graph.Object) []*Custody {
	custodies, wanted := slices.Repeat([]*Custody{new(Custody)}, len(objects)), f.graph.NewSet(objects...)
	f.VisitNearest(mostHolders, table, objects, func(o graph.Object, custody func() *Custody) {
		if wanted.Has(o) {
			i, _ := slices.BinarySearch(objects, o)
			custodies[i] = custody()
		}
	})
	return custodies
}
