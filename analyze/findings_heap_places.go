package analyze

import (
	"maps"
	"slices"

	"github.com/heapsnap/heapsnap/analyze/internal/names"
	"github.com/heapsnap/heapsnap/internal/spelling"
	"github.com/heapsnap/heapsnap/snapshot"
)

// causeNames returns the names by which two growths are known to have one cause.
func (h *Heap) causeNames(typ string, held HeldBy) []string {
	all := []string{typ}
	for _, holder := range held.Holders {
		all = append(all, h.causeName(holder))
	}
	if held.Owner != nil {
		all = append(all, held.Owner.Label())
	}
	return all
}

// causeName is a holder's type. The variables of a closure that does not multiply have nothing
// to do with each other, so there it is the variable.
func (h *Heap) causeName(holder Holder) string {
	if holder.Field == nil || !spelling.IsClosure(holder.Type) && !spelling.IsStateMachine(holder.Type) {
		return holder.Type
	}
	if _, multiplies := h.typeLog.multiplying(h.names, holder.Type); multiplies {
		return holder.Type
	}
	return holder.Type + " " + *holder.Field
}

// whereItGrew returns the place where a type grew most, and the others that have a fifth of
// its growth. Places with the same nearest holder are one.
func (h *Heap) whereItGrew(early, now *holdingTable) (places []HeldBy) {
	var grown []HoldingChange
	if early != nil {
		grown = now.grownSince(early)
	}
	if len(grown) == 0 {
		return []HeldBy{now.largestFirst()[0].HeldBy}
	}
	var total uint64
	for _, change := range grown {
		total += change.After.Bytes - change.Before.Bytes
	}
	places = []HeldBy{grown[0].HeldBy}
	for _, change := range grown[1:] {
		if change.After.Bytes-change.Before.Bytes < total/5 {
			break // the rest grew less still
		}
		isKnown := slices.ContainsFunc(places, func(held HeldBy) bool {
			return len(held.Holders) > 0 && len(change.Holders) > 0 && h.causeName(held.Holders[0]) == h.causeName(change.Holders[0])
		})
		if !isKnown {
			places = append(places, change.HeldBy)
		}
	}
	return places
}

// keeperOf climbs from a holding to the first holder or owner that does not multiply. It
// returns nil if the holding names that already.
func (h *Heap) keeperOf(held HeldBy) (keeper *Keeper) {
	// The bound ends the climb where types hold each other.
	const mostClimbs = 4
	for range mostClimbs {
		if held.Owner != nil || len(held.Holders) == 0 {
			break
		}
		outer := held.Holders[len(held.Holders)-1].Type
		id, multiplies := h.typeLog.multiplying(h.names, outer)
		if !multiplies {
			break
		}
		rows := h.typeLog.sampleHoldings(h.snapshot.Graph, h.stages, h.names, []snapshot.TypeID{id})[id].largestFirst()
		if len(rows) == 0 {
			break
		}
		if keeper == nil {
			keeper = &Keeper{Type: outer, Selector: equals(KeyType, outer)}
		}
		held = rows[0].HeldBy
		keeper.HeldBy = held
	}
	return keeper
}

// multiplying finds a type by its name, if its objects have become many more.
func (l *typeLog) multiplying(table *names.Table, name string) (snapshot.TypeID, bool) {
	for _, id := range slices.Sorted(maps.Keys(l.series)) {
		first, last := l.series[id][0], l.series[id][len(l.series[id])-1]
		if table.Type(id) == name && last.Objects >= first.Objects+max(leastHolderRise, first.Objects/10) {
			return id, true
		}
	}
	return 0, false
}
