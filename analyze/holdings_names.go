package analyze

import (
	"slices"
	"strings"
)

// A .NET trace names no instance fields, and gives a static without its type. A dump has
// both, and so has a recording that could read the process. To compare one with the other,
// both tables fall back to the plain names. Otherwise every holding would seem new.

func (r *holdingRow) isInStatic() bool { return r.Owner != nil && r.Owner.Kind == OwnerStatic }

func (t *holdingTable) hasFullNames() bool {
	return slices.ContainsFunc(t.rows, func(r *holdingRow) bool {
		return r.isInStatic() && strings.Contains(r.Owner.Name, ".") ||
			slices.ContainsFunc(r.Holders, func(h Holder) bool { return h.Field != nil })
	})
}

// lacksFullNames is false for a table that has no holder and no static to name.
func (t *holdingTable) lacksFullNames() bool {
	hasHolders := slices.ContainsFunc(t.rows, func(r *holdingRow) bool { return len(r.Holders) > 0 })
	hasStatics := slices.ContainsFunc(t.rows, (*holdingRow).isInStatic)
	return (hasHolders || hasStatics) && !t.hasFullNames()
}

// withPlainNames joins the rows that differ only in what a trace does not name.
func (t *holdingTable) withPlainNames() *holdingTable {
	plain := newHoldingTable(t.names)
	for _, row := range t.rows {
		held := HeldBy{Holders: []Holder{}, Owner: row.Owner}
		for _, holder := range row.Holders {
			held.Holders = append(held.Holders, Holder{Type: holder.Type})
		}
		if row.isInStatic() {
			held.Owner = new(*row.Owner)
			held.Owner.Name = row.Owner.Name[strings.LastIndex(row.Owner.Name, ".")+1:]
		}
		joined := plain.rowOf(held)
		joined.Objects += row.Objects
		for id, bytes := range row.byType {
			joined.addBytes(id, bytes)
		}
	}
	return plain
}
