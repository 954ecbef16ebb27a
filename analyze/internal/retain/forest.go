// Package retain says what keeps objects alive.
//
// A [Forest] comes from one breadth-first search of the graph. It tells the live
// objects from the garbage, and gives each live one its owner and its shortest path
// from there. Paths are read off the forest. [Dominance] is a second, costlier
// view, for what each object keeps alive by itself.
package retain

import (
	"slices"

	"github.com/heapsnap/heapsnap/analyze/internal/contents"
	"github.com/heapsnap/heapsnap/analyze/internal/graph"
	"github.com/heapsnap/heapsnap/analyze/internal/names"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A Forest gives each live object its shortest path from its owner. It never changes.
type Forest struct {
	heap    *contents.Snapshot
	graph   *graph.Graph
	reached graph.Set
	parents []graph.Object                  // of the objects reached. The root of a tree is its own parent
	owners  map[graph.Object]names.OwnerRef // of the trees' roots, except orphans
}

// Live reports whether anything keeps an object alive.
func (f *Forest) Live(o graph.Object) bool { return f.reached.Has(o) }

// Survives reports whether a collection would keep an object. Hidden objects are
// the runtime's own, and never garbage.
func (f *Forest) Survives(o graph.Object) bool { return f.Live(o) || f.graph.Is(o, snapshot.Hidden) }

// ownerAt returns the owner of an object in the tree that has a given root.
func (f *Forest) ownerAt(root, o graph.Object) names.OwnerRef {
	if owner, ok := f.owners[root]; ok {
		return owner
	}
	if o == root {
		return names.OwnerRef{Kind: names.KindNone}
	}
	return names.OwnerRef{Kind: names.KindPin, Type: f.graph.Type(root)}
}

// VisitOwners calls found with the owner of each live target, in no set order, and
// with those of the objects above them. It costs what the union of their paths does.
func (f *Forest) VisitOwners(targets []graph.Object, found func(graph.Object, names.OwnerRef)) {
	walkTo(f, targets,
		func(root graph.Object) graph.Object {
			found(root, f.ownerAt(root, root))
			return root
		},
		func(root graph.Object, _ graph.Edge, o graph.Object) graph.Object {
			found(o, f.ownerAt(root, o))
			return root
		})
}

// Owners returns the owner of each of some objects, which are in address order. A
// dead object gets the zero OwnerRef.
func (f *Forest) Owners(objects []graph.Object) []names.OwnerRef {
	owners, wanted := make([]names.OwnerRef, len(objects)), f.graph.NewSet(objects...)
	f.VisitOwners(objects, func(o graph.Object, owner names.OwnerRef) {
		if wanted.Has(o) {
			i, _ := slices.BinarySearch(objects, o)
			owners[i] = owner
		}
	})
	return owners
}
