package verify

import (
	"github.com/google/btree"

	"github.com/heapsnap/heapsnap/snapshot"
)

// At least the latest rememberedFrees blocks are remembered, and at most twice as many.
const rememberedFrees = 1 << 16

// A blockTable follows the blocks that are allocated, and the latest freed.
type blockTable struct {
	live               *btree.BTreeG[snapshot.Block]
	freed, freedBefore map[snapshot.Address]bool
}

func newBlockTable() blockTable {
	less := func(a, b snapshot.Block) bool { return a.Address < b.Address }
	return blockTable{live: btree.NewG(treeDegree, less), freed: make(map[snapshot.Address]bool)}
}

func (l *blockTable) take(b snapshot.Block) { l.live.ReplaceOrInsert(b) }

func (l *blockTable) at(address snapshot.Address) (snapshot.Block, bool) {
	return l.live.Get(snapshot.Block{Address: address})
}

func (l *blockTable) holding(address snapshot.Address) (block snapshot.Block, ok bool) {
	l.live.DescendLessOrEqual(snapshot.Block{Address: address}, func(b snapshot.Block) bool {
		block, ok = b, uint64(address-b.Address) < b.Reserved
		return false
	})
	return block, ok
}

func (l *blockTable) reassign(address snapshot.Address, space snapshot.SpaceID) {
	if b, live := l.at(address); live {
		b.Space = space
		l.take(b)
	}
}

func (l *blockTable) free(address snapshot.Address) {
	l.live.Delete(snapshot.Block{Address: address})
	if len(l.freed) == rememberedFrees {
		l.freedBefore, l.freed = l.freed, make(map[snapshot.Address]bool)
	}
	l.freed[address] = true
}

func (l *blockTable) wasFreed(address snapshot.Address) bool {
	return l.freed[address] || l.freedBefore[address]
}
