package graph

import (
	"cmp"
	"slices"

	"github.com/heapsnap/heapsnap/snapshot"
)

// arrivals are the objects in the order in which they came, at 6 bytes each. Runtimes
// list each block's objects in address order, so they fall into long runs, and only
// those need to be sorted.
type arrivals struct {
	shapes  column[shapeID]
	offsets column[uint16] // in their zones
	runs    []run
	end     snapshot.Address // of the latest object
}

// A run is objects of one zone that came one after another, in rising order and close
// together. The edges of each follow those of the one before.
type run struct {
	first, last snapshot.Address // the starts of its first and last objects
	row, rows   uint32
	firstEdge   Edge
	firstObject Object // once the runs are in order
}

// runGap is a distance between objects that another block could lie in.
const runGap = 4096

// add takes in a batch's objects, whose edges begin at nextEdge.
func (a *arrivals) add(batch snapshot.Objects, nextEdge Edge, table *shapeTable) {
	if batch.Continued > 0 {
		last := a.shapes.cell(uint32(a.shapes.rows - 1))
		*last = table.with(*last, batch.Continued, 0)
		nextEdge += Edge(batch.Continued)
	}
	a.addToRuns(batch, nextEdge)
	for done := 0; done < len(batch.Addresses); {
		shapes := a.shapes.extend(len(batch.Addresses) - done)
		table.number(shapes, &batch, done)
		offsets := a.offsets.extend(len(shapes))
		for i, address := range batch.Addresses[done:][:len(offsets)] {
			offsets[i] = uint16(address)
		}
		done += len(shapes)
	}
}

func (a *arrivals) addToRuns(batch snapshot.Objects, nextEdge Edge) {
	var open run
	if last := len(a.runs) - 1; last >= 0 {
		open, a.runs = a.runs[last], a.runs[:last]
	}
	end, sizes, edgeCounts := a.end, batch.Sizes[:len(batch.Addresses)], batch.EdgeCounts[:len(batch.Addresses)]
	last, rows := open.last, open.rows
	for i, address := range batch.Addresses {
		if address < end || address-end >= runGap || zoneStart(address) != zoneStart(last) || rows == 0 {
			a.closeRun(open, last, rows)
			open, rows = run{first: address, row: uint32(a.shapes.rows + i), firstEdge: nextEdge}, 0
		}
		last, rows = address, rows+1
		end, nextEdge = Past(address, sizes[i]), nextEdge+Edge(edgeCounts[i])
	}
	a.closeRun(open, last, rows)
	a.end = end
}

func (a *arrivals) closeRun(r run, last snapshot.Address, rows uint32) {
	if rows > 0 {
		r.last, r.rows = last, rows
		a.runs = append(a.runs, r)
	}
}

// copyRun writes the rows and the offsets of a run's objects, and adds up the visible ones.
func (a *arrivals) copyRun(r run, shapes []shape, rows []objectRow, offsets []uint16) (visible Total) {
	edge := r.firstEdge
	for done := 0; done < int(r.rows); {
		row, left := int(r.row)+done, int(r.rows)-done
		copy(offsets[done:], a.offsets.slice(row, left))
		for _, id := range a.shapes.slice(row, left) {
			s := &shapes[id]
			rows[done] = objectRow{id, edge}
			done, edge = done+1, edge+Edge(s.edges)
			if s.flags&snapshot.Hidden == 0 {
				visible.Objects, visible.Bytes = visible.Objects+1, visible.Bytes+s.size
			}
		}
	}
	return visible
}

// inAddressOrder returns runs that give the objects in address order. Sorting the runs
// is nearly always enough. Those that reach into one another are taken apart first.
func (a *arrivals) inAddressOrder(shapes []shape) []run {
	byAddress := func(x, y run) int { return cmp.Or(cmp.Compare(x.first, y.first), cmp.Compare(x.row, y.row)) }
	runs := a.runs
	slices.SortFunc(runs, byAddress)

	order := make([]run, 0, len(runs))
	for len(runs) > 0 {
		tangled, last := 1, runs[0].last
		for ; tangled < len(runs) && runs[tangled].first <= last; tangled++ {
			last = max(last, runs[tangled].last)
		}
		if tangled == 1 {
			order, runs = append(order, runs[0]), runs[1:]
			continue
		}
		sorted := len(order)
		for _, r := range runs[:tangled] {
			edge := r.firstEdge
			for row := r.row; row < r.row+r.rows; row++ {
				address := zoneStart(r.first) + snapshot.Address(a.offsets.at(row))
				order = append(order, run{first: address, last: address, row: row, rows: 1, firstEdge: edge})
				edge += Edge(shapes[a.shapes.at(row)].edges)
			}
		}
		slices.SortFunc(order[sorted:], byAddress)
		runs = runs[tangled:]
	}
	return order
}
