package analyze

import (
	"iter"

	"github.com/heapsnap/heapsnap/analyze/internal/graph"
	"github.com/heapsnap/heapsnap/snapshot"
)

// An Object is one object of a [Heap], from which the graph can be walked in both
// directions. It is a small value, and two are equal if they are the same object.
// The methods of the zero Object must not be called.
type Object struct {
	heap *Heap
	id   graph.Object
}

// A Reference is an edge of the graph. To is the zero Object if it leads to no object,
// as it may in a corrupt or partial snapshot.
type Reference struct {
	From, To Object
	// Via is where it sits in From: a field, "[3]", "+16", "class", or "" if not recorded.
	Via  string
	Kind snapshot.EdgeKind
}

// Object returns the object that an address points at or into, live or not.
func (h *Heap) Object(address snapshot.Address) (Object, bool) {
	o := h.object(h.snapshot.Graph.Containing(address))
	return o, o != Object{}
}

// Objects yields every object in address order, garbage too, but not the runtime's hidden ones.
func (h *Heap) Objects() iter.Seq[Object] {
	return func(yield func(Object) bool) {
		for o := range h.snapshot.Graph.Objects() {
			if !h.snapshot.Graph.Is(o, snapshot.Hidden) && !yield(h.object(o)) {
				return
			}
		}
	}
}

func (h *Heap) object(o graph.Object) Object {
	if o == graph.None {
		return Object{}
	}
	return Object{h, o}
}

// Address returns the address that the runtime knows the object by.
func (o Object) Address() snapshot.Address { return o.heap.snapshot.Graph.Address(o.id) }

// Type returns the name of the object's type.
func (o Object) Type() string { return o.heap.names.Type(o.heap.snapshot.Graph.Type(o.id)) }

// Size returns the object's size in bytes, with its header.
func (o Object) Size() uint64 { return o.heap.snapshot.Graph.Size(o.id) }

// References yields the object's references that are not null, in their recorded order.
func (o Object) References() iter.Seq[Reference] {
	return func(yield func(Reference) bool) {
		for e, end := o.heap.snapshot.Graph.Edges(o.id); e < end; e++ {
			if !yield(o.heap.reference(o.id, e)) {
				return
			}
		}
	}
}

// Referrers yields the references to the object from others, in address order. It
// includes weak ones and those of garbage, but no roots.
//
// The first call reverses the heap's edges, and the Heap then keeps 4 bytes more for
// each object and each edge. Every call looks at all the edges of each referrer.
func (o Object) Referrers() iter.Seq[Reference] {
	return func(yield func(Reference) bool) { o.referencesFrom(o.heap.referrers().Of(o.id))(yield) }
}

// referencesFrom yields the references to the object from some others.
func (o Object) referencesFrom(referrers []graph.Object) iter.Seq[Reference] {
	return func(yield func(Reference) bool) {
		g := o.heap.snapshot.Graph
		for _, from := range referrers {
			for e, end := g.Edges(from); e < end; e++ {
				if g.Target(e) == o.id && !yield(o.heap.reference(from, e)) {
					return
				}
			}
		}
	}
}

func (h *Heap) reference(from graph.Object, e graph.Edge) Reference {
	g := h.snapshot.Graph
	r := Reference{From: h.object(from), To: h.object(g.Target(e)), Via: h.names.Label(g.Label(e)), Kind: g.Kind(e)}
	if r.Kind == snapshot.ClassEdge {
		r.Via = "class"
	}
	return r
}
