package analyze

import (
	"cmp"
	"math"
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
	// PathCount is the number of all its paths. [Heap.BriefDossiers] puts only the first in Paths.
	PathCount int
	// PathOf gives, for each of the Addresses, the number of its path for [Dossier.Path].
	PathOf map[snapshot.Address]int

	list   pins.List
	makers []*pins.Source // the sources that a plan counts these pins for
	path   func(number int) Path
}

// Path returns one of the dossier's paths, from 0 for the costliest. It costs the path's length.
func (d *Dossier) Path(number int) Path { return d.path(number) }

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
	return h.BriefDossiers(where, most, math.MaxInt)
}

// BriefDossiers is Dossiers with at most some Paths in each. That saves much memory
// where many pins have long paths of their own.
func (h *Heap) BriefDossiers(where Selector, most, mostPaths int) (dossiers []Dossier, leftOut int) {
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
		h.traceDossiers(dossiers, mostPaths)
	}
	return dossiers, len(keys) - len(dossiers)
}

// traceDossiers finds every dossier's paths in one walk.
func (h *Heap) traceDossiers(dossiers []Dossier, mostPaths int) {
	var targets []graph.Object
	for _, d := range dossiers {
		targets = append(targets, d.list.Objects()...)
	}
	lastStep := make(map[graph.Object]*retain.Step)
	h.forest().MergePaths(h.names, targets, func(o graph.Object, last *retain.Step) { lastStep[o] = last })
	for i := range dossiers {
		d := &dossiers[i]
		routes := h.routesOf(d.list, lastStep)
		d.PathCount, d.PathOf = len(routes), make(map[snapshot.Address]int, len(d.Addresses))
		d.path = func(number int) Path {
			r := routes[number]
			path := newPath(r.end, h.names, len(lastStep))
			path.Tally, path.Example, path.Value = r.Tally, r.example, r.value
			return path
		}
		for number, r := range routes {
			for _, p := range r.list {
				d.PathOf[p.On.Address()] = number
			}
			if number < mostPaths {
				d.Paths = append(d.Paths, d.path(number))
			}
		}
	}
}

// A route is a Path whose steps are not spelled out yet.
type route struct {
	Tally
	end     *retain.Step
	list    pins.List
	example snapshot.Address
	value   *string
}

// routesOf groups some pins by the last step of their paths, in the order of sortPaths.
func (h *Heap) routesOf(list pins.List, lastStep map[graph.Object]*retain.Step) []route {
	traced := list.Where(func(p *pins.Pin) bool { return lastStep[p.On.ID] != nil })
	ends, parts := group.By(traced, func(p *pins.Pin) *retain.Step { return lastStep[p.On.ID] })
	routes := make([]route, len(ends))
	for i, end := range ends {
		example := h.describeAll(parts[i], 1)[0]
		routes[i] = route{h.tally(parts[i]), end, parts[i], example.Address, example.Value}
	}
	slices.SortStableFunc(routes, func(a, b route) int { return cmp.Or(costlier(a.Tally, b.Tally), cmp.Compare(a.example, b.example)) })
	return routes
}
