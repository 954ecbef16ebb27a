package procfs

import (
	"slices"
	"sort"

	"github.com/heapsnap/heapsnap/snapshot"
)

// stretches returns the runs of adjacent mappings that may be one reservation of
// a collector's: memory that it has committed, and memory that it has not yet.
func (r *Reading) stretches() (stretches [][]mapping) {
	for _, m := range r.mappings {
		if m.part != snapshot.FigureResidentNative || m.arena || m.name == "[heap]" || m.inaccessible() && !m.notDumped {
			continue
		}
		last := len(stretches) - 1
		if last >= 0 && stretches[last][len(stretches[last])-1].end == m.start {
			stretches[last] = append(stretches[last], m)
		} else {
			stretches = append(stretches, []mapping{m})
		}
	}
	return stretches
}

// Committed is the size of the heap's mappings that can be written, given the
// collector's blocks in address order. It is 0 if none holds a block.
func (r *Reading) Committed(blocks []snapshot.Block) (bytes uint64) {
	heap, _ := r.collector(blocks)
	for _, m := range heap {
		if !m.inaccessible() {
			bytes += m.end - m.start
		}
	}
	return bytes
}

// collector divides the stretches that hold blocks. In each, the heap starts at
// the lowest block and the collector's tables lie below it.
func (r *Reading) collector(blocks []snapshot.Block) (heap, bookkeeping []mapping) {
	holdsBlock := func(m mapping) bool {
		i := sort.Search(len(blocks), func(i int) bool { return uint64(blocks[i].Address) >= m.start })
		return i < len(blocks) && uint64(blocks[i].Address) < m.end
	}
	for _, stretch := range r.stretches() {
		lowest := slices.IndexFunc(stretch, holdsBlock)
		if lowest < 0 {
			continue
		}
		// A reservation ends in memory that is not committed yet. What lies beyond
		// that, at either end, is a neighbour: most often a large block of malloc's.
		start, end := 0, len(stretch)
		for start < lowest && !stretch[start].inaccessible() {
			start++
		}
		for !stretch[end-1].inaccessible() && !holdsBlock(stretch[end-1]) {
			end--
		}
		heap, bookkeeping = append(heap, stretch[lowest:end]...), append(bookkeeping, stretch[start:lowest]...)
	}
	return heap, bookkeeping
}
