package analyze

import (
	"cmp"
	"maps"
	"slices"

	"github.com/heapsnap/heapsnap/analyze/internal/graph"
	"github.com/heapsnap/heapsnap/analyze/internal/names"
	"github.com/heapsnap/heapsnap/analyze/internal/retain"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A Holding is the live objects, pinned or not, that have the same nearest two holders
// and the same owner. An object that has several owners counts for the nearest.
type Holding struct {
	HeldBy
	Totals
	// LargestType is the type that has the most of these bytes.
	LargestType string `json:"largest_type"`
}

// A MainHolder is a holder or an owner under which much of a heap accumulates. Unlike a
// [Holding], it counts all that lies below the objects that it holds.
type MainHolder struct {
	HeldBy
	Bytes uint64 `json:"bytes"`
	// Type is that of the largest thing that it holds.
	Type string `json:"type"`
}

// A HoldingChange is a [Holding] whose bytes grew.
type HoldingChange struct {
	HeldBy
	Before Totals `json:"before"`
	After  Totals `json:"after"`
	// LargestType is the type that grew most in it.
	LargestType string `json:"largest_type"`
}

// A holdingKey names a holding, and means the same in any heap.
type holdingKey struct {
	holders  [2]struct{ typ, field string }
	owner    Owner
	hasOwner bool
}

// A holdingTable gathers objects by their custody.
type holdingTable struct {
	names     *names.Table
	rows      []*holdingRow // in the order of discovery
	byKey     map[holdingKey]*holdingRow
	byCustody map[*retain.Custody]*holdingRow
}

type holdingRow struct {
	HeldBy
	mix
	key holdingKey
}

func newHoldingTable(table *names.Table) *holdingTable {
	return &holdingTable{names: table, byKey: make(map[holdingKey]*holdingRow), byCustody: make(map[*retain.Custody]*holdingRow)}
}

func (t *holdingTable) row(custody *retain.Custody) *holdingRow {
	if row := t.byCustody[custody]; row != nil {
		return row
	}
	var key holdingKey
	held := newHeldBy(custody, t.names)
	held.Holders = held.Holders[:min(len(held.Holders), len(key.holders))]
	for i, holder := range held.Holders {
		key.holders[i].typ = holder.Type
		if holder.Field != nil {
			key.holders[i].field = *holder.Field
		}
	}
	if held.Owner != nil {
		key.owner, key.hasOwner = *held.Owner, true
	}
	if t.byKey[key] == nil {
		t.byKey[key] = &holdingRow{HeldBy: held, key: key}
		t.rows = append(t.rows, t.byKey[key])
	}
	t.byCustody[custody] = t.byKey[key]
	return t.byKey[key]
}

// holdingsOf gathers some live objects. It costs what the union of their paths does.
func holdingsOf(g *graph.Graph, forest *retain.Forest, table *names.Table, objects []graph.Object) *holdingTable {
	t, wanted := newHoldingTable(table), g.NewSet(objects...)
	forest.VisitCustody(table, objects, func(o graph.Object, custody *retain.Custody) {
		if wanted.Has(o) {
			t.row(custody).add(g, o)
		}
	})
	return t
}

func (h *Heap) holdingTable(among graph.Set) *holdingTable {
	return holdingsOf(h.snapshot.Graph, h.forest(), h.names, slices.Collect(h.liveObjects(among)))
}

// largestFirst sorts the rows, and returns them.
func (t *holdingTable) largestFirst() []*holdingRow {
	slices.SortStableFunc(t.rows, func(a, b *holdingRow) int { return cmp.Compare(b.Bytes, a.Bytes) })
	return t.rows
}

func (h *Heap) holdings(among graph.Set) []Holding {
	holdings := []Holding{}
	for _, row := range h.holdingTable(among).largestFirst() {
		holdings = append(holdings, Holding{row.HeldBy, row.Totals, h.names.Type(row.largestType())})
	}
	return holdings
}

// mainHolders returns the few places that hold most of a complete snapshot.
func (h *Heap) mainHolders() []MainHolder {
	const most = 5
	g, bytesAt := h.snapshot.Graph, make(map[graph.Object]uint64)
	for _, a := range h.forest().Accumulations() {
		bytesAt[a.Piece] += a.Bytes
	}
	t, pieces := newHoldingTable(h.names), slices.Sorted(maps.Keys(bytesAt))
	for i, custody := range h.forest().Custodies(h.names, pieces) {
		t.row(custody).addBytes(g.Type(pieces[i]), bytesAt[pieces[i]])
	}
	main := []MainHolder{}
	for _, row := range t.largestFirst() {
		if row.Bytes > 0 && len(main) < most {
			main = append(main, MainHolder{row.HeldBy, row.Bytes, h.names.Type(row.largestType())})
		}
	}
	return main
}

// grownSince returns the rows that have more bytes than in an earlier table, the most
// grown first. The two may be of different inputs.
func (t *holdingTable) grownSince(earlier *holdingTable) []HoldingChange {
	changes := []HoldingChange{}
	for _, row := range t.rows {
		was := cmp.Or(earlier.byKey[row.key], new(holdingRow))
		if row.Bytes <= was.Bytes {
			continue
		}
		before, after := earlier.bytesByName(was.byType), t.bytesByName(row.byType)
		largest := slices.MaxFunc(slices.Sorted(maps.Keys(after)), func(a, b string) int {
			return cmp.Compare(after[a]-min(before[a], after[a]), after[b]-min(before[b], after[b]))
		})
		changes = append(changes, HoldingChange{row.HeldBy, was.Totals, row.Totals, largest})
	}
	slices.SortStableFunc(changes, func(a, b HoldingChange) int {
		return cmp.Compare(b.After.Bytes-b.Before.Bytes, a.After.Bytes-a.Before.Bytes)
	})
	return changes
}

func (t *holdingTable) bytesByName(byType map[snapshot.TypeID]uint64) map[string]uint64 {
	byName := make(map[string]uint64)
	for id, bytes := range byType {
		byName[t.names.Type(id)] += bytes
	}
	return byName
}

// holdingChanges walks both heaps whole, side by side.
func holdingChanges(before, after *Heap) []HoldingChange {
	earlier := make(chan *holdingTable, 1)
	go func() { earlier <- before.holdingTable(nil) }()
	return after.holdingTable(nil).grownSince(<-earlier)
}
