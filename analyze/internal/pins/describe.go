package pins

import (
	"slices"

	"github.com/heapsnap/heapsnap/analyze/internal/contents"
	"github.com/heapsnap/heapsnap/analyze/internal/graph"
	"github.com/heapsnap/heapsnap/analyze/internal/group"
	"github.com/heapsnap/heapsnap/analyze/internal/names"
	"github.com/heapsnap/heapsnap/analyze/internal/retain"
	"github.com/heapsnap/heapsnap/analyze/internal/space"
)

// Stages are the finished values that objects and pins are described from.
type Stages struct {
	Heap   *contents.Snapshot
	Names  *names.Table
	Forest *retain.Forest // nil for a partial snapshot
	Layout *space.Layout  // nil if it is not known
}

// A Table is the application's pins on live objects. It never changes.
type Table struct {
	// Objects has one for each Immovable of the placement, the runtime's too.
	Objects []Object
	Pins    List
	// Collectable is the application's pins on garbage, in their recorded order.
	Collectable []*Pin

	stages *Stages
}

// Describe makes the table. It walks the paths to the pinned objects once.
func Describe(stages *Stages, placement *Placement) *Table {
	targets := placement.Objects()
	owners, survives := make([]names.OwnerRef, len(targets)), func(graph.Object) bool { return true }
	if stages.Forest != nil {
		owners, survives = stages.Forest.Owners(targets), stages.Forest.Survives
	}
	literalOf := retain.LiteralOf(stages.Heap, survives, targets)

	t := &Table{Objects: make([]Object, len(placement.Immovable)), stages: stages}
	target := 0
	for i, immovable := range placement.Immovable {
		on := &t.Objects[i]
		*on = Object{ID: immovable.Object, Index: i, ByRuntime: immovable.ByRuntime, stages: stages}
		if stages.Layout != nil {
			on.Trapped = stages.Layout.Blame[i]
		}
		if immovable.ByApplication {
			on.Owner, on.LiteralOf = owners[target], literalOf[target]
			target++
		}
		for j, pin := range placement.Pins[i] {
			t.Pins = append(t.Pins, &Pin{Pin: pin, On: on, Trapped: group.Share(on.Trapped, j, len(placement.Pins[i]))})
		}
	}
	for same := range t.Pins.ByObject() {
		same[0].On.Pins = slices.Clip(same)
	}
	nameSources(t.Pins)
	for _, placed := range placement.Collectable {
		t.Collectable = append(t.Collectable, &Pin{Pin: placed.Pin, On: &Object{ID: placed.Object, stages: stages}})
	}
	return t
}
