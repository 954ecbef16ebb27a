package mono

import (
	"cmp"
	"slices"

	"github.com/heapsnap/heapsnap/snapshot"
)

// A blockHistory derives block events from the difference between heapshots. A
// block that came and went between two of them is never seen.
type blockHistory struct {
	out   *output
	known []snapshot.Block // allocated and not yet freed, in address order
}

func (h *blockHistory) update(blocks []snapshot.Block, pins []snapshot.Pin) {
	h.out.saw(snapshot.HasBlockEvents)
	pinned := make([]snapshot.Address, len(pins))
	for i, pin := range pins {
		pinned[i] = pin.Object
	}
	slices.Sort(pinned)

	var kept []snapshot.Block
	for _, old := range h.known {
		now, found := blockAt(blocks, old.Address)
		switch {
		case found && now.Reserved == old.Reserved:
			if now.Space != old.Space {
				h.write(snapshot.EventBlockReassign, now)
			}
			kept = append(kept, now)
		case holdsAny(old, pinned):
			// Its memory was reused, and the new pin there is in the stream already.
			// To free the block now would read as freeing it under that pin.
			kept = append(kept, old)
		default:
			h.write(snapshot.EventBlockFree, old)
		}
	}
	h.known = kept
	for _, block := range blocks {
		if _, found := blockAt(kept, block.Address); !found {
			h.write(snapshot.EventBlockAlloc, block)
			h.known = append(h.known, block)
		}
	}
	slices.SortStableFunc(h.known, func(a, b snapshot.Block) int { return cmp.Compare(a.Address, b.Address) })
}

func (h *blockHistory) write(kind snapshot.EventKind, block snapshot.Block) {
	h.out.emit(snapshot.Event{Kind: kind, Address: block.Address, Size: block.Reserved, Space: block.Space, Flags: snapshot.Derived})
}

func blockAt(sorted []snapshot.Block, address snapshot.Address) (snapshot.Block, bool) {
	i, found := slices.BinarySearchFunc(sorted, address, func(block snapshot.Block, address snapshot.Address) int {
		return cmp.Compare(block.Address, address)
	})
	if !found {
		return snapshot.Block{}, false
	}
	return sorted[i], true
}

func holdsAny(block snapshot.Block, sorted []snapshot.Address) bool {
	i, _ := slices.BinarySearch(sorted, block.Address)
	return i < len(sorted) && uint64(sorted[i]-block.Address) < block.Reserved
}
