package mono

import (
	"math/bits"
	"slices"

	"github.com/heapsnap/heapsnap/snapshot"
)

const (
	defaultNursery = 4 << 20
	maxNursery     = 1 << 35 // SGen's own limit
)

// A nursery gathers the evidence for where the nursery is: the young objects of
// heapshots, and the addresses that minor collections moved objects from. It is a
// power of two in size, is aligned to that size, and never moves.
type nursery struct {
	given     uint64
	low, high snapshot.Address // the first and the last byte known to be in it
}

func (n *nursery) include(object snapshot.Address, size uint64) {
	if n.high == 0 {
		n.low = object
	}
	n.low, n.high = min(n.low, object), max(n.high, object, object+snapshot.Address(max(size, 1)-1))
}

// extent returns the given size if the evidence allows it. The estimate is the
// default size, grown to cover the evidence or shrunk to miss the other blocks.
// The size is 0 if nothing says where the nursery is.
func (n *nursery) extent(others []snapshot.Block) (start snapshot.Address, size uint64, estimated bool) {
	spanBits := bits.Len64(uint64(n.low ^ n.high))
	if n.high == 0 || spanBits >= bits.Len64(maxNursery) {
		return 0, 0, true
	}
	least := uint64(1) << spanBits
	startFor := func(size uint64) snapshot.Address { return n.low &^ snapshot.Address(size-1) }
	overlaps := func(size uint64) bool {
		return slices.ContainsFunc(others, func(block snapshot.Block) bool { return uint64(block.Address-startFor(size)) < size })
	}
	if n.given >= least && !overlaps(n.given) {
		return startFor(n.given), n.given, false
	}
	size = max(least, defaultNursery)
	for size > least && overlaps(size) {
		size /= 2
	}
	return startFor(size), size, true
}
