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
	f.VisitNearest(mostHolders, table, targets, found)
}

// VisitNearest is VisitCustody with at most so many holders. With fewer, far more
// objects share a custody, which is quicker for a whole heap.
func (f *Forest) VisitNearest(holders uint8, table *names.Table, targets []graph.Object, found func(graph.Object, *Custody)) {
	type place struct {
		object graph.Object
		way    wayID // how what it holds is reached, down to itself
	}
	w := wayTable{names: table, holders: holders, ids: make(map[wayKey]wayID), next: make(map[wayStep]wayID), classes: make(map[snapshot.TypeID]typeClass)}
	walkTo(f, targets,
		func(root graph.Object) place {
			own := w.id(wayKey{owner: f.ownerAt(root, root)})
			found(root, w.ways[own].custody)
			// An orphan has no owner, and is itself the owner of what it holds.
			return place{root, w.id(wayKey{owner: f.ownerAt(root, graph.None)})}
		},
		func(at place, e graph.Edge, o graph.Object) place {
			if table.Marked() {
				parent := Holder{Type: f.graph.Type(at.object)}
				if _, isField := f.graph.Label(e).Field(); isField {
					parent.Field = f.graph.Label(e)
				}
				at.way = w.after(wayStep{at.way, parent})
			}
			found(o, w.ways[at.way].custody)
			return place{o, at.way}
		})
}

// A wayTable numbers the different ways in which objects are held, and remembers which
// follows which. A heap has few, so a step down the forest is one small look-up.
type wayTable struct {
	names   *names.Table
	holders uint8
	ways    []way
	ids     map[wayKey]wayID
	next    map[wayStep]wayID
	classes map[snapshot.TypeID]typeClass
}

type wayID uint32

type wayKey struct {
	owner names.OwnerRef
	above ancestry
}

type way struct {
	custody *Custody
	above   ancestry
}

type wayStep struct {
	from   wayID
	parent Holder
}

func (w *wayTable) id(key wayKey) wayID {
	id, known := w.ids[key]
	if !known {
		id = wayID(len(w.ways))
		w.ids[key], w.ways = id, append(w.ways, way{key.above.custody(key.owner, w.names), key.above})
	}
	return id
}

func (w *wayTable) after(step wayStep) wayID {
	if id, known := w.next[step]; known {
		return id
	}
	if w.classes[step.parent.Type] == 0 {
		w.classes[step.parent.Type] = classOf(w.names, step.parent.Type)
	}
	from := w.ways[step.from]
	above := from.above.below(step.parent, w.classes[step.parent.Type])
	above.count = min(above.count, w.holders)
	clear(above.holders[above.count:])
	w.next[step] = w.id(wayKey{from.custody.Owner, above})
	return w.next[step]
}

// Custodies returns the custody of each of some objects, which are in address
// order. A dead object's has no owner.
func (f *Forest) Custodies(table *names.Table, objects []graph.Object) []*Custody {
	custodies, wanted := slices.Repeat([]*Custody{new(Custody)}, len(objects)), f.graph.NewSet(objects...)
	f.VisitCustody(table, objects, func(o graph.Object, custody *Custody) {
		if wanted.Has(o) {
			i, _ := slices.BinarySearch(objects, o)
			custodies[i] = custody
		}
	})
	return custodies
}
