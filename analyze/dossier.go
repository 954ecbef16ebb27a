package analyze

import (
	"slices"
	"time"

	"github.com/heapsnap/heapsnap/analyze/internal/graph"
	"github.com/heapsnap/heapsnap/analyze/internal/group"
	"github.com/heapsnap/heapsnap/analyze/internal/pins"
	"github.com/heapsnap/heapsnap/analyze/internal/retain"
	"github.com/heapsnap/heapsnap/analyze/internal/selector"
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
	// PathOf gives the index in Paths of the path to each of the Addresses.
	PathOf map[snapshot.Address]int

	list   pins.List
	makers []*pins.Source // the sources that a plan counts these pins for
}

// A dossierKey is what the pins of one Dossier share.
type dossierKey struct {
	source Source
	typ    string
}

func dossierKeyOf(p *pins.Pin) dossierKey { return dossierKey{sourceOf(p), p.On.Type()} }

// Among returns the indexes of the dossiers that have some of the finding's pins.
func (f Finding) Among(dossiers []Dossier) (indexes []int) {
	keys, _ := group.By(f.list, dossierKeyOf)
	has := make(map[dossierKey]bool, len(keys))
	for _, key := range keys {
		has[key] = true
	}
	for i, d := range dossiers {
		if has[dossierKey{d.Source, d.Type}] {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// Among returns the indexes of the dossiers that have some of the pins that the step releases.
func (f Fix) Among(dossiers []Dossier) (indexes []int) {
	has := make(map[Source]bool, len(f.Sources))
	for _, source := range f.Sources {
		has[source] = true
	}
	for i, d := range dossiers {
		if slices.ContainsFunc(d.makers, func(maker *pins.Source) bool { return has[newSource(maker)] }) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// CostliestPins is the first few Objects of [Heap.Pins]. It describes only those.
func (h *Heap) CostliestPins(where Selector, most int) []PinnedObject {
	return h.describeAll(h.selected(where, new(Status)), most)
}

// Dossiers groups the pins that a selector chooses, and returns the costliest
// groups with their own paths and stacks, and the number of the others. It
// walks the paths to their pins once.
func (h *Heap) Dossiers(where Selector, most int) (dossiers []Dossier, leftOut int) {
	keys, parts := group.By(h.selected(where, new(Status)), dossierKeyOf)
	for i, key := range keys {
		dossiers = append(dossiers, Dossier{Source: key.source, Type: key.typ, Tally: h.tally(parts[i]), list: parts[i]})
	}
	slices.SortStableFunc(dossiers, func(a, b Dossier) int { return costlier(a.Tally, b.Tally) })
	dossiers = dossiers[:min(len(dossiers), most)]
	for i := range dossiers {
		d := &dossiers[i]
		d.Kinds, d.Stacks = d.list.Distinct(selector.Kind), h.stacksOf(d.list)
		d.makers, _ = group.By(d.list, (*pins.Pin).Maker)
		d.Oldest, d.AgeAtLeast = d.list.Oldest()
		for _, o := range d.list.Objects() {
			d.Addresses = append(d.Addresses, h.snapshot.Graph.Address(o))
		}
	}
	if h.snapshot.Whole() {
		h.traceDossiers(dossiers)
	}
	return dossiers, len(keys) - len(dossiers)
}

// traceDossiers finds every dossier's paths in one walk.
func (h *Heap) traceDossiers(dossiers []Dossier) {
	var targets []graph.Object
	for _, d := range dossiers {
		targets = append(targets, d.list.Objects()...)
	}
	lastStep := make(map[graph.Object]*retain.Step)
	h.forest().MergePaths(h.names, targets, func(o graph.Object, last *retain.Step) { lastStep[o] = last })
	for i := range dossiers {
		d := &dossiers[i]
		traced := d.list.Where(func(p *pins.Pin) bool { return lastStep[p.On.ID] != nil })
		ends, parts := group.By(traced, func(p *pins.Pin) *retain.Step { return lastStep[p.On.ID] })
		byExample := make(map[snapshot.Address]pins.List, len(ends))
		for j, end := range ends {
			path, example := newPath(end, h.names, len(lastStep)), h.describeAll(parts[j], 1)[0]
			path.Tally, path.Example, path.Value = h.tally(parts[j]), example.Address, example.Value
			d.Paths, byExample[path.Example] = append(d.Paths, path), parts[j]
		}
		sortPaths(d.Paths)
		d.PathOf = make(map[snapshot.Address]int, len(d.Addresses))
		for j, path := range d.Paths {
			for _, p := range byExample[path.Example] {
				d.PathOf[p.On.Address()] = j
			}
		}
	}
}
