package analyze

import (
	"slices"

	"github.com/heapsnap/heapsnap/analyze/internal/graph"
	"github.com/heapsnap/heapsnap/analyze/internal/retain"
	"github.com/heapsnap/heapsnap/analyze/internal/selector"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A Drop predicts what a collection would free if some owners or objects went.
//
// A selector that has only owner terms chooses owners, which let go as a variable does
// that is set to null. What another owner holds too then stays. Any other selector
// chooses objects, and every reference to them goes, their pins included.
type Drop struct {
	// Owners and Objects are what the selectors chose.
	Owners  []Owner `json:"owners"`
	Objects uint64  `json:"objects"`
	Freed   Totals  `json:"freed"`
	// Kept is what they hold that would stay, and KeptBy who would hold that then.
	Kept   Totals       `json:"kept"`
	KeptBy []OwnerShare `json:"kept_by"`
}

func (h *Heap) drop(selectors []Selector, status *Status) (*Drop, *retain.Loss) {
	var owners []retain.OwnerID
	var objects []graph.Object
	for _, s := range selectors {
		before := len(owners) + len(objects)
		what := "owner"
		if s.parsed.OnlyAbout(selector.Owner) {
			owners = append(owners, h.ownersMatching(s)...)
		} else {
			objects, what = append(objects, h.table().LiveObjects(s.parsed)...), "live object"
		}
		if len(owners)+len(objects) == before {
			status.warn("no %s matches %q", what, s.String())
		}
	}
	slices.Sort(owners)
	slices.Sort(objects)
	owners, objects = slices.Compact(owners), slices.Compact(objects)

	loss := h.claims().Without(owners, objects)
	drop := &Drop{Owners: h.ownersOf(owners), Objects: uint64(len(objects)), Freed: h.freed(loss.Frees), KeptBy: []OwnerShare{}}
	if kept, sharing := loss.Kept(); len(kept) > 0 {
		kept = slices.DeleteFunc(kept, func(o graph.Object) bool { return h.snapshot.Graph.Is(o, snapshot.Hidden) })
		drop.Kept, drop.KeptBy = h.totalOf(slices.Values(kept)), h.ownerShares(slices.Values(kept), sharing)
	}
	return drop, loss
}

func (h *Heap) ownersMatching(s Selector) (owners []retain.OwnerID) {
	for id, owner := range h.claims().Owners {
		if h.table().ChoosesOwner(s.parsed, owner) {
			owners = append(owners, retain.OwnerID(id))
		}
	}
	return owners
}

// freed sums up the live objects that would be collected.
func (h *Heap) freed(frees func(graph.Object) bool) (freed Totals) {
	for o := range h.liveObjects(nil) {
		if frees(o) {
			freed.Objects++
			freed.Bytes += h.snapshot.Graph.Size(o)
		}
	}
	return freed
}
