package contents

import (
	"slices"

	"github.com/heapsnap/heapsnap/analyze/internal/graph"
	"github.com/heapsnap/heapsnap/analyze/internal/names"
	"github.com/heapsnap/heapsnap/internal/bulk"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A Builder collects a snapshot's records. Collecting is much cheaper than Build,
// so a reader can keep the snapshots that may yet be chosen, and build only one.
type Builder struct {
	Lists
	// NoValues leaves out the previews.
	NoValues bool

	graph       graph.Builder
	annotations snapshot.Annotations
	// pins are joined by Build, so that a million are copied once and not at each growth.
	pins []snapshot.Pins
}

// NewBuilder begins the snapshot with a number.
func NewBuilder(number int, start snapshot.SnapshotStart) *Builder {
	return &Builder{Lists: Lists{Number: number, Start: start}}
}

// Add takes in a record if it is part of a snapshot's contents.
func (b *Builder) Add(record snapshot.Record) error {
	switch r := record.(type) {
	case snapshot.Objects:
		return b.graph.AddObjects(r)
	case snapshot.Links:
		return b.graph.AddLinks(r)
	case snapshot.Blocks:
		b.Blocks = append(bulk.Grow(b.Blocks, len(r)), r...)
	case snapshot.Roots:
		b.Roots = append(b.Roots, r...)
	case snapshot.Pins:
		b.pins = append(b.pins, slices.Clone(r))
	case snapshot.Annotations:
		b.annotations = append(b.annotations, r...)
	case snapshot.Remembered:
		b.Remembered = append(b.Remembered, r...)
	case snapshot.Figures:
		b.Figures = append(b.Figures, r...)
	case snapshot.Problems:
		b.Problems = append(b.Problems, r...)
	}
	return nil
}

// Build makes the snapshot, and uses the builder up.
func (b *Builder) Build() *Snapshot {
	b.Pins, b.pins = slices.Concat(b.pins...), nil
	s := &Snapshot{
		Graph: b.graph.Build(b.annotations), Lists: b.Lists,
		Named: make(map[graph.Object]names.OwnerRef), Previews: make(map[graph.Object]string),
		Uninstalled: make(map[graph.Object]bool), Captions: make(map[graph.Object]string),
	}
	for _, annotation := range b.annotations {
		o := s.Graph.At(annotation.Object)
		if o == graph.None {
			continue
		}
		if annotation.Name != "" {
			s.Named[o] = names.OwnerRef{Kind: annotation.Kind.String(), Text: annotation.Name}
		}
		if annotation.Name != "" && annotation.Uninstalled {
			s.Uninstalled[o] = true
		}
		if annotation.Caption != "" {
			s.Captions[o] = annotation.Caption
		}
		if annotation.HasPreview && !b.NoValues {
			s.Previews[o] = annotation.Preview
		}
	}
	b.annotations = nil
	return s
}
