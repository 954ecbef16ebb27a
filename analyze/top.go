package analyze

import (
	"context"
	"slices"
	"sync"

	"github.com/heapsnap/heapsnap/analyze/internal/graph"
	"github.com/heapsnap/heapsnap/analyze/internal/names"
	"github.com/heapsnap/heapsnap/analyze/internal/retain"
	"github.com/heapsnap/heapsnap/internal/spelling"
	"github.com/heapsnap/heapsnap/snapshot"
)

// Top says where a heap's bytes are, pinned or not.
//
// What an object retains is itself and all that would be collected without it.
// Hidden objects count for nothing, and weak references keep nothing.
type Top struct {
	Subject
	Heap *Totals `json:"heap"`
	// Types is every type that has objects, most bytes first.
	Types []TypeTotal `json:"types"`

	// The rest is nil for a partial snapshot.
	Live *Totals `json:"live"`
	// Dominators is the objects that retain most, largest first. Of a chain of
	// objects of one type, only the first is listed.
	Dominators []Retainer `json:"dominators"`
	// DominatorsLeftOut is how many more objects a longer list would have.
	DominatorsLeftOut *uint64 `json:"dominators_left_out"`
	// Pinned is the application's live pinned objects, those that retain most first.
	Pinned []Retainer `json:"pinned"`
	// PinnedRetain is what they retain together. It is more than the sum where
	// they share objects, and less where one retains another.
	PinnedRetain *Totals `json:"pinned_retain"`
}

// A TypeTotal sums up the objects of the types with one name.
type TypeTotal struct {
	Type string `json:"type"`
	Totals
	// GarbageBytes is the part of Bytes that is unreachable.
	GarbageBytes *uint64 `json:"garbage_bytes"`
	// RetainedBytes is what the objects retain, each by itself, with no byte counted twice.
	RetainedBytes *uint64 `json:"retained_bytes"`
}

// A Retainer is an object with what it retains.
type Retainer struct {
	Address         snapshot.Address `json:"address"`
	Type            string           `json:"type"`
	Size            uint64           `json:"size"`
	RetainedBytes   uint64           `json:"retained_bytes"`
	RetainedObjects uint64           `json:"retained_objects"`
	Owner           Owner            `json:"owner"`
	// Distance is the number of references on the path from the owner, and Via
	// the last few of them, as in a [Step].
	Distance int      `json:"distance"`
	Via      []string `json:"via"`
	// Route is Via as one expression, such as "entries[3].value", with fields as the
	// programmer wrote them. It is empty unless each of those references has a name.
	Route string `json:"-"`
	// Within is the nearest object of the same list that retains this one, if any.
	Within *snapshot.Address `json:"within"`
}

// Top sums up all objects by type, and lists at most the given number of
// dominators. It fails only if ctx ends.
//
// The first call finds the dominators, which takes several times as long as any
// other question, and the Heap then keeps about 30 bytes more for each object.
// Every call makes a few passes over the objects.
func (h *Heap) Top(ctx context.Context, dominators int) (Top, error) {
	top := Top{Subject: h.Subject(), Heap: totalsOf(h.snapshot)}
	if !h.snapshot.Exists() {
		return top, nil
	}
	if !h.snapshot.Whole() {
		top.Types = groupTypes(h.snapshot.Graph, h.names).sorted()
		return top, nil
	}
	// The dominators keep one core busy, so this work goes beside them.
	var groups *typeGroups
	var beside sync.WaitGroup
	beside.Go(func() {
		groups = groupTypes(h.snapshot.Graph, h.names)
		h.forest()
	})
	d, err := h.dominance(ctx)
	beside.Wait()
	if err != nil {
		return Top{}, err
	}
	for i, share := range d.ByType(len(groups.totals), groups.place) {
		groups.totals[i].GarbageBytes, groups.totals[i].RetainedBytes = &share.Garbage, &share.Retained
	}
	top.Types, top.Live = groups.sorted(), new(Totals(d.Live()))

	largest, leftOut := d.Largest(dominators)
	top.Dominators, top.DominatorsLeftOut = h.retainers(d, largest), new(uint64(leftOut))
	pinned := h.placement().Objects()
	slices.SortFunc(pinned, d.CompareRetained)
	top.Pinned, top.PinnedRetain = h.retainers(d, pinned), new(Totals(d.RetainedTogether(pinned)))
	return top, nil
}

func (h *Heap) retainers(d *retain.Dominance, objects []graph.Object) []Retainer {
	g, retainers := h.snapshot.Graph, make([]Retainer, len(objects))
	ends, within := h.forest().PathEnds(objects), d.NearestAmong(objects)
	for i, o := range objects {
		r, retained := &retainers[i], d.Retained(o)
		*r = Retainer{
			Address: g.Address(o), Type: h.names.Type(g.Type(o)), Size: g.Size(o), RetainedBytes: retained.Bytes, RetainedObjects: retained.Objects,
			Owner: newOwner(h.names.Owner(ends[o].Owner)), Distance: ends[o].Distance,
		}
		r.Via, r.Route = routeOf(ends[o].Last, g, h.names)
		if within[i] != graph.None {
			r.Within = new(g.Address(within[i]))
		}
	}
	return retainers
}

func routeOf(edges []graph.Edge, g *graph.Graph, table *names.Table) (via []string, route string) {
	via = []string{}
	for i, e := range edges {
		name := table.Label(g.Label(e))
		_, isField := g.Label(e).Field()
		if g.Kind(e) == snapshot.ClassEdge {
			name, isField = "class", true
		}
		if isField && i > 0 {
			route += "."
		}
		via, route = append(via, name), route+spelling.Field(name)
	}
	if slices.Contains(via, "") {
		return via, ""
	}
	return via, route
}
