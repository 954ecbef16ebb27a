package analyze

import (
	"slices"
	"strings"

	"github.com/heapsnap/heapsnap/analyze/internal/graph"
	"github.com/heapsnap/heapsnap/analyze/internal/moves"
	"github.com/heapsnap/heapsnap/analyze/internal/names"
	"github.com/heapsnap/heapsnap/analyze/internal/pins"
	"github.com/heapsnap/heapsnap/analyze/internal/selector"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A Matching says how a diff told that two objects are the same.
type Matching string

// The ways to match.
const (
	// ByMoves follows each object of one recording through the collector's moves.
	ByMoves Matching = "moves"
	// ByAddress serves one recording without moves: a pinned object cannot move,
	// so it is the same while its address and its pin are.
	ByAddress Matching = "address"
	// ByAttributes serves separate files, where addresses mean nothing: it goes
	// by type, literal, site, holders and owner.
	ByAttributes Matching = "attributes"
)

// A side is one heap of a diff, with the pinned objects that were selected.
type side struct {
	*Heap
	list    pins.List
	objects []pins.List
	kept    map[*pins.Object]*pins.Object // to the same object on the other side
}

func newSide(h *Heap, list pins.List) *side {
	return &side{h, list, slices.Collect(list.ByObject()), make(map[*pins.Object]*pins.Object)}
}

func pair(a, b *side, x, y pins.List) { a.kept[x[0].On], b.kept[y[0].On] = y[0].On, x[0].On }

// A follower follows objects from an earlier snapshot to a later one.
type follower struct {
	earlier, later *Heap
	relocation     moves.Relocation
}

// successor returns what an object has become, or graph.None.
func (f follower) successor(o graph.Object) graph.Object {
	from, to := f.earlier.snapshot.Graph, f.later.snapshot.Graph
	address, alive := f.relocation.Follow(from.Start(o))
	if !alive {
		return graph.None
	}
	next := to.At(address)
	if next == graph.None || to.Type(next) != from.Type(o) {
		return graph.None
	}
	// Where deaths are not recorded, a reused address mostly shows in the size.
	if address == from.Start(o) && !f.later.has(snapshot.HasReclaimEvents) && to.Size(next) != from.Size(o) {
		return graph.None
	}
	return next
}

// matchWithin pairs the pinned objects of two snapshots of one recording.
func matchWithin(earlier, later *side, follow follower, by Matching) {
	byLater := make(map[graph.Object]pins.List, len(later.objects))
	for _, list := range later.objects {
		byLater[list[0].On.ID] = list
	}
	for _, x := range earlier.objects {
		y, ok := byLater[follow.successor(x[0].On.ID)]
		if !ok || later.kept[y[0].On] != nil {
			continue
		}
		// A nursery fills the same addresses with like objects again and again. With
		// no word of deaths, only a pin that lasted shows that this one is the same.
		stayed := x[0].On.Address() == y[0].On.Address()
		doubtful := by == ByAddress || stayed && !later.has(snapshot.HasReclaimEvents) && x[0].On.InNursery()
		if !doubtful || sharePin(x[0].On.Pins, y[0].On.Pins) {
			pair(earlier, later, x, y)
		}
	}
}

func sharePin(a, b pins.List) bool {
	type identity struct {
		kind   snapshot.PinKind
		handle uint64
		id     snapshot.PinID
	}
	inA := make(map[identity]bool, len(a))
	for _, p := range a {
		inA[identity{p.Kind, p.Handle, p.ID}] = true
	}
	return b.Any(func(p *pins.Pin) bool { return inA[identity{p.Kind, p.Handle, p.ID}] })
}

// attributes are what separate files can tell of a pinned object.
type attributes struct {
	typ, sites, methods, value, holders string
	owner                               names.Owner
	literal                             bool
	size                                uint64
}

// matchByAttributes pairs the pinned objects of separate files. It leaves out of the
// comparison what one of them did not record. It pairs equal sizes first, and equal
// names before those that one file qualifies and the other does not.
func matchByAttributes(a, b *side) {
	hasSites := func(s *side) bool {
		return s.list.Any(func(p *pins.Pin) bool { return p.Lasting() && p.HasSite() })
	}
	useSites, useValues := hasSites(a) && hasSites(b), len(a.snapshot.Previews) > 0 && len(b.snapshot.Previews) > 0
	for _, round := range []struct{ size, qualifiers bool }{{true, true}, {false, true}, {true, false}, {false, false}} {
		use := comparison{useSites, useValues, a.names.Marked() && b.names.Marked(), round.size, round.qualifiers}
		like := func(s *side, list pins.List) attributes { return s.attributes(list, use) }
		waiting := make(map[attributes][]pins.List)
		for _, x := range a.objects {
			if a.kept[x[0].On] == nil {
				key := like(a, x)
				waiting[key] = append(waiting[key], x)
			}
		}
		for _, y := range b.objects {
			if key := like(b, y); b.kept[y[0].On] == nil && len(waiting[key]) > 0 {
				pair(a, b, waiting[key][0], y)
				waiting[key] = waiting[key][1:]
			}
		}
	}
}

// A comparison says which attributes count.
type comparison struct{ sites, values, holders, size, qualifiers bool }

func (s *side) attributes(list pins.List, use comparison) attributes {
	on := list[0].On
	typeName := func(id snapshot.TypeID) string {
		if use.qualifiers {
			return s.names.Type(id)
		}
		return selector.BareType(s.names.Type(id))
	}
	like := attributes{typ: typeName(on.TypeID()), methods: strings.Join(on.LiteralOf, "\n"), literal: on.Literal()}
	// A thread's number differs from run to run, and so does the way to a service's
	// objects from the framework's statics.
	if steady := on.Owner; on.OwnerTells {
		steady.Thread = 0
		like.owner = s.names.Owner(steady)
	}
	if !use.qualifiers && on.Owner.Is(snapshot.OwnerStatic) {
		like.owner.Name = selector.BareStatic(like.owner.Name)
	}
	if use.holders {
		for _, holder := range on.Holders[:min(len(on.Holders), 2)] {
			like.holders += typeName(holder.Type) + "\n"
		}
	}
	if use.sites {
		like.sites = strings.Join(list.Distinct(selector.Site), "\n")
	}
	if use.values && like.literal {
		like.value, _ = on.Preview()
	}
	if use.size {
		like.size = on.Size()
	}
	return like
}
