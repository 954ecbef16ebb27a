package analyze

import (
	"cmp"
	"slices"

	"github.com/heapsnap/heapsnap/internal/dominator"
	"github.com/heapsnap/heapsnap/snapshot"
)

// larger puts an object before those that it retains.
func (d *dominance) larger(a, b object) int {
	x, y := d.retained(a), d.retained(b)
	return cmp.Or(cmp.Compare(y.Bytes, x.Bytes), cmp.Compare(y.Objects, x.Objects), cmp.Compare(a, b))
}

// largest returns the n objects that retain most, without the later links of chains.
func (d *dominance) largest(n int) []object {
	n = min(n, d.len())
	if n <= 0 {
		return nil
	}
	var best []object
	cut := func() {
		slices.SortFunc(best, d.larger)
		best = best[:min(n, len(best))]
	}
	var bar uint64 // what a candidate has to retain
	for v := 1; v < len(d.Node); v++ {
		if d.bytes[v] < bar || d.typeIDs[v] == hiddenType || d.continuesChain(v) {
			continue
		}
		if best = append(best, d.Node[v]); len(best) > 2*n {
			cut()
			bar = d.retained(best[n-1]).Bytes
		}
	}
	cut()
	return best
}

// continuesChain reports whether an object holds most of what the one above it
// does, and is of the same type. A linked list would fill any table with those.
func (d *dominance) continuesChain(vertex int) bool {
	above := d.Above[vertex]
	return above != 0 && d.typeIDs[above] == d.typeIDs[vertex] && d.bytes[vertex] > d.bytes[above]/2
}

// A pathEnd is the end of a path from an owner.
type pathEnd struct {
	start object
	steps int
	last  [3]edge
}

func (t pathEnd) then(e edge) pathEnd {
	copy(t.last[:], t.last[1:])
	t.last[len(t.last)-1], t.steps = e, t.steps+1
	return t
}

func (d *dominance) describe(objects []object) []Retainer {
	retainers, places, listed := make([]Retainer, len(objects)), make(map[object]int), newBitset(d.len())
	for i, o := range objects {
		places[o] = i
		listed.add(o)
		retainers[i] = Retainer{
			Address: d.addressOf(o), Type: d.typeOf(o), Size: d.size(o), RetainedBytes: d.retained(o).Bytes, RetainedObjects: d.retained(o).Objects,
		}
	}
	arrive := func(t pathEnd, o object) pathEnd {
		if listed.has(o) {
			r := &retainers[places[o]]
			r.Owner, r.Distance, r.Via = d.names.owner(d.tree().ownerAt(t.start, o)), t.steps, d.via(t)
		}
		return t
	}
	walkTo(d.tree(), objects,
		func(start object) pathEnd { return arrive(pathEnd{start: start}, start) },
		func(above pathEnd, e edge, o object) pathEnd { return arrive(above.then(e), o) })

	for i, above := range d.nearestListed(objects, listed) {
		if above != dominator.Roots {
			retainers[i].Within = &retainers[places[above]].Address
		}
	}
	return retainers
}

func (d *dominance) via(t pathEnd) []string {
	via := []string{}
	for _, e := range t.last[max(0, len(t.last)-t.steps):] {
		if d.kind(e) == snapshot.ClassEdge {
			via = append(via, "class")
		} else {
			via = append(via, d.names.label(d.label(e)))
		}
	}
	return via
}

// nearestListed returns, for each object, its nearest dominator among them. It
// remembers the answer at every so many steps, so that many objects below one
// long chain do not each climb all of it.
func (d *dominance) nearestListed(objects []object, listed bitset) []object {
	const stride = 64
	nearest, known, isKnown := make([]object, len(objects)), make(map[object]object), newBitset(d.len())
	var passed []object
	for i, o := range objects {
		above := d.Parent(o)
		passed = passed[:0]
		for steps := 1; above != dominator.Roots && !listed.has(above); steps++ {
			if isKnown.has(above) {
				above = known[above]
				break
			}
			if steps%stride == 0 {
				passed = append(passed, above)
			}
			above = d.Parent(above)
		}
		for _, p := range passed {
			known[p] = above
			isKnown.add(p)
		}
		nearest[i] = above
	}
	return nearest
}
