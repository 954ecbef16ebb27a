package analyze

import (
	"context"

	"github.com/heapsnap/heapsnap/internal/dominator"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A dominance is a heap's dominator tree, with what each object retains.
type dominance struct {
	*Heap
	dominator.Tree
	roots []object
	bytes []uint64
	count []uint32
	live  Totals
}

func (h *Heap) dominance(ctx context.Context) (*dominance, error) {
	d := &dominance{Heap: h, roots: h.allRoots()}
	var err error
	if d.Tree, err = dominator.Compute(ctx, dominator.Graph{Nodes: h.len(), Roots: d.roots, AppendTargets: h.appendHeld}); err != nil {
		return nil, err
	}
	d.bytes, d.count = make([]uint64, h.len()), make([]uint32, h.len())
	for i := len(d.Order) - 1; i >= 0; i-- {
		o := d.Order[i]
		if !h.is(o, snapshot.Hidden) {
			d.bytes[o] += h.size(o)
			d.count[o]++
		}
		if parent := d.Parent[o]; parent != dominator.Roots {
			d.bytes[parent] += d.bytes[o]
			d.count[parent] += d.count[o]
		} else {
			d.live.Bytes += d.bytes[o]
			d.live.Objects += uint64(d.count[o])
		}
	}
	return d, nil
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
	row, next := make([]object, d.live.Objects), make([]uint32, d.len())
	var nextAtTop uint32
	for _, o := range d.Order {
		cursor := &nextAtTop
		if parent := d.Parent[o]; parent != dominator.Roots {
			cursor = &next[parent]
		}
		next[o], *cursor = *cursor, *cursor+d.count[o]
		if !d.is(o, snapshot.Hidden) {
			row[next[o]] = o
			next[o]++
		}
	}

	type sums struct {
		garbage, retained uint64
		stretchEnd        int
	}
	byType := make([]sums, len(groups.totals))
	for i := range byType {
		byType[i].garbage = groups.totals[i].Bytes
		groups.totals[i].GarbageBytes, groups.totals[i].RetainedBytes = &byType[i].garbage, &byType[i].retained
	}
	for place, o := range row {
		s := &byType[groups.place(d.types[o])]
		s.garbage -= d.size(o)
		if place >= s.stretchEnd {
			s.retained += d.bytes[o]
			s.stretchEnd = place + int(d.count[o])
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
