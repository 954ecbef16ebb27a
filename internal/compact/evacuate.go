package compact

import (
	"cmp"
	"slices"
)

// SGen evacuates a size class when more than five of its unpinned blocks are,
// taken together, under two thirds full.
const (
	evacuationMinBlocks = 5
	evacuationPerMille  = 666
)

// A SlotBlock is a block of one size class.
type SlotBlock struct {
	Live   uint64 // slots that hold a survivor
	Pinned bool   // one pin exempts the whole block
}

// Evacuate returns the indices, ascending, of the blocks of one size class that
// a collection frees: the empty ones and, if the class is sparse, all but the
// fullest unpinned ones that it takes to hold the unpinned blocks' survivors.
func Evacuate(blocks []SlotBlock, slotsPerBlock uint64) []int {
	var freed, movable []int
	var live uint64
	for i, block := range blocks {
		switch {
		case block.Live == 0:
			freed = append(freed, i)
		case !block.Pinned:
			movable = append(movable, i)
			live += block.Live
		}
	}
	capacity := uint64(len(movable)) * slotsPerBlock
	if len(movable) <= evacuationMinBlocks || live*1000 >= capacity*evacuationPerMille {
		return freed
	}
	slices.SortStableFunc(movable, func(a, b int) int { return cmp.Compare(blocks[b].Live, blocks[a].Live) })
	needed := min((live+slotsPerBlock-1)/slotsPerBlock, uint64(len(movable)))
	freed = append(freed, movable[needed:]...)
	slices.Sort(freed)
	return freed
}
