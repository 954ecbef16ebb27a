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

	list pins.List
}

// Dossiers groups the pins that a selector chooses, and returns the costliest
// groups with their own paths and stacks, and the number of the others. It
// walks the paths to their pins once.
func (h *Heap) Dossiers(where Selector, most int) (dossiers []Dossier, leftOut int) {
	type sourceAndType struct {
		source Source
		typ    string
	}
	keys, parts := group.By(h.selected(where, new(Status)), func(p *pins.Pin) sourceAndType {
		return sourceAndType{sourceOf(p), p.On.Type()}
	})
	for i, key := range keys {
		dossiers = append(dossiers, Dossier{Source: key.source, Type: key.typ, Tally: h.tally(parts[i]), list: parts[i]})
	}
	slices.SortStableFunc(dossiers, func(a, b Dossier) int { return costlier(a.Tally, b.Tally) })
	dossiers = dossiers[:min(len(dossiers), most)]
	for i := range dossiers {
		d := &dossiers[i]
		d.Kinds, d.Stacks = d.list.Distinct(selector.Kind), h.stacksOf(d.list)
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
		for j, end := range ends {
			path, example := newPath(end, h.names, len(lastStep)), h.describeAll(parts[j], 1)[0]
			path.Tally, path.Example, path.Value = h.tally(parts[j]), example.Address, example.Value
			d.Paths = append(d.Paths, path)
		}
		sortPaths(d.Paths)
	}
}
