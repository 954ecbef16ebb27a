package analyze

import (
	"context"
	"math"

	"github.com/heapsnap/heapsnap/internal/bulk"
	"github.com/heapsnap/heapsnap/internal/dominator"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A dominance is a heap's dominator tree, with what each object retains.
type dominance struct {
	*Heap
	dominator.Tree
	roots []object
	live  Totals

	// By vertex, where a pass over the tree runs through memory in order.
	bytes   []uint64
	count   []uint32
	typeIDs []snapshot.TypeID // hiddenType for a hidden object
}

const hiddenType snapshot.TypeID = math.MaxUint32

func (h *Heap) dominance(ctx context.Context) (*dominance, error) {
	d := &dominance{Heap: h, roots: h.allRoots()}
	var err error
	if d.Tree, err = dominator.Compute(ctx, dominator.Graph{Nodes: h.len(), Roots: d.roots, AppendTargets: h.appendHeld}); err != nil {
		return nil, err
	}
	vertices := len(d.Node)
	d.bytes, d.count, d.typeIDs = bulk.Make[uint64](vertices), bulk.Make[uint32](vertices), bulk.Make[snapshot.TypeID](vertices)
	for o, v := range d.Vertex {
		if d.typeIDs[v] = hiddenType; v != 0 && !h.is(object(o), snapshot.Hidden) {
			d.typeIDs[v], d.bytes[v] = h.types[o], h.size(object(o))
		}
	}
	for v := vertices - 1; v > 0; v-- {
		if d.typeIDs[v] != hiddenType {
			d.count[v]++
		}
		d.bytes[d.Above[v]] += d.bytes[v]
		d.count[d.Above[v]] += d.count[v]
	}
	d.live = Totals{Objects: uint64(d.count[0]), Bytes: d.bytes[0]}
	return d, nil
}

// retained needs a live object.
func (d *dominance) retained(o object) Totals {
	return Totals{Objects: uint64(d.count[d.Vertex[o]]), Bytes: d.bytes[d.Vertex[o]]}
}

// allRoots returns the objects that live whether or not another refers to them.
func (h *Heap) allRoots() (roots []object) {
	add := func(o object) {
		if o != noObject {
			roots = append(roots, o)
		}
	}
	for _, root := range h.contents.roots {
		add(h.rootTarget(root))
	}
	for _, pin := range h.contents.pins {
		if pin.Kind.IsRoot() {
			add(h.pinTarget(pin))
		}
	}
	for o := range object(h.len()) {
		if h.is(o, snapshot.Permanent) {
			add(o)
		}
	}
	return roots
}

// appendHeld appends the objects that an object keeps alive.
func (g *graph) appendHeld(dst []object, o object) []object {
	for e, end := g.edgesOf(o); e < end; e++ {
		if target := g.target(e); target != noObject && g.kind(e) != snapshot.Weak {
			dst = append(dst, target)
		}
	}
	return dst
}

// addToTypes gives each type its garbage and its retained bytes.
//
// It lays the live objects out in a row, each followed by those that it retains.
// An object counts for its type unless it lies in the stretch of an earlier one.
func (d *dominance) addToTypes(groups *typeGroups) {
	row, next := bulk.Make[uint32](int(d.live.Objects)), bulk.Make[uint32](len(d.Node))
	for v := 1; v < len(d.Node); v++ {
		cursor := &next[d.Above[v]]
		next[v], *cursor = *cursor, *cursor+d.count[v]
		if d.typeIDs[v] != hiddenType {
			row[next[v]] = uint32(v)
			next[v]++
		}
	}

	type sums struct {
		garbage, retained uint64
		stretchEnd        int
	}
	byType := make([]sums, len(groups.totals))
	for i := range byType {
		groups.totals[i].GarbageBytes, groups.totals[i].RetainedBytes = &byType[i].garbage, &byType[i].retained
	}
	for o, v := range d.Vertex {
		if v == 0 && !d.is(object(o), snapshot.Hidden) {
			byType[groups.place(d.types[o])].garbage += d.size(object(o))
		}
	}
	for place, v := range row {
		if s := &byType[groups.place(d.typeIDs[v])]; place >= s.stretchEnd {
			s.retained += d.bytes[v]
			s.stretchEnd = place + int(d.count[v])
		}
	}
}

// retainedTogether returns what would be collected without all of some live objects.
func (d *dominance) retainedTogether(objects []object) *Totals {
	totals, met := new(Totals), newBitset(d.len())
	leadFurther := false
	for _, o := range objects {
		met.add(o)
		totals.Objects, totals.Bytes = totals.Objects+1, totals.Bytes+d.size(o)
		leadFurther = leadFurther || d.firstEdge[o] < d.endEdge[o]
	}
	if !leadFurther { // most pinned objects are buffers
		return totals
	}
	*totals = d.live
	for stack := append([]object(nil), d.roots...); len(stack) > 0; {
		o := stack[len(stack)-1]
		if stack = stack[:len(stack)-1]; met.has(o) {
			continue
		}
		met.add(o)
		if !d.is(o, snapshot.Hidden) {
			totals.Objects, totals.Bytes = totals.Objects-1, totals.Bytes-d.size(o)
		}
		stack = d.appendHeld(stack, o)
	}
	return totals
}
