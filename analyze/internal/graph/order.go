package graph

import (
	"cmp"
	"iter"
	"slices"

	"github.com/heapsnap/heapsnap/snapshot"
)

// arrivals are the objects in the order in which they came, at 6 bytes each. Runtimes
// list each block's objects in address order, so they fall into long runs. Within a run,
// an object's address follows from the one before it, and so does its first edge.
type arrivals struct {
	shapes column[shapeID]
	gaps   column[uint16] // from the end of the object before, if that is in the same run
	runs   []run
	end    snapshot.Address // of the latest object
}

// A run is objects that came one after another, in rising order and close together.
type run struct {
	first, last snapshot.Address // the starts of its first and last objects
	row, rows   uint32
	firstEdge   Edge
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
	for done := 0; done < len(batch.Addresses); {
		row := uint32(a.shapes.rows)
		shapes := a.shapes.extend(len(batch.Addresses) - done)
		gaps := a.gaps.extend(len(shapes))
		for i, address := range batch.Addresses[done:][:len(shapes)] {
			size, edges := batch.Sizes[done+i], batch.EdgeCounts[done+i]
			var flags snapshot.Flags
			if len(batch.Flags) > 0 {
				flags = batch.Flags[done+i]
			}
			shapes[i] = table.id(size, batch.Types[done+i], edges, flags)
			if address < a.end || address-a.end >= runGap || len(a.runs) == 0 {
				a.runs = append(a.runs, run{first: address, row: row + uint32(i), firstEdge: nextEdge})
			} else {
				gaps[i] = uint16(address - a.end)
			}
			open := &a.runs[len(a.runs)-1]
			open.last, open.rows = address, open.rows+1
			a.end, nextEdge = Past(address, size), nextEdge+Edge(edges)
		}
		done += len(shapes)
	}
}

// objectsOf visits the objects of a run, with their addresses.
func (a *arrivals) objectsOf(r run, shapes []shape) iter.Seq2[objectRow, snapshot.Address] {
	return func(yield func(objectRow, snapshot.Address) bool) {
		end, edge := r.first-snapshot.Address(a.gaps.at(r.row)), r.firstEdge
		for row, left := int(r.row), int(r.rows); left > 0; {
			ids, gaps := a.shapes.slice(row, left), a.gaps.slice(row, left)
			for i, id := range ids {
				address, s := end+snapshot.Address(gaps[i]), &shapes[id]
				if !yield(objectRow{id, edge}, address) {
					return
				}
				end, edge = Past(address, s.size), edge+Edge(s.edges)
			}
			row, left = row+len(ids), left-len(ids)
		}
	}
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
			row := r.row
			for object, address := range a.objectsOf(r, shapes) {
				order = append(order, run{address, address, row, 1, object.firstEdge})
				row++
			}
		}
		slices.SortFunc(order[sorted:], byAddress)
		runs = runs[tangled:]
	}
	return order
}
