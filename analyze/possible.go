package analyze

import (
	"cmp"
	"slices"

	"github.com/heapsnap/heapsnap/analyze/internal/graph"
	"github.com/heapsnap/heapsnap/analyze/internal/selector"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A PossiblePin is an object that a thread's stack points into, where the input cannot
// tell whether that pins it. It counts in no total, no finding and no budget.
type PossiblePin struct {
	Address snapshot.Address `json:"address"`
	Type    string           `json:"type"`
	Size    uint64           `json:"size"`
	Thread  string           `json:"thread"`
}

// possibleSubject lets a selector see a PossiblePin. Its other keys were not recorded.
type possibleSubject PossiblePin

func (p possibleSubject) Property(key selector.Key) selector.Property {
	switch key {
	case selector.Type:
		return selector.TypeName(p.Type)
	case selector.Kind:
		return selector.Text(snapshot.PinStack.String())
	case selector.Thread:
		return selector.Text(p.Thread)
	case selector.Size:
		return selector.Number(p.Size)
	case selector.Address:
		got := selector.Number(uint64(p.Address))
		got.From, got.Length = uint64(p.Address), p.Size
		return got
	}
	return selector.Property{}
}

// possiblePins leaves out the objects that surely are pinned.
func (h *Heap) possiblePins(where Selector) []PossiblePin {
	possible, g := []PossiblePin{}, h.snapshot.Graph
	if !slices.ContainsFunc(h.snapshot.Roots, func(root snapshot.Root) bool { return root.MayPin }) {
		return possible
	}
	pinned := g.NewSet(h.placement().Objects()...)
	for _, root := range h.snapshot.Roots {
		o := h.snapshot.RootTarget(root)
		if !root.MayPin || o == graph.None || pinned.Has(o) {
			continue
		}
		pin := PossiblePin{g.Address(o), h.names.Type(g.Type(o)), g.Size(o), h.names.Thread(root.Thread)}
		if where.parsed.Matches(possibleSubject(pin)) {
			possible = append(possible, pin)
		}
	}
	slices.SortStableFunc(possible, func(a, b PossiblePin) int {
		return cmp.Or(cmp.Compare(b.Size, a.Size), cmp.Compare(a.Address, b.Address))
	})
	return possible
}

func (h *Heap) possibleNotes() []string {
	if !h.snapshot.Exists() || len(h.possiblePins(Selector{})) == 0 {
		return nil
	}
	return []string{"Threads' stacks point into some buffers, and may pin them. " +
		"That cannot be proved, so they count in no total; `pins --list` shows them."}
}
