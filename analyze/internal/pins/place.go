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
	// Pins has the application's pins on each Immovable.
	Pins [][]*snapshot.Pin
	// Collectable is the application's pins on garbage, in their recorded order.
	Collectable []Placed

	RuntimeObjects     uint64 // that only the runtime pins
	CollectableObjects uint64
}

// Placed is a pin with its object.
type Placed struct {
	Object graph.Object
	Pin    *snapshot.Pin
}

// Place sorts the pins by their objects. It asks whether an object survives only
// if no pin keeps it alive, so a heap of handles needs no search.
func Place(heap *contents.Snapshot, survives func(graph.Object) bool) *Placement {
	var placed []Placed
	for i, pin := range heap.Pins {
		if o := heap.PinTarget(pin); o != graph.None {
			placed = append(placed, Placed{o, &heap.Pins[i]})
		}
	}
	p := new(Placement)
	for _, one := range placed {
		if !one.Pin.Runtime && !one.Pin.Kind.IsRoot() && !survives(one.Object) {
			p.Collectable = append(p.Collectable, one)
		}
	}
	slices.SortStableFunc(placed, func(a, b Placed) int { return cmp.Compare(a.Object, b.Object) })

	all := make([]*snapshot.Pin, 0, len(placed))
	for same := range group.Runs(placed, func(p Placed) graph.Object { return p.Object }) {
		o := same[0].Object
		if !slices.ContainsFunc(same, func(p Placed) bool { return p.Pin.Kind.IsRoot() }) && !survives(o) {
			p.CollectableObjects++
			continue
		}
		immovable, first := space.Immovable{Object: o}, len(all)
		for _, one := range same {
			// A hidden object without a size only stands in for one that was not recorded.
			if one.Pin.Runtime || heap.Graph.Is(o, snapshot.Hidden) && heap.Graph.Size(o) > 0 {
				immovable.ByRuntime = true
			} else {
				immovable.ByApplication, all = true, append(all, one.Pin)
			}
		}
		if !immovable.ByApplication {
			p.RuntimeObjects++
		}
		p.Immovable, p.Pins = append(p.Immovable, immovable), append(p.Pins, slices.Clip(all[first:]))
	}
	return p
}

// Objects returns the application's pinned objects, in address order.
func (p *Placement) Objects() (objects []graph.Object) {
	for _, immovable := range p.Immovable {
		if immovable.ByApplication {
			objects = append(objects, immovable.Object)
		}
	}
	return objects
}
