package pins

import (
	"slices"

	"github.com/heapsnap/heapsnap/analyze/internal/graph"
	"github.com/heapsnap/heapsnap/analyze/internal/retain"
	"github.com/heapsnap/heapsnap/analyze/internal/selector"
	"github.com/heapsnap/heapsnap/snapshot"
)

// LiveObjects returns the live objects of a complete snapshot that a selector
// chooses, pinned or not, in address order. A pinned object is chosen if one of its
// pins is, the runtime's too. It walks the whole forest, unless the selector gives
// an address.
func (t *Table) LiveObjects(where selector.Selector) (chosen []graph.Object) {
	g, forest := t.stages.Heap.Graph, t.stages.Forest
	isLive := func(o graph.Object) bool { return forest.Live(o) && !g.Is(o, snapshot.Hidden) }
	var live []graph.Object
	if address, ok := where.Address(); ok {
		live = slices.DeleteFunc(around(g, snapshot.Address(address)), func(o graph.Object) bool { return !isLive(o) })
	} else {
		for o := range g.Objects() {
			if isLive(o) {
				live = append(live, o)
			}
		}
	}
	pinsOn := make(map[graph.Object][]*snapshot.Pin)
	for i, pin := range t.stages.Heap.Pins {
		o := t.stages.Heap.PinTarget(pin)
		pinsOn[o] = append(pinsOn[o], &t.stages.Heap.Pins[i])
	}
	byApplication := g.NewSet(t.Pins.Objects()...)
	object := &Object{stages: t.stages}
	matchesPin := func(pin *snapshot.Pin) bool { return where.Matches(&Pin{Pin: pin, On: object}) }
	forest.VisitCustody(t.stages.Names, live, func(o graph.Object, custody *retain.Custody) {
		object.ID, object.Custody = o, custody
		switch {
		case byApplication.Has(o):
		case len(pinsOn[o]) == 0 && where.Matches(object), slices.ContainsFunc(pinsOn[o], matchesPin):
			chosen = append(chosen, o)
		}
	})
	chosen = append(chosen, t.Pins.Matching(where).Objects()...)
	slices.Sort(chosen)
	return chosen
}

// around returns the objects that hold an address. In a corrupt heap there may be several,
// so it looks at the size of each object below.
func around(g *graph.Graph, address snapshot.Address) (objects []graph.Object) {
	var gap uint64 // the objects from here on start at least so far below the address
	for end := g.Rank(graph.Past(address, 1)); end > 0; end-- {
		o := end - 1
		if size := max(g.Size(o), 1); gap < size {
			if gap = uint64(address - g.Start(o)); gap < size {
				objects = append(objects, o)
			}
		}
	}
	return objects
}

// Object returns any object, with nothing known of its pins or its owner.
func (t *Table) Object(o graph.Object) *Object { return &Object{ID: o, stages: t.stages} }
