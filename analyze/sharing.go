package analyze

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/heapsnap/heapsnap/analyze/internal/graph"
	"github.com/heapsnap/heapsnap/analyze/internal/retain"
	"github.com/heapsnap/heapsnap/snapshot"
)

// An OwnerShare is the objects that have the same owners. They would be freed if all
// of those let go, and not before.
//
// An owner holds all that it reaches without passing through another owner, such as
// a class or the binding of a global.
type OwnerShare struct {
	Totals
	// Owners is at most four, the program's variables first. MoreOwners says that each
	// object has others too, which need not be the same for all.
	Owners     []Owner `json:"owners"`
	MoreOwners bool    `json:"more_owners"`
	// LargestType is the type that has the most of these bytes.
	LargestType string `json:"largest_type"`
}

// liveObjects yields the live objects that are not hidden, among some or all.
func (h *Heap) liveObjects(among graph.Set) iter.Seq[graph.Object] {
	g, forest := h.snapshot.Graph, h.forest()
	return func(yield func(graph.Object) bool) {
		for o := range g.Objects() {
			if forest.Live(o) && !g.Is(o, snapshot.Hidden) && among.Allows(o) && !yield(o) {
				return
			}
		}
	}
}

func (h *Heap) totalOf(objects iter.Seq[graph.Object]) (total Totals) {
	for o := range objects {
		total.Objects++
		total.Bytes += h.snapshot.Graph.Size(o)
	}
	return total
}

// A mix sums up some objects, and their bytes by type.
type mix struct {
	Totals
	byType map[snapshot.TypeID]uint64
}

func (m *mix) add(g *graph.Graph, o graph.Object) {
	m.Objects++
	m.addBytes(g.Type(o), g.Size(o))
}

func (m *mix) addBytes(typ snapshot.TypeID, bytes uint64) {
	if m.byType == nil {
		m.byType = make(map[snapshot.TypeID]uint64)
	}
	m.Bytes += bytes
	m.byType[typ] += bytes
}

func (m *mix) largestType() snapshot.TypeID {
	return slices.MaxFunc(slices.Sorted(maps.Keys(m.byType)), func(a, b snapshot.TypeID) int { return cmp.Compare(m.byType[a], m.byType[b]) })
}

// ownerShares divides some live objects by their owners, most bytes first.
func (h *Heap) ownerShares(objects iter.Seq[graph.Object], sharing *retain.Sharing) []OwnerShare {
	g, mixes := h.snapshot.Graph, make([]mix, sharing.Sets())
	// A look-up in a mix's map for each object would be most of the work. So each type's
	// objects are summed up here for as long as they have the same owners.
	type run struct {
		owners retain.OwnerSet
		Totals
	}
	runs := make([]run, h.names.Types())
	end := func(typ snapshot.TypeID) {
		if r := runs[typ]; r.Objects > 0 {
			mixes[r.owners].Objects += r.Objects
			mixes[r.owners].addBytes(typ, r.Bytes)
		}
	}
	for o := range objects {
		typ, owners := g.Type(o), sharing.Of(o)
		if int(typ) >= len(runs) { // it never got a name
			mixes[owners].add(g, o)
			continue
		}
		if runs[typ].owners != owners {
			end(typ)
			runs[typ] = run{owners: owners}
		}
		runs[typ].Objects++
		runs[typ].Bytes += g.Size(o)
	}
	for typ := range runs {
		end(snapshot.TypeID(typ))
	}
	shares := []OwnerShare{}
	for set, m := range mixes {
		if m.Objects > 0 {
			members, more := sharing.Members(retain.OwnerSet(set))
			shares = append(shares, OwnerShare{m.Totals, h.ownersOf(members), more, h.names.Type(m.largestType())})
		}
	}
	slices.SortStableFunc(shares, func(a, b OwnerShare) int { return cmp.Compare(b.Bytes, a.Bytes) })
	return shares
}

func (h *Heap) ownersOf(ids []retain.OwnerID) []Owner {
	owners := make([]Owner, len(ids))
	for i, id := range ids {
		owners[i] = newOwner(h.claims().Owners[id])
	}
	return owners
}

// sharingOf returns the owners of some live objects. A command mostly asks about one
// object once, which is quicker by itself. A caller that asks again may well go on.
func (h *Heap) sharingOf(objects []graph.Object) *retain.Sharing {
	if askedBefore := h.askedForOwners.Swap(true); len(objects) == 1 && !askedBefore {
		return h.claims().ShareOne(objects[0])
	}
	return h.sharing()
}

// alsoHeld finds the owners other than a root, given how many objects have each set.
func (h *Heap) alsoHeld(root Owner, sharing *retain.Sharing, objects map[retain.OwnerSet]uint64) *AlsoHeld {
	const most = 4
	also := new(AlsoHeld)
	var others []retain.OwnerID
	for set, count := range objects {
		members, more := sharing.Members(set)
		members = slices.DeleteFunc(members, func(id retain.OwnerID) bool {
			owner := newOwner(h.claims().Owners[id])
			return owner == root || owner.Kind == OwnerNone
		})
		if len(members) > 0 {
			also.Objects += count
		}
		others, also.MoreOwners = append(others, members...), also.MoreOwners || more
	}
	slices.Sort(others)
	others = slices.Compact(others)
	also.Owners, also.MoreOwners = h.ownersOf(others[:min(len(others), most)]), also.MoreOwners || len(others) > most
	return also
}
