// Package retain says what keeps objects alive.
//
// A [Forest] comes from one breadth-first search of the graph. It tells the live
// objects from the garbage, and gives each live one its owner and its shortest path
// from there. Paths are read off the forest. [Dominance] is a second, costlier
// view, for what each object keeps alive by itself.
//
// The forest knows only an object's nearest owner. [Claims] knows them all: what
// several share, a path from each, and what would be freed without some of them.
// [Referrers] are the edges reversed.
package retain

import (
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

	order       []graph.Object // the live objects, as the search reached them
	byEphemeron []graph.Object // those that it reached along an ephemeron's edge
}

// Live reports whether anything keeps an object alive.
func (f *Forest) Live(o graph.Object) bool { return f.reached.Has(o) }

// Survives reports whether a collection would keep an object. Hidden objects are
// the runtime's own, and never garbage.
func (f *Forest) Survives(o graph.Object) bool { return f.Live(o) || f.graph.Is(o, snapshot.Hidden) }

// Garbage returns the size of the objects that do not survive. Its cost follows their number.
func (f *Forest) Garbage() (bytes uint64) {
	for o := range f.graph.Outside(f.reached) {
		bytes += f.graph.VisibleSize(o)
	}
	return bytes
}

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
