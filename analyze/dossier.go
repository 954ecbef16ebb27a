package analyze

import (
	"cmp"
	"slices"
	"time"

	"github.com/heapsnap/heapsnap/snapshot"
)

// A Dossier is all that is known of the pins of one source and type.
type Dossier struct {
	Source
	Tally
	Type       string
	Kinds      []string
	Oldest     *time.Duration
	AgeAtLeast bool
	Addresses  []snapshot.Address
	Paths      []Path // nil for a partial snapshot
	Stacks     []PinStack

	pins []*pin
}

// Dossiers groups the pins that a selector chooses, and returns the costliest
// groups with their own paths and stacks, and the number of the others.
func (h *Heap) Dossiers(where Selector, most int) (dossiers []Dossier, leftOut int) {
	type sourceAndType struct {
		source Source
		typ    string
	}
	keys, parts := partition(h.selected(where, new(Status)), func(p *pin) sourceAndType {
		return sourceAndType{h.sourceOf(p), h.typeOf(p.on.object)}
	})
	for i, key := range keys {
		dossiers = append(dossiers, Dossier{Source: key.source, Type: key.typ, Tally: h.tally(parts[i]), pins: parts[i]})
	}
	slices.SortStableFunc(dossiers, func(a, b Dossier) int { return costlier(a.Tally, b.Tally) })
	dossiers = dossiers[:min(len(dossiers), most)]
	for i := range dossiers {
		d := &dossiers[i]
		d.Kinds, d.Stacks = h.distinct(d.pins, KeyKind), h.stacksOf(d.pins)
		d.Oldest, d.AgeAtLeast = h.oldest(d.pins)
		for _, o := range objectsOf(d.pins) {
			d.Addresses = append(d.Addresses, h.addresses[o])
		}
	}
	if h.whole() {
		h.traceDossiers(dossiers)
	}
	return dossiers, len(keys) - len(dossiers)
}

// traceDossiers finds every dossier's paths in one walk.
func (h *Heap) traceDossiers(dossiers []Dossier) {
	endOf := make(map[object]*pathNode)
	t := tracer{Heap: h, nodes: make(map[pathKey]*pathNode), targets: newBitset(h.len())}
	t.arrived = func(node *pathNode, o object) { endOf[o] = node }
	var targets []object
	for _, d := range dossiers {
		targets = append(targets, objectsOf(d.pins)...)
	}
	for _, o := range targets {
		t.targets.add(o)
	}
	walkTo(h.tree(), targets, t.begin, t.step)
	for i := range dossiers {
		d := &dossiers[i]
		traced := filter(d.pins, func(p *pin) bool { return endOf[p.on.object] != nil })
		ends, parts := partition(traced, func(p *pin) *pathNode { return endOf[p.on.object] })
		for j, end := range ends {
			path, example := t.path(end), h.describeAll(parts[j], 1)[0]
			path.Tally, path.Example, path.Value = h.tally(parts[j]), example.Address, example.Value
			d.Paths = append(d.Paths, path)
		}
		slices.SortFunc(d.Paths, func(a, b Path) int { return cmp.Or(costlier(a.Tally, b.Tally), cmp.Compare(a.Example, b.Example)) })
	}
}
