// Package contents gathers the records of one snapshot into a [Snapshot]: its graph,
// and the lists that go with it. Every later stage of the analysis starts from one.
package contents

import (
	"cmp"
	"slices"

	"github.com/heapsnap/heapsnap/analyze/internal/graph"
	"github.com/heapsnap/heapsnap/analyze/internal/names"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A Snapshot is all that a stream says of a heap at one moment. It never changes.
type Snapshot struct {
	Graph *graph.Graph
	Lists
	// Named has the objects that are owners, such as methods and the bindings of globals.
	Named map[graph.Object]names.OwnerRef
	// Uninstalled has those of Named that are no longer part of the program, and own nothing.
	Uninstalled map[graph.Object]bool
	// Captions tell objects of one type apart, as its method does a context.
	Captions map[graph.Object]string
	// Previews has the start of the text of pinned strings and literals.
	Previews map[graph.Object]string
}

// Lists is the part of a snapshot that is kept as it was recorded.
type Lists struct {
	Number int // from 1; 0 if the input has no snapshot
	Start  snapshot.SnapshotStart
	End    snapshot.SnapshotEnd
	// Failure is the allocation that failed just before, if one did.
	Failure *snapshot.Event

	Blocks     snapshot.Blocks
	Roots      snapshot.Roots
	Pins       snapshot.Pins
	Remembered snapshot.Remembered
	Figures    snapshot.Figures
	Problems   snapshot.Problems
}

// Exists reports whether there is a snapshot at all.
func (l *Lists) Exists() bool { return l.Number > 0 }

// Whole reports whether the snapshot is complete. Only then do reachability and
// free space mean anything.
func (l *Lists) Whole() bool { return l.Exists() && l.End.Incomplete == "" }

// HasBlocks reports whether the snapshot is complete and lists its blocks.
func (l *Lists) HasBlocks() bool { return l.Whole() && !l.End.NoBlocks }

// A Title tells an object from the others of its type. Most objects have none.
type Title struct {
	Text        string
	Uninstalled bool
}

// Title returns an object's name, or failing that its caption.
func (s *Snapshot) Title(o graph.Object) Title {
	if owner, ok := s.Named[o]; ok {
		return Title{owner.Text, s.Uninstalled[o]}
	}
	return Title{Text: s.Captions[o]}
}

// RootTarget returns the object that a root holds, or graph.None.
func (s *Snapshot) RootTarget(root snapshot.Root) graph.Object {
	if root.Interior {
		return s.Graph.Containing(root.Object)
	}
	return s.Graph.At(root.Object)
}

// PinTarget returns the object that a pin is on, or graph.None.
func (s *Snapshot) PinTarget(pin snapshot.Pin) graph.Object {
	if pin.Kind == snapshot.PinStack {
		return s.Graph.Containing(pin.Object)
	}
	return s.Graph.At(pin.Object)
}

// LooksCorrupt makes those checks of a verification that cost next to nothing.
func (s *Snapshot) LooksCorrupt() bool {
	return s.Graph.HasOverlaps() || s.Graph.Dangling().Count > 0 || len(s.Graph.StrayLinks()) > 0 ||
		slices.ContainsFunc(s.Problems, func(p snapshot.Problem) bool { return !p.Warning }) ||
		slices.ContainsFunc(s.Roots, func(r snapshot.Root) bool { return !r.Conservative && s.RootTarget(r) == graph.None }) ||
		slices.ContainsFunc(s.Pins, func(p snapshot.Pin) bool { return s.PinTarget(p) == graph.None })
}

// A PinKey finds a pin that has no id: by its handle, or else by its object.
type PinKey struct {
	handle uint64
	object snapshot.Address
}

// KeyOfPin returns the key of the pin with a handle, which may be 0, on an object.
func KeyOfPin(handle uint64, object snapshot.Address) PinKey {
	if handle != 0 {
		object = 0
	}
	return PinKey{handle, object}
}

// Compare orders keys, so that a sorted list can be searched for one.
func (k PinKey) Compare(other PinKey) int {
	return cmp.Or(cmp.Compare(k.handle, other.handle), cmp.Compare(k.object, other.object))
}
