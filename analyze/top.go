package analyze

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/heapsnap/heapsnap/analyze/internal/graph"
	"github.com/heapsnap/heapsnap/analyze/internal/names"
	"github.com/heapsnap/heapsnap/analyze/internal/retain"
	"github.com/heapsnap/heapsnap/internal/lists"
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
	// Selected is the live objects that the options chose, and nil without a Where or a Drop.
	// The lists below are then of those objects alone.
	Selected *Totals `json:"selected"`
	// Types is every type that has objects, most bytes first.
	Types []TypeTotal `json:"types"`

	// The rest is nil for a partial snapshot.
	Live *Totals `json:"live"`
	// Owners divides the live objects by the set of owners that hold them, most bytes first.
	Owners []OwnerShare `json:"owners"`
	// OwnersLeftOut is how many smaller shares there are beyond TopOptions.Rows.
	OwnersLeftOut *uint64 `json:"owners_left_out"`
	// Holders divides them by their holders instead, if that was asked for.
	Holders []Holding `json:"holders"`
	// Drop is nil unless it was asked for.
	Drop *Drop `json:"drop"`
	// SelectedRetain is what would be collected without the selected objects.
	SelectedRetain *Totals `json:"selected_retain"`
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
	// Table marks an object that retains owners, as a dictionary of globals does. What
	// they share counts for it, and Top.Owners says better whose that is.
	Table bool `json:"-"`
	// Within is the nearest object of the same list that retains this one, if any.
	Within *snapshot.Address `json:"within"`
}

// TopOptions say which objects to sum up, and how.
type TopOptions struct {
	// Where chooses among the live objects, pinned or not.
	Where Selector
	// Drop, if it has any, chooses the objects that would be freed without what these
	// selectors match. See [Drop].
	Drop []Selector
	// By is KeyType, KeyOwner or KeyHolder. Each gives its list and the types, but no
	// dominators, except that KeyType needs them for what types retain. The default
	// gives all but the holders.
	By Key
	// Rows is the most dominators, and the most shares of owners, to list.
	Rows int
}

// dominateAloneFrom is the number of objects from which memory matters more than time.
// Nothing is then made beside the dominators, which lowers the peak by a tenth.
const dominateAloneFrom = 20_000_000

// Top is TopOf for the whole heap, with at most the given number of dominators.
func (h *Heap) Top(ctx context.Context, dominators int) (Top, error) {
	return h.TopOf(ctx, TopOptions{Rows: dominators})
}

// TopOf sums up objects by type and by owner, and lists the dominators. It fails if
// ctx ends, or if it cannot group by options.By.
//
// The first call finds the dominators, which takes several times as long as any
// other question, and the Heap then keeps about 24 bytes more for each object.
// Every call makes a few passes over the objects.
func (h *Heap) TopOf(ctx context.Context, options TopOptions) (Top, error) {
	if !slices.Contains([]Key{"", KeyType, KeyOwner, KeyHolder}, options.By) {
		return Top{}, fmt.Errorf("cannot sum up a heap by %q; use type, owner or holder", options.By)
	}
	top := Top{Subject: h.Subject(), Heap: totalsOf(h.snapshot)}
	g, selects := h.snapshot.Graph, len(options.Drop) > 0 || !options.Where.parsed.ChoosesAll()
	switch {
	case !h.snapshot.Exists(), !h.snapshot.Whole() && selects:
		return top, nil
	case !h.snapshot.Whole():
		top.Types = groupTypes(g, h.names, nil).sorted()
		return top, nil
	}
	if options.By == KeyHolder && !h.names.Marked() {
		top.warn("the input does not tell the application's types from containers, so only owners are named")
	}
	var selected []graph.Object
	var among graph.Set
	if selects {
		selected = h.selectForTop(options, &top)
		among, top.Selected = g.NewSet(selected...), new(h.totalOf(slices.Values(selected)))
	}

	needsDominators := len(options.Drop) == 0 && (options.By == "" || options.By == KeyType)
	if needsDominators && g.Len() >= dominateAloneFrom {
		if _, err := h.dominance(ctx); err != nil {
			return Top{}, err
		}
	}

	// The dominators keep one core busy, so this work goes beside them.
	var groups *typeGroups
	var beside sync.WaitGroup
	beside.Go(func() {
		groups = groupTypes(g, h.names, among)
		if options.By == KeyHolder {
			top.Holders = h.holdings(among)
		}
		if options.By == "" || options.By == KeyOwner {
			shares := h.ownerShares(h.liveObjects(among), h.sharing())
			top.Owners = shares[:min(len(shares), max(options.Rows, 0))]
			top.OwnersLeftOut = new(uint64(len(shares) - len(top.Owners)))
		}
	})
	if !needsDominators {
		top.Live = new(h.totalOf(h.liveObjects(nil)))
		beside.Wait()
		top.Types = groups.sorted()
		return top, ctx.Err()
	}
	d, err := h.dominance(ctx)
	beside.Wait()
	if err != nil {
		return Top{}, err
	}
	beside.Go(func() {
		for i, share := range d.ByType(among, len(groups.totals), groups.place) {
			groups.totals[i].GarbageBytes, groups.totals[i].RetainedBytes = new(groups.totals[i].Bytes-share.Live), &share.Retained
		}
		top.Types, top.Live = groups.sorted(), new(Totals(d.Live()))
	})
	if selects {
		top.SelectedRetain = new(Totals(d.RetainedTogether(selected)))
	}
	h.listRetainers(&top, d, among, options.Rows)
	beside.Wait()
	return top, nil
}

// selectForTop returns the live objects that the options choose, in address order.
func (h *Heap) selectForTop(options TopOptions, top *Top) []graph.Object {
	selected := h.table().LiveObjects(options.Where.parsed)
	if len(options.Drop) == 0 {
		return selected
	}
	var loss *retain.Loss
	top.Drop, loss = h.drop(options.Drop, &top.Status)
	return slices.DeleteFunc(selected, func(o graph.Object) bool { return !loss.Frees(o) })
}

func (h *Heap) listRetainers(top *Top, d *retain.Dominance, among graph.Set, dominators int) {
	largest, leftOut := d.Largest(among, dominators)
	top.Dominators, top.DominatorsLeftOut = h.retainers(largest), new(uint64(leftOut))
	for i, isTable := range d.Tables(largest, h.claims()) {
		top.Dominators[i].Table = isTable
	}
	pinned := slices.DeleteFunc(h.placement().Objects(), func(o graph.Object) bool { return !among.Allows(o) })
	top.Pinned, top.PinnedRetain = h.retainers(d.Ranked(pinned)), new(Totals(d.RetainedTogether(pinned)))
}

func (h *Heap) retainers(list []retain.Retainer) []Retainer {
	g, retainers := h.snapshot.Graph, make([]Retainer, len(list))
	ends := h.forest().PathEnds(lists.Map(list, func(r retain.Retainer) graph.Object { return r.Object }))
	within := retain.NearestAmong(list)
	for i, retained := range list {
		r, o := &retainers[i], retained.Object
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
