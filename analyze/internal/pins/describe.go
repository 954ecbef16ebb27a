package pins

import (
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
	// Custodies has one for each of the placement's Objects. It goes with the Forest.
	Custodies []*retain.Custody

	hasNursery bool
	literalOf  map[graph.Object][]string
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

	stages    *Stages
	placement *Placement
	classes   func() classTable
}

// Describe makes the table.
func Describe(stages *Stages, placement *Placement) *Table {
	stages.spellings = newSpellings()
	stages.hasNursery = stages.Layout != nil && stages.Layout.HasNursery()
	unknown := new(retain.Custody)
	t := newTable(stages, placement, unknown)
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

// newTable joins the pins to their objects, and those to their custody and blame.
func newTable(stages *Stages, placement *Placement, unknown *retain.Custody) *Table {
	survives := func(graph.Object) bool { return true }
	if stages.Forest != nil {
		survives = stages.Forest.Survives
	}
	methods := retain.LiteralOf(stages.Heap, survives, placement.Objects())
	stages.literalOf = make(map[graph.Object][]string)

	t := &Table{Objects: make([]Object, len(placement.Immovable)), Pins: make(List, len(placement.Pins)), stages: stages, placement: placement}
	all, target := make([]Pin, len(placement.Pins)), 0
	for i, immovable := range placement.Immovable {
		on := &t.Objects[i]
		on.ID, on.Index, on.ByRuntime, on.Custody, on.stages = immovable.Object, i, immovable.ByRuntime, unknown, stages
		if !immovable.ByApplication {
			continue
		}
		if stages.Forest != nil {
			on.Custody = stages.Custodies[target]
		}
		if len(methods[target]) > 0 {
			on.inMethod, stages.literalOf[on.ID] = true, methods[target]
		}
		var trapped uint64
		if stages.Layout != nil {
			trapped = stages.Layout.Blame[i]
		}
		first, end := placement.pinsOn(i)
		for j := first; j < end; j++ {
			p := &all[j]
			p.Pin, p.On, p.Index, p.Trapped = placement.Pins[j], on, j, group.Share(trapped, j-first, end-first)
			t.Pins[j] = p
		}
		target++
	}
	return t
}

// PinsOn returns all the application's pins on the object at an index.
func (t *Table) PinsOn(index int) List {
	first, end := t.placement.pinsOn(index)
	return t.Pins[first:end:end]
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
