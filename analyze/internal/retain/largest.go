package retain

import (
	"cmp"
	"slices"

	"github.com/heapsnap/heapsnap/analyze/internal/graph"
)

// A Retainer is an object with what it retains.
type Retainer struct {
	Object graph.Object
	Amount
	place, end uint32 // its stretch of the row
}

func (d *Dominance) retainerAt(place uint32) Retainer {
	end := d.row.Ends[place]
	return Retainer{d.objectAt(place), d.amountIn(place, end), place, end}
}

// retainsMore puts the most first. So an object comes before those that it retains.
func retainsMore(a, b Retainer) int {
	return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(b.Objects, a.Objects), cmp.Compare(a.Object, b.Object))
}

// Ranked returns what each of some objects retains, the most first. It takes a pass
// over the row, which spares a table of every object's place.
func (d *Dominance) Ranked(objects []graph.Object) []Retainer {
	list, missing := make([]Retainer, 0, len(objects)), d.graph.NewSet(objects...)
	for place := uint32(0); place < d.places() && len(list) < len(objects); place++ {
		if o := d.objectAt(place); missing.Has(o) {
			missing.Remove(o)
			list = append(list, d.retainerAt(place))
		}
	}
	for _, o := range objects {
		if missing.Has(o) { // nothing reaches it, so it retains nothing
			list = append(list, Retainer{Object: o, place: d.places(), end: d.places()})
		}
	}
	slices.SortFunc(list, retainsMore)
	return list
}

// Largest returns the n objects that retain most, without the later links of
// chains, and how many more it could have listed. It chooses among some, unless that
// set is nil.
func (d *Dominance) Largest(among graph.Set, n int) (best []Retainer, leftOut int) {
	n = max(min(n, d.graph.Len()), 0)
	keepBest := func() {
		slices.SortFunc(best, retainsMore)
		best = best[:min(n, len(best))]
	}
	var candidates int
	bar := Retainer{Object: graph.None} // what a candidate has to beat
	inChain := d.graph.NewSet()         // of places, not of objects
	for place := range d.places() {
		if d.typeIDs[place] == hiddenType || !among.Allows(d.objectAt(place)) {
			continue
		}
		if next, ok := d.nextInChain(place); ok {
			inChain.Add(graph.Object(next))
		}
		if inChain.Has(graph.Object(place)) {
			continue
		}
		candidates++
		if n == 0 || d.retainedAt(place) < bar.Bytes {
			continue
		}
		if r := d.retainerAt(place); retainsMore(r, bar) < 0 {
			best = append(best, r)
		}
		if len(best)/2 > n {
			keepBest()
			bar = best[n-1]
		}
	}
	keepBest()
	return best, candidates - len(best)
}

// nextInChain finds the object just below another that holds most of what that one
// does, and is of the same type. A linked list would fill any table with those.
func (d *Dominance) nextInChain(place uint32) (next uint32, ok bool) {
	for child := place + 1; child < d.row.Ends[place]; child = d.row.Ends[child] {
		if d.retainedAt(child) > d.retainedAt(place)/2 {
			return child, d.typeIDs[child] == d.typeIDs[place]
		}
	}
	return 0, false
}

// NearestAmong returns, for each of some retainers, the nearest of the others that
// retains it, or graph.None.
func NearestAmong(list []Retainer) []graph.Object {
	inRow := make([]int, len(list))
	for i := range inRow {
		inRow[i] = i
	}
	slices.SortFunc(inRow, func(a, b int) int { return cmp.Compare(list[a].place, list[b].place) })
	nearest := slices.Repeat([]graph.Object{graph.None}, len(list))
	var open []Retainer // those whose stretches have not ended
	for _, i := range inRow {
		for len(open) > 0 && open[len(open)-1].end <= list[i].place {
			open = open[:len(open)-1]
		}
		if len(open) > 0 {
			nearest[i] = open[len(open)-1].Object
		}
		open = append(open, list[i])
	}
	return nearest
}

// Tables reports which of some retainers retain an owner, as a dictionary of globals
// does its bindings. What several of those owners share lies below such a table.
func (d *Dominance) Tables(list []Retainer, claims *Claims) []bool {
	isTable := make([]bool, len(list))
	if len(claims.forest.heap.Named) == 0 {
		return isTable
	}
	var owners []uint32
	for place := range d.places() {
		if claims.named.Has(d.objectAt(place)) {
			owners = append(owners, place)
		}
	}
	for i, r := range list {
		next, _ := slices.BinarySearch(owners, r.place+1)
		isTable[i] = next < len(owners) && owners[next] < r.end
	}
	return isTable
}
