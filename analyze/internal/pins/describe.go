package pins

import (
	"slices"
	"sync"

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

	spellings
}

// A Table is the application's pins on live objects. It never changes.
type Table struct {
	// Objects has one for each Immovable of the placement, the runtime's too.
	Objects []Object
	Pins    List
	// Collectable is the application's pins on garbage, in their recorded order.
	Collectable []*Pin
	// Waiting is how many objects of each type are in the finalizer queue.
	Waiting map[string]int
	// Unmatched is a type of which many wait there, and to which no pins were put down.
	Unmatched string

	stages  *Stages
	classes func() classTable
}

// Describe makes the table. It walks the paths to the pinned objects once.
func Describe(stages *Stages, placement *Placement) *Table {
	stages.spellings = newSpellings()
	targets := placement.Objects()
	unknown := new(retain.Custody)
	custodies, survives := slices.Repeat([]*retain.Custody{unknown}, len(targets)), func(graph.Object) bool { return true }
	if stages.Forest != nil {
		custodies, survives = stages.Forest.Custodies(stages.Names, targets), stages.Forest.Survives
	}
	literalOf := retain.LiteralOf(stages.Heap, survives, targets)

	t := &Table{Objects: make([]Object, len(placement.Immovable)), stages: stages}
	target := 0
	for i, immovable := range placement.Immovable {
		on := &t.Objects[i]
		*on = Object{ID: immovable.Object, Index: i, ByRuntime: immovable.ByRuntime, Custody: unknown, stages: stages}
		if stages.Layout != nil {
			on.Trapped = stages.Layout.Blame[i]
		}
		if immovable.ByApplication {
			on.Custody, on.LiteralOf = custodies[target], literalOf[target]
			target++
		}
		for j, pin := range placement.Pins[i] {
			t.Pins = append(t.Pins, &Pin{Pin: pin, On: on, Trapped: group.Share(on.Trapped, j, len(placement.Pins[i])), place: j})
		}
	}
	for same := range t.Pins.ByObject() {
		same[0].On.Pins = slices.Clip(same)
	}
	for _, placed := range placement.Collectable {
		t.Collectable = append(t.Collectable, &Pin{Pin: placed.Pin, On: &Object{ID: placed.Object, Custody: unknown, stages: stages}})
	}
	reader := newStackReader(stages.Names)
	findCalls(t.Pins, reader)
	findCalls(t.Collectable, reader)
	nameSites(t.Pins)
	if stages.Forest != nil {
		findUses(t)
		queue := readFinalizerQueue(stages)
		findLikes(t.Pins, stages, queue)
		t.Waiting, t.Unmatched = queue.waiting, findFinalizers(t.Pins, stages, queue)
	}
	nameOtherSources(t.Pins, stages.Names)
	chargeNursery(t.Pins, stages.Layout)
	t.classes = sync.OnceValue(t.findClasses)
	return t
}

// NoticeableNursery is the part of a nursery, as one in so many, from which the room
// that pins take is a cost.
const NoticeableNursery = 20

// chargeNursery gives each pin in a crowded nursery its share of its object's size.
func chargeNursery(all List, layout *space.Layout) {
	if layout == nil || layout.Nursery().Bytes == 0 {
		return
	}
	young := all.Where(func(p *Pin) bool { return p.Lasting() && p.On.InNursery() })
	if young.Bytes()+young.Trapped() < layout.Nursery().Bytes/NoticeableNursery {
		return
	}
	for same := range young.ByObject() {
		for i, p := range same {
			p.Room = group.Share(p.On.Size(), i, len(same))
		}
	}
}
