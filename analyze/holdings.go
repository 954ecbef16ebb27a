package analyze

import (
	"cmp"
	"maps"
	"slices"

	"github.com/heapsnap/heapsnap/analyze/internal/graph"
	"github.com/heapsnap/heapsnap/analyze/internal/names"
	"github.com/heapsnap/heapsnap/analyze/internal/retain"
	"github.com/heapsnap/heapsnap/internal/lists"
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
// [Holding], it counts all that lies below the objects that it holds. With no holder
// and no owner, it is what the framework keeps for itself.
type MainHolder struct {
	HeldBy
	Bytes uint64 `json:"bytes"`
	// Type is that of the largest thing that it holds.
	Type string `json:"type"`
}

// A HoldingChange is a [Holding] whose bytes grew. Only the types that grew count in it.
type HoldingChange struct {
	HeldBy
	Before Totals `json:"before"`
	After  Totals `json:"after"`
	// LargestType is the type that grew most in it.
	LargestType string `json:"largest_type"`
}

// namedHolders is how many holders tell holdings apart.
const namedHolders = 2

// A holdingKey names a holding, and means the same in any heap.
type holdingKey struct {
	holders  [namedHolders]struct{ typ, field string }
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
	held := HeldBy{Holders: []Holder{}}
	if custody != theFramework {
		held = newHeldBy(custody, t.names)
	}
	held.Holders = held.Holders[:min(len(held.Holders), namedHolders)]
	t.byCustody[custody] = t.rowOf(held)
	return t.byCustody[custody]
}

func (t *holdingTable) rowOf(held HeldBy) *holdingRow {
	var key holdingKey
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
	return t.byKey[key]
}

// holdingTable gathers the live objects among some. It costs what the union of their paths does.
func (h *Heap) holdingTable(among graph.Set) *holdingTable {
	g, objects := h.snapshot.Graph, slices.Collect(h.liveObjects(among))
	t, wanted := newHoldingTable(h.names), g.NewSet(objects...)
	h.forest().VisitNearest(namedHolders, h.names, objects, func(o graph.Object, custody func() *retain.Custody) {
		if wanted.Has(o) {
			t.row(custody()).add(g, o)
		}
	})
	return t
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
	g, found := h.snapshot.Graph, h.accumulations()
	pieces := lists.Map(found, func(a retain.Accumulation) graph.Object { return a.Piece })
	isPiece := g.NewSet(pieces...)
	t := newHoldingTable(h.names)
	h.forest().VisitNearest(namedHolders, h.names, pieces, func(o graph.Object, custody func() *retain.Custody) {
		if !isPiece.Has(o) {
			return
		}
		i, _ := slices.BinarySearchFunc(found, o, func(a retain.Accumulation, o graph.Object) int { return cmp.Compare(a.Piece, o) })
		t.row(h.custodyToName(o, custody())).addBytes(g.Type(o), found[i].Bytes)
	})
	main := []MainHolder{}
	for _, row := range t.largestFirst() {
		if row.Bytes > 0 && len(main) < most {
			main = append(main, MainHolder{row.HeldBy, row.Bytes, h.names.Type(row.largestType())})
		}
	}
	return main
}

// theFramework is the custody of what the framework keeps for itself. It has no owner.
var theFramework = new(retain.Custody)

// custodyToName leaves out a private static of the framework's that holds the framework's
// own objects, such as its sockets. Text and buffers may as well be the application's.
func (h *Heap) custodyToName(o graph.Object, c *retain.Custody) *retain.Custody {
	typ := h.snapshot.Graph.Type(o)
	isFrameworks := h.names.IsFramework(typ) && h.names.Role(typ) != snapshot.RoleContainer && h.snapshot.Graph.HasEdges(o)
	if len(c.Holders) == 0 && c.Within.Type == 0 && retain.SeemsFrameworks(c.Owner, h.names) && (isFrameworks || !c.OwnerTells) {
		return theFramework
	}
	return c
}

// grownSince returns the rows that have more bytes than in an earlier table, the most
// grown first. The two may be of different inputs.
func (t *holdingTable) grownSince(earlier *holdingTable) []HoldingChange {
	if t.hasFullNames() && earlier.lacksFullNames() || t.lacksFullNames() && earlier.hasFullNames() {
		t, earlier = t.withPlainNames(), earlier.withPlainNames()
	}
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

// holdingChanges walks both heaps side by side, to the objects of the types that have a
// thousandth of the growth or more.
func holdingChanges(before, after *Heap, types []TypeChange) (changes []HoldingChange, estimated bool) {
	rise := func(c TypeChange) uint64 { return c.After.Bytes - min(c.Before.Bytes, c.After.Bytes) }
	var total uint64
	for _, c := range types {
		total += rise(c)
	}
	grown, all := make(map[string]bool), Totals{}
	for _, c := range types {
		if rise(c) > total/1000 {
			grown[c.Type], all = true, Totals{all.Objects + c.After.Objects, all.Bytes + c.After.Bytes}
		}
	}
	const most, mostExact, sampleCount = 200, 250_000, 16_384
	var stride uint64
	if all.Objects > mostExact {
		stride = max(all.Bytes/sampleCount, 1)
	}
	earlier := make(chan *holdingTable, 1)
	go func() { earlier <- before.holdingsOfTypes(grown, stride) }()
	changes = after.holdingsOfTypes(grown, stride).grownSince(<-earlier)
	return changes[:min(len(changes), most)], stride > 0
}

func (h *Heap) holdingsOfTypes(chosen map[string]bool, stride uint64) *holdingTable {
	g, byID := h.snapshot.Graph, make([]bool, h.names.Types())
	for id := range byID {
		byID[id] = chosen[h.names.Type(snapshot.TypeID(id))]
	}
	t, picker, taken := newHoldingTable(h.names), newSampler(stride), make(samples)
	for o := range h.liveObjects(nil) {
		if id := g.Type(o); int(id) < len(byID) && byID[id] {
			picker.offer(g, o, taken)
		}
	}
	taken.addTo(g, h.forest(), h.names, func(graph.Object) *holdingTable { return t })
	return t
}
