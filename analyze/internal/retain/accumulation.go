package retain

import (
	"cmp"
	"slices"

	"github.com/heapsnap/heapsnap/analyze/internal/graph"
	"github.com/heapsnap/heapsnap/internal/bulk"
	"github.com/heapsnap/heapsnap/snapshot"
)

// An object is heavy if one part in heavyShare of the live bytes lies below it.
const heavyShare = 100

// An Accumulation is a place where the heap's bytes part into many small pieces, as
// they do at the array of a large list.
type Accumulation struct {
	// Piece is a typical one of those pieces, or the one object if it has none.
	Piece graph.Object
	Bytes uint64
}

// Accumulations divides the live bytes among the places where they accumulate, in the order
// of their pieces, which all differ. It is a quick way to say what a heap is: it takes one
// pass over the objects, and needs no dominators. What several owners share counts for
// the nearest.
//
// It adds up the bytes below each object of the forest. Each heavy object, and each
// root, then keeps what does not lie below a heavy child.
func (f *Forest) Accumulations() []Accumulation {
	g := f.graph
	w := weigher{
		Forest: f, heavy: max((g.Visible().Bytes-f.Garbage())/heavyShare, 1), open: family{parent: graph.None},
		late: make(map[graph.Object]family), isLate: g.NewSet(f.byEphemeron...), hasLate: g.NewSet(), aboveHeavy: g.NewSet(),
	}
	// Loading an object misses the cache twice, so all cores do that ahead of the weighing.
	var ahead bulk.Pipeline[[]weighed]
	n := len(f.order)
	load := func(batch *[]weighed, first, end int) { *batch = f.loadForWeighing(*batch, f.order[n-end:n-first]) }
	ahead.LoadAhead(weighBatchObjects, n, load, func(batch *[]weighed) {
		for _, o := range slices.Backward(*batch) {
			w.weigh(o)
		}
	})
	slices.SortFunc(w.found, func(a, b Accumulation) int { return cmp.Compare(a.Piece, b.Piece) })
	return w.found
}

const weighBatchObjects = 1 << 13

// loadForWeighing reads what the weigher needs of some objects. It writes over buffer.
func (f *Forest) loadForWeighing(buffer []weighed, objects []graph.Object) []weighed {
	g, parents := f.graph, f.parents
	loaded := slices.Grow(buffer[:0], len(objects))[:len(objects)]
	for i, o := range objects {
		loaded[i].object, loaded[i].parent = o, parents[o]
	}
	for i, o := range objects {
		loaded[i].bytes = g.VisibleSize(o)
	}
	return loaded
}

// A weigher goes through the search's order backwards. It then meets an object's children
// side by side, before the object, and it meets parents in the order of their families.
// So the sums can wait in a queue, and need no array with a row for each object.
type weigher struct {
	*Forest
	heavy      uint64
	aboveHeavy graph.Set // the parents of heavy objects
	found      []Accumulation

	// The open family is that of the latest object. The others wait for their parents.
	open     family
	largest  uint64    // below the open family's piece
	children []weighed // of the open family, up to mostChildren
	waiting  queue[family]

	// An ephemeron's value is reached long after its siblings, so it waits apart.
	late            map[graph.Object]family
	isLate, hasLate graph.Set
}

type weighed struct {
	object, parent graph.Object
	bytes          uint64
}

// A family is the total of those of an object's children that are not heavy.
type family struct {
	parent, piece graph.Object
	bytes         uint64
}

// mostChildren is enough of a collection's elements to tell their usual type.
const mostChildren = 1 << 16

func (w *weigher) weigh(o weighed) {
	if o.parent != w.open.parent || o.parent == o.object {
		w.closeFamily()
	}
	own := family{piece: o.object}
	if next := w.waiting.front(); next != nil && next.parent == o.object {
		own = *next
		w.waiting.pop()
	}
	if len(w.late) > 0 && w.hasLate.Has(o.object) {
		own = own.with(w.late[o.object])
	}
	o.bytes += own.bytes

	isHeavy, isRoot := o.bytes >= w.heavy || w.aboveHeavy.Has(o.object), o.parent == o.object
	switch {
	case isHeavy:
		w.found = append(w.found, Accumulation{own.piece, o.bytes})
		w.aboveHeavy.Add(o.parent)
	case isRoot && o.bytes > 0:
		w.found = append(w.found, Accumulation{o.object, o.bytes})
	case isRoot:
	case len(w.byEphemeron) > 0 && w.isLate.Has(o.object):
		w.hasLate.Add(o.parent)
		w.late[o.parent] = w.late[o.parent].with(family{piece: o.object, bytes: o.bytes})
	default:
		w.addChild(o)
	}
}

func (w *weigher) addChild(child weighed) {
	if w.open.parent != child.parent {
		w.open, w.largest, w.children = family{parent: child.parent, piece: child.parent}, 1, w.children[:0]
	}
	w.open.bytes += child.bytes
	if child.bytes >= w.largest {
		w.open.piece, w.largest = child.object, child.bytes
	}
	if len(w.children) < mostChildren {
		w.children = append(w.children, child)
	}
}

// with joins two parts of a family, and takes the piece of the larger.
func (f family) with(other family) family {
	if other.bytes > f.bytes {
		f.piece = other.piece
	}
	f.bytes += other.bytes
	return f
}

func (w *weigher) closeFamily() {
	if w.open.parent == graph.None {
		return
	}
	const fewestElements = 64
	if len(w.children) >= fewestElements && w.open.bytes >= w.heavy/10 {
		w.open.piece = w.typicalPiece(w.open.piece)
	}
	w.waiting.push(w.open)
	w.open.parent = graph.None
}

// typicalPiece returns a piece of the type that has most of the bytes below a collection.
// Its largest piece can be a stray, as in a list of all that must be disposed.
func (w *weigher) typicalPiece(largest graph.Object) graph.Object {
	g := w.graph
	typical, byType := largest, make(map[snapshot.TypeID]uint64)
	for _, child := range slices.Backward(w.children) {
		typ := g.Type(child.object)
		byType[typ] += child.bytes
		if typ != g.Type(typical) && byType[typ] > byType[g.Type(typical)] {
			typical = child.object
		}
	}
	if g.Type(typical) == g.Type(largest) {
		return largest
	}
	return typical
}
