package dotnet

import (
	"cmp"
	"slices"
	"sort"

	"github.com/heapsnap/heapsnap/internal/limit"
	"github.com/heapsnap/heapsnap/snapshot"
)

func (t *Translator) generationRange(f *fields) {
	space, start, used, reserved := spaceGen0+snapshot.SpaceID(f.U8()), f.Pointer(), f.U64(), f.U64()
	c := t.gc
	if c == nil || !f.OK() || space > spacePinned {
		return
	}
	if reserved = max(reserved, used); reserved > limit.ObjectBytes || start+reserved < start {
		t.damage("a generation is larger than any heap")
		return
	}
	t.addTraits(snapshot.HasMoveEvents | snapshot.HasBlockEvents) // one keyword gives ranges and moves
	block := snapshot.Block{Address: snapshot.Address(start), Used: used, Reserved: reserved, Space: space}
	if c.announced {
		c.after = append(c.after, c.order.place(block))
	} else {
		c.before = append(c.before, block)
	}
}

// A blockOrder numbers ranges as they come, which is the order in which the
// collector compacts them. No field names a range's heap. But each heap lists
// its generations from the oldest down, so a rise starts the next heap.
type blockOrder struct{ last snapshot.Block }

func (o *blockOrder) place(block snapshot.Block) snapshot.Block {
	block.Heap, block.Rank = o.last.Heap, o.last.Rank+1
	if block.Space > o.last.Space {
		block.Heap, block.Rank = o.last.Heap+1, 1
	}
	o.last = block
	return block
}

// tidy sorts ranges by address, and drops those that are told twice.
func tidy(ranges []snapshot.Block) []snapshot.Block {
	slices.SortStableFunc(ranges, func(a, b snapshot.Block) int {
		return cmp.Or(cmp.Compare(a.Address, b.Address), cmp.Compare(a.Reserved, b.Reserved))
	})
	return slices.CompactFunc(ranges, func(a, b snapshot.Block) bool {
		return a.Address == b.Address && a.Reserved == b.Reserved && a.Used == b.Used && a.Space == b.Space
	})
}

// rangeAt returns the range, of a tidy set, that has reserved an address.
func rangeAt(ranges []snapshot.Block, address snapshot.Address) (snapshot.Block, bool) {
	i := sort.Search(len(ranges), func(i int) bool { return ranges[i].Address > address }) - 1
	if i < 0 || uint64(address-ranges[i].Address) >= ranges[i].Reserved {
		return snapshot.Block{}, false
	}
	return ranges[i], true
}

// blocksOf turns tidy ranges into blocks. A region is a block. The older
// collector keeps three generations back to back in one segment, and slides
// objects across their borders, so that segment is one block too.
func blocksOf(ranges []snapshot.Block) []snapshot.Block {
	blocks := make([]snapshot.Block, 0, len(ranges))
	for i, next := range ranges {
		if i == 0 || next.Space >= ranges[i-1].Space || ranges[i-1].Space > spaceGen2 ||
			ranges[i-1].Address+snapshot.Address(ranges[i-1].Used) != next.Address {
			blocks = append(blocks, next)
			continue
		}
		segment := &blocks[len(blocks)-1]
		segment.Space, segment.Reserved, segment.Used = spaceEphemeral, segment.Used+next.Reserved, segment.Used+next.Used
	}
	return blocks
}
