package analyze

import (
	"slices"
	"strings"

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
	// by type, literal, site and owner.
	ByAttributes Matching = "attributes"
)

// A side is one heap of a diff, with the pinned objects that were selected.
type side struct {
	*Heap
	pins    []*pin
	objects [][]*pin
	kept    map[*pinned]*pinned // to the same object on the other side
}

func newSide(h *Heap, pins []*pin) *side {
	return &side{h, pins, slices.Collect(byObject(pins)), make(map[*pinned]*pinned)}
}

func pair(a, b *side, x, y []*pin) { a.kept[x[0].on], b.kept[y[0].on] = y[0].on, x[0].on }

// A lineage follows objects from an earlier snapshot to a later one.
type lineage struct {
	earlier, later *Heap
	moves          relocation
}

// successor returns what an object has become, or noObject.
func (l lineage) successor(o object) object {
	address, alive := l.moves.follow(l.earlier.addresses[o])
	if !alive {
		return noObject
	}
	// Where deaths are not recorded, a reused address mostly shows in type or size.
	next := l.later.at(address)
	if next == noObject || l.later.types[next] != l.earlier.types[o] ||
		address == l.earlier.addresses[o] && !l.later.has(snapshot.HasReclaimEvents) && l.later.size(next) != l.earlier.size(o) {
		return noObject
	}
	return next
}

// matchWithin pairs the pinned objects of two snapshots of one recording.
func matchWithin(earlier, later *side, line lineage, by Matching) {
	byLater := make(map[object][]*pin, len(later.objects))
	for _, pins := range later.objects {
		byLater[pins[0].on.object] = pins
	}
	for _, x := range earlier.objects {
		y, ok := byLater[line.successor(x[0].on.object)]
		if !ok || later.kept[y[0].on] != nil {
			continue
		}
		// A nursery fills the same addresses with like objects again and again. With
		// no word of deaths, only a pin that lasted shows that this one is the same.
		stayed := earlier.addresses[x[0].on.object] == later.addresses[y[0].on.object]
		doubtful := by == ByAddress || stayed && !later.has(snapshot.HasReclaimEvents) && earlier.inNursery(x[0])
		if !doubtful || sharePin(x[0].on.pins, y[0].on.pins) {
			pair(earlier, later, x, y)
		}
	}
}

func sharePin(a, b []*pin) bool {
	type identity struct {
		kind   snapshot.PinKind
		handle uint64
		id     snapshot.PinID
	}
	inA := make(map[identity]bool, len(a))
	for _, p := range a {
		inA[identity{p.Kind, p.Handle, p.ID}] = true
	}
	return slices.ContainsFunc(b, func(p *pin) bool { return inA[identity{p.Kind, p.Handle, p.ID}] })
}

// A likeness is what separate files can tell of a pinned object.
type likeness struct {
	typ, sites, methods, value string
	owner                      Owner
	literal                    bool
	size                       uint64
}

// matchAlike pairs the pinned objects of separate files. It leaves out of the
// comparison what one of them did not record, and pairs equal sizes first.
func matchAlike(a, b *side) {
	hasSites := func(s *side) bool {
		return slices.ContainsFunc(s.pins, func(p *pin) bool { return p.lasting() && s.hasSite(p) })
	}
	useSites, useValues := hasSites(a) && hasSites(b), len(a.previews) > 0 && len(b.previews) > 0
	for _, useSize := range []bool{true, false} {
		like := func(s *side, pins []*pin) likeness { return s.likeness(pins, useSites, useValues, useSize) }
		waiting := make(map[likeness][][]*pin)
		for _, x := range a.objects {
			if a.kept[x[0].on] == nil {
				key := like(a, x)
				waiting[key] = append(waiting[key], x)
			}
		}
		for _, y := range b.objects {
			if key := like(b, y); b.kept[y[0].on] == nil && len(waiting[key]) > 0 {
				pair(a, b, waiting[key][0], y)
				waiting[key] = waiting[key][1:]
			}
		}
	}
}

func (s *side) likeness(pins []*pin, useSites, useValues, useSize bool) likeness {
	on := pins[0].on
	like := likeness{typ: s.typeOf(on.object), methods: strings.Join(on.literalOf, "\n"), literal: s.isLiteral(on)}
	// A thread's number differs from run to run.
	steady := on.owner
	steady.thread = 0
	like.owner = s.names.owner(steady)
	if useSites {
		like.sites = strings.Join(s.distinct(pins, KeySite), "\n")
	}
	if useValues && like.literal {
		like.value = s.previews[on.object]
	}
	if useSize {
		like.size = s.size(on.object)
	}
	return like
}
