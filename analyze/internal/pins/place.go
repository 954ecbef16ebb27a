// Package pins joins a snapshot's pins to their objects, and to all that the other
// stages found out about those.
//
// [Place] finds the objects that cannot move, which is what the layout needs.
// [Describe] then adds owners, literals, blame and sources. Findings, lists, diffs
// and checks work on the [List] that it returns, and need not ask any other stage.
package pins

import (
	"cmp"
	"slices"

	"github.com/heapsnap/heapsnap/analyze/internal/contents"
	"github.com/heapsnap/heapsnap/analyze/internal/graph"
	"github.com/heapsnap/heapsnap/analyze/internal/group"
	"github.com/heapsnap/heapsnap/analyze/internal/space"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A Placement is a snapshot's pinned objects that a collection would keep. It
// never changes.
type Placement struct {
	// Immovable is in address order.
	Immovable []space.Immovable
	// Pins is the application's pins on them, object by object.
	Pins []*snapshot.Pin
	// Collectable is the application's pins on garbage, in their recorded order.
	Collectable []Placed

	RuntimeObjects     uint64 // that only the runtime pins
	CollectableObjects uint64

	// starts has the place in Pins at which each Immovable's begin, and at last their end.
	starts []int
}

// Placed is a pin with its object.
type Placed struct {
	Object graph.Object
	Pin    *snapshot.Pin
}

// Place sorts the pins by their objects. It asks whether an object survives only
// if no pin keeps it alive, so a heap of handles needs no search.
func Place(heap *contents.Snapshot, survives func(graph.Object) bool) *Placement {
	type numbered struct {
		object graph.Object
		index  int // in the snapshot's pins
	}
	p, placed := new(Placement), make([]numbered, 0, len(heap.Pins))
	for i, pin := range heap.Pins {
		o := heap.PinTarget(pin)
		if o == graph.None {
			continue
		}
		placed = append(placed, numbered{o, i})
		if !pin.Runtime && !pin.Kind.IsRoot() && !survives(o) {
			p.Collectable = append(p.Collectable, Placed{o, &heap.Pins[i]})
		}
	}
	slices.SortFunc(placed, func(a, b numbered) int { return cmp.Or(cmp.Compare(a.object, b.object), cmp.Compare(a.index, b.index)) })

	most := len(placed)
	p.Immovable, p.Pins, p.starts = make([]space.Immovable, 0, most), make([]*snapshot.Pin, 0, most), make([]int, 1, most+1)
	for same := range group.Runs(placed, func(n numbered) graph.Object { return n.object }) {
		o := same[0].object
		if !slices.ContainsFunc(same, func(n numbered) bool { return heap.Pins[n.index].Kind.IsRoot() }) && !survives(o) {
			p.CollectableObjects++
			continue
		}
		immovable := space.Immovable{Object: o}
		for _, one := range same {
			// A hidden object without a size only stands in for one that was not recorded.
			if pin := &heap.Pins[one.index]; pin.Runtime || heap.Graph.Is(o, snapshot.Hidden) && heap.Graph.Size(o) > 0 {
				immovable.ByRuntime = true
			} else {
				immovable.ByApplication, p.Pins = true, append(p.Pins, pin)
			}
		}
		if !immovable.ByApplication {
			p.RuntimeObjects++
		}
		p.Immovable, p.starts = append(p.Immovable, immovable), append(p.starts, len(p.Pins))
	}
	return p
}

// pinsOn returns the part of Pins that is on the Immovable at an index.
func (p *Placement) pinsOn(index int) (first, end int) { return p.starts[index], p.starts[index+1] }

// Count returns how many objects the application pins.
func (p *Placement) Count() uint64 { return uint64(len(p.Immovable)) - p.RuntimeObjects }

// Objects returns the application's pinned objects, in address order.
func (p *Placement) Objects() []graph.Object {
	objects := make([]graph.Object, 0, p.Count())
	for _, immovable := range p.Immovable {
		if immovable.ByApplication {
			objects = append(objects, immovable.Object)
		}
	}
	return objects
}
