package analyze

import (
	"context"
	"slices"
	"sync"

	"github.com/heapsnap/heapsnap/snapshot"
)

// Top says where a heap's bytes are, pinned or not.
//
// What an object retains is itself and all that would be collected without it.
// Hidden objects count for nothing, and weak references keep nothing.
type Top struct {
	Subject
	Heap *Totals `json:"heap"`
	// Types is every type that has objects, most bytes first.
	Types []TypeTotal `json:"types"`

	// The rest is nil for a partial snapshot.
	Live *Totals `json:"live"`
	// Dominators is the objects that retain most, largest first. Of a chain of
	// objects of one type, only the first is listed.
	Dominators []Retainer `json:"dominators"`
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
	// Within is the nearest object of the same list that retains this one, if any.
	Within *snapshot.Address `json:"within"`
}

// Top sums up all objects by type, and lists at most the given number of
// dominators. It fails only if ctx ends.
func (h *Heap) Top(ctx context.Context, dominators int) (Top, error) {
	top := Top{Subject: h.Subject(), Heap: h.totals()}
	if !h.exists() {
		return top, nil
	}
	if !h.whole() {
		top.Types = h.groupTypes().sorted()
		return top, nil
	}
	// The dominators keep one core busy, and read nothing that these write.
	var groups *typeGroups
	var beside sync.WaitGroup
	beside.Go(func() {
		groups = h.groupTypes()
		h.tree()
	})
	d, err := h.dominance(ctx)
	if beside.Wait(); err != nil {
		return Top{}, err
	}
	d.addToTypes(groups)
	top.Types, top.Live = groups.sorted(), &d.live

	pinned := objectsOf(h.pinTable().pins)
	top.PinnedRetain = d.retainedTogether(pinned)
	slices.SortFunc(pinned, d.larger)
	top.Dominators, top.Pinned = d.describe(d.largest(dominators)), d.describe(pinned)
	return top, nil
}
