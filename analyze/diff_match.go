package analyze

import (
	"iter"
	"slices"
	"strings"

	"github.com/heapsnap/heapsnap/analyze/internal/graph"
	"github.com/heapsnap/heapsnap/analyze/internal/moves"
	"github.com/heapsnap/heapsnap/analyze/internal/names"
	"github.com/heapsnap/heapsnap/analyze/internal/pins"
	"github.com/heapsnap/heapsnap/analyze/internal/recent"
	"github.com/heapsnap/heapsnap/analyze/internal/retain"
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
	// kept has the same object on the other side, by the index of each object of the table.
	kept []*pins.Object
}

func newSide(h *Heap, list pins.List) *side {
	objects := slices.AppendSeq(make([]pins.List, 0, list.Count()), list.ByObject())
	return &side{Heap: h, list: list, objects: objects, kept: make([]*pins.Object, len(h.table().Objects))}
}

func pair(a, b *side, x, y pins.List) {
	a.kept[x[0].On.Index], b.kept[y[0].On.Index] = y[0].On, x[0].On
}

// unmatched returns the addresses of the pinned objects that the other side lacks.
func (s *side) unmatched() (addresses []snapshot.Address) {
	for _, list := range s.objects {
		if s.kept[list[0].On.Index] == nil {
			addresses = append(addresses, list[0].On.Address())
		}
	}
	return addresses
}

// A follower follows objects from an earlier snapshot to a later one.
type follower struct {
	earlier, later *Heap
	relocation     moves.Relocation
}

// successor returns what an object has become, or graph.None.
func (f follower) successor(o graph.Object) graph.Object {
	from, to := f.earlier.snapshot.Graph, f.later.snapshot.Graph
	start := from.Start(o)
	address, alive := f.relocation.Follow(start)
	if !alive {
		return graph.None
	}
	next := to.At(address)
	if next == graph.None || to.Type(next) != from.Type(o) {
		return graph.None
	}
	// Where deaths are not recorded, a reused address mostly shows in the size.
	if address == start && !f.later.has(snapshot.HasReclaimEvents) && to.Size(next) != from.Size(o) {
		return graph.None
	}
	return next
}

// matchWithin pairs the pinned objects of two snapshots of one recording.
func matchWithin(earlier, later *side, follow follower, by Matching) {
	// The objects mostly keep their order, so the next is tried before a search.
	targets, i := later.list.Objects(), -1
	for _, x := range earlier.objects {
		successor, found := follow.successor(x[0].On.ID), true
		i++
		if i >= len(targets) || targets[i] != successor {
			i, found = slices.BinarySearch(targets, successor)
		}
		if !found || later.kept[later.objects[i][0].On.Index] != nil {
			continue
		}
		y := later.objects[i]
		// A nursery fills the same addresses with like objects again and again. With
		// no word of deaths, only a pin that lasted shows that this one is the same.
		doubtful := by == ByAddress || x[0].On.InNursery() && !later.has(snapshot.HasReclaimEvents) && x[0].On.Address() == y[0].On.Address()
		if !doubtful || sharePin(earlier.table().PinsOn(x[0].On.Index), later.table().PinsOn(y[0].On.Index)) {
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
		waiting := make(map[attributes]*queue)
		for x, alike := range a.unpaired(use, waiting) {
			*alike = append(*alike, x)
		}
		for y, alike := range b.unpaired(use, waiting) {
			if len(*alike) > 0 {
				pair(a, b, a.objects[(*alike)[0]], b.objects[y])
				*alike = (*alike)[1:]
			}
		}
	}
}

// A queue is like objects that wait for a partner, by their places in a side's objects.
type queue []int

// unpaired yields the place of each object that has no partner yet, and the queue for
// its attributes.
func (s *side) unpaired(use comparison, queues map[attributes]*queue) iter.Seq2[int, *queue] {
	// Attributes are dear to spell out. These few ids settle those of nearly every object.
	type ids struct {
		custody *retain.Custody
		call    *pins.Call
		size    uint64
		typ     snapshot.TypeID
	}
	lookUp := func(list pins.List) *queue {
		key := s.attributes(list, use)
		if queues[key] == nil {
			queues[key] = new(queue)
		}
		return queues[key]
	}
	var known recent.Table[ids, *queue]
	queueOf := func(list pins.List) *queue {
		on := list[0].On
		if len(list) > 1 || on.Literal() {
			return lookUp(list)
		}
		alike, isNew := known.At(ids{on.Custody, list[0].Call, on.Size(), on.TypeID()})
		if isNew {
			*alike = lookUp(list)
		}
		return *alike
	}
	return func(yield func(int, *queue) bool) {
		for i, list := range s.objects {
			if s.kept[list[0].On.Index] == nil && !yield(i, queueOf(list)) {
				return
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
	like := attributes{typ: typeName(on.TypeID()), methods: strings.Join(on.LiteralOf(), "\n"), literal: on.Literal()}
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
