package pins

import (
	"cmp"
	"strings"

	"github.com/heapsnap/heapsnap/analyze/internal/graph"
	"github.com/heapsnap/heapsnap/analyze/internal/names"
	"github.com/heapsnap/heapsnap/analyze/internal/retain"
	"github.com/heapsnap/heapsnap/internal/spelling"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A path shows one way to a buffer. Two of the framework's uses of it show only in
// who else refers to it: an I/O operation that has not completed, and the block by
// which a pool has lent it out.

// mostBlockEdges is the most references of an object that stands for a pool's block.
const mostBlockEdges = 4

// findUses sets PendingIO on pins, and makes a pool the holder of the buffers that it
// has lent to the framework. It takes a pass over the objects, if any type has those roles.
func findUses(t *Table) {
	defer applyOperations(t.Pins)
	g, table := t.stages.Heap.Graph, t.stages.Names
	operations := table.TypesWith(snapshot.RolePendingIO)
	hasPools := len(table.TypesWith(snapshot.RolePool)) > 0 && t.Pins.Any(func(p *Pin) bool { return p.Kind == snapshot.PinHeap })
	if len(t.Pins) == 0 || len(operations) == 0 && !hasPools {
		return
	}
	u := useFinder{Table: t, pinned: g.NewSet(t.Pins.Objects()...), lent: make(map[lentKey]*retain.Custody), arrays: g.NewSet()}
	for o := range g.Objects() {
		switch role := table.Role(g.Type(o)); {
		case role == snapshot.RolePendingIO && t.stages.Forest.Live(o):
			u.operation(o)
		case role == snapshot.RoleContainer && hasPools:
			u.block(o)
		}
	}
	u.stacksOfIO(operations)
}

// applyOperations lets a producer that has read the operations themselves overrule what
// the references suggest. The type of an operation that refers to no buffer is not known.
func applyOperations(list List) {
	for _, p := range list {
		switch p.Operation {
		case snapshot.OperationUnknown:
		case snapshot.OperationIdle:
			p.PendingIO = ""
		default:
			p.PendingIO = cmp.Or(p.PendingIO, "overlapped I/O")
		}
	}
}

type useFinder struct {
	*Table
	pinned graph.Set
	arrays graph.Set // that have been searched
	lent   map[lentKey]*retain.Custody
}

type lentKey struct {
	pool  snapshot.TypeID
	owner names.OwnerRef
}

// operation finds the buffers of an I/O operation, also those in an array.
func (u *useFinder) operation(o graph.Object) {
	g, table := u.stages.Heap.Graph, u.stages.Names
	name := table.Type(g.Type(o))
	for e, end := g.Edges(o); e < end; e++ {
		to := g.Target(e)
		u.buffer(to, name)
		if to == graph.None || u.arrays.Has(to) || !strings.HasSuffix(table.Type(g.Type(to)), "[]") {
			continue
		}
		u.arrays.Add(to)
		for inner, last := g.Edges(to); inner < last; inner++ {
			u.buffer(g.Target(inner), name)
		}
	}
}

func (u *useFinder) buffer(o graph.Object, operation string) {
	if o == graph.None || !u.pinned.Has(o) {
		return
	}
	for _, p := range u.Pins.Of(o) {
		// If the application's own code made the pin, the operation did not.
		if p.Kind == snapshot.PinHandle && (p.Call == nil || p.Call.Path[0].Framework) {
			p.PendingIO = operation
		}
	}
}

// stacksOfIO finds the pins that a method of an operation's type made.
func (u *useFinder) stacksOfIO(operations []string) {
	spelled := make(map[string]string)
	for _, name := range operations {
		spelled[spelling.Type(name)] = name
	}
	found := make(map[*Call]string)
	for _, p := range u.Pins {
		if p.Call == nil || p.Kind != snapshot.PinHandle {
			continue
		}
		if _, seen := found[p.Call]; !seen {
			found[p.Call] = ""
			for _, frame := range p.Call.stack.frames[:p.Call.stack.site+1] {
				found[p.Call] = cmp.Or(found[p.Call], spelled[spelling.DeclaringType(frame.Method)])
			}
		}
		p.PendingIO = cmp.Or(p.PendingIO, found[p.Call])
	}
}

// block looks for a small object that refers to a pool and to a pinned buffer.
func (u *useFinder) block(o graph.Object) {
	g := u.stages.Heap.Graph
	first, end := g.Edges(o)
	if end-first > mostBlockEdges {
		return
	}
	var pool snapshot.TypeID
	buffer := graph.None
	for e := first; e < end; e++ {
		switch to := g.Target(e); {
		case to == graph.None:
		case u.pinned.Has(to):
			buffer = to
		case u.stages.Names.Role(g.Type(to)) == snapshot.RolePool:
			pool = g.Type(to)
		}
	}
	if pool == 0 || buffer == graph.None {
		return
	}
	// A holder of the application's says more than the pool does.
	on := u.Pins.Of(buffer)[0].On
	if on.InPool || len(on.Holders) > 0 && !on.ByFramework {
		return
	}
	key := lentKey{pool, on.Owner}
	if u.lent[key] == nil {
		u.lent[key] = &retain.Custody{Owner: on.Owner, Holders: []retain.Holder{{Type: pool}}, ByFramework: true}
	}
	on.Custody = u.lent[key]
}
