package graph

import (
	"cmp"
	"slices"

	"github.com/heapsnap/heapsnap/snapshot"
)

// runGap is a distance between objects that another block could lie in.
const runGap = 4096

// addressOrder returns the builder's rows in address order. Runtimes list each
// block's objects in order, so sorting the runs is nearly always enough.
func addressOrder(b *Builder) []rowRange {
	var runs []rowRange
	var previous, reach snapshot.Address
	for row := range uint32(b.addresses.rows) {
		address := b.addresses.at(row)
		if row == 0 || address < previous || address >= reach {
			runs = append(runs, rowRange{first: row})
		}
		runs[len(runs)-1].count++
		previous, reach = address, address+snapshot.Address(b.sizes.at(row))+runGap
	}
	byAddress := func(x, y rowRange) int {
		return cmp.Or(cmp.Compare(b.addresses.at(x.first), b.addresses.at(y.first)), cmp.Compare(x.first, y.first))
	}
	slices.SortFunc(runs, byAddress)

	// Runs that reach into one another are sorted row by row.
	order := make([]rowRange, 0, len(runs))
	lastOf := func(r rowRange) snapshot.Address { return b.addresses.at(r.first + r.count - 1) }
	for len(runs) > 0 {
		tangled, last := 1, lastOf(runs[0])
		for ; tangled < len(runs) && b.addresses.at(runs[tangled].first) < last; tangled++ {
			last = max(last, lastOf(runs[tangled]))
		}
		if tangled == 1 {
			order = append(order, runs[0])
		} else {
			sorted := len(order)
			for _, run := range runs[:tangled] {
				for i := range run.count {
					order = append(order, rowRange{run.first + i, 1})
				}
			}
			slices.SortFunc(order[sorted:], byAddress)
		}
		runs = runs[tangled:]
	}
	return order
}
