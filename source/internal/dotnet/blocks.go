package dotnet

import (
	"slices"

	"github.com/heapsnap/heapsnap/internal/limit"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A blockTable follows blocks over time. The runtime reports only some of the
// regions that it takes and gives back; the ranges of each collection show the rest.
type blockTable struct {
	live         map[snapshot.Address]liveBlock
	freed        []snapshot.Address // by the collection under way
	hasEphemeral bool
}

type liveBlock struct {
	reserved uint64
	space    snapshot.SpaceID
}

func (t *Translator) segmentCreated(f *fields) {
	address, size, kind := snapshot.Address(f.U64()), f.U64(), f.U32()
	kinds := [...]snapshot.SpaceID{0: spaceGen0, 1: spaceLarge, 3: spacePinned} // 2 is frozen, and no part of the heap
	if !f.OK() || kind >= uint32(len(kinds)) || kinds[kind] == 0 || size > limit.ObjectBytes {
		return
	}
	if _, live := t.blocks.live[address]; !live {
		t.running()
		t.allocBlock(snapshot.Block{Address: address, Reserved: size, Space: kinds[kind]}, 0)
	}
}

func (t *Translator) segmentFreed(f *fields) {
	address := snapshot.Address(f.U64())
	if t.running() != nil {
		t.blocks.freed = append(t.blocks.freed, address) // once its survivors have left
		return
	}
	t.freeBlock(address, 0)
}

func (t *Translator) allocBlock(block snapshot.Block, flags snapshot.EventFlags) {
	if _, live := t.blocks.live[block.Address]; !live {
		t.blocks.live[block.Address] = liveBlock{block.Reserved, block.Space}
		t.emit(snapshot.Event{Kind: snapshot.EventBlockAlloc, Address: block.Address, Size: block.Reserved, Space: block.Space, Flags: flags})
	}
}

func (t *Translator) freeBlock(address snapshot.Address, flags snapshot.EventFlags) {
	if block, live := t.blocks.live[address]; live {
		delete(t.blocks.live, address)
		t.emit(snapshot.Event{Kind: snapshot.EventBlockFree, Address: address, Size: block.reserved, Space: block.space, Flags: flags})
	}
}

// settleBlocks records what a collection did to the blocks.
func (t *Translator) settleBlocks(c *collection) {
	for _, address := range t.blocks.freed {
		if _, usedAgain := rangeAt(c.after, address); !usedAgain {
			t.freeBlock(address, 0)
		}
	}
	t.blocks.freed = t.blocks.freed[:0]
	t.reconcileBlocks(c, c.after)
}

// reconcileBlocks derives the events that lead to a set of a collection's ranges.
func (t *Translator) reconcileBlocks(c *collection, ranges []snapshot.Block) {
	blocks := blocksOf(ranges)
	t.defineEphemeral(blocks)
	if len(blocks) == 0 || c.spoiled != "" {
		return
	}
	for _, address := range t.blocks.absentFrom(blocks) {
		t.freeBlock(address, snapshot.Derived)
	}
	for _, block := range blocks {
		if old, live := t.blocks.live[block.Address]; live && old.space != block.Space {
			t.blocks.live[block.Address] = liveBlock{old.reserved, block.Space}
			t.emit(snapshot.Event{Kind: snapshot.EventBlockReassign, Address: block.Address, Space: block.Space, Flags: snapshot.Derived})
		}
		t.allocBlock(block, snapshot.Derived)
	}
}

func (b *blockTable) absentFrom(blocks []snapshot.Block) (absent []snapshot.Address) {
	for address := range b.live {
		if block, ok := rangeAt(blocks, address); !ok || block.Address != address {
			absent = append(absent, address)
		}
	}
	slices.Sort(absent)
	return absent
}

func (t *Translator) defineEphemeral(blocks []snapshot.Block) {
	isEphemeral := func(b snapshot.Block) bool { return b.Space == spaceEphemeral }
	if !t.blocks.hasEphemeral && slices.ContainsFunc(blocks, isEphemeral) {
		t.blocks.hasEphemeral = true
		t.out.Space(EphemeralSpace(uint32(t.header.PointerSize)))
	}
}
