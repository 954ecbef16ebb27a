package analyze

import (
	"cmp"
	"slices"
	"sort"

	"github.com/heapsnap/heapsnap/internal/compact"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A layout is where a heap's objects lie, and what the pins among them cost.
type layout struct {
	blocks    []block // in address order
	units     []*unit
	footprint uint64
	garbage   uint64 // inside and outside blocks
	trapped   uint64
}

// A block is a snapshot's block with what lies in it.
type block struct {
	snapshot.Block
	first, end object
	pinned     []pinned

	objectBytes  uint64
	garbageBytes uint64
	survivors    uint64
	survivorsEnd snapshot.Address
	holes        uint64
	largestHole  uint64
}

func (b *block) free() uint64 { return b.Used - min(b.objectBytes, b.Used) }

func (b *block) span() compact.Span {
	return compact.Span{Start: uint64(b.Address), Size: max(b.Reserved, b.Used)}
}

// layout is nil if blocks were not recorded. It also gives each pin its blame.
func (h *Heap) layout() *layout {
	if h.cachedLayout != nil || !h.hasBlocks() {
		return h.cachedLayout
	}
	l := &layout{blocks: h.placeBlocks()}
	tree := h.tree()
	for o := range object(h.len()) {
		if !tree.live(o) && !h.is(o, snapshot.Hidden) {
			l.garbage += h.size(o)
		}
	}
	immovable := h.pinTable().immovable
	from := func(o object) int {
		return sort.Search(len(immovable), func(i int) bool { return immovable[i].object >= o })
	}
	for i := range l.blocks {
		b := &l.blocks[i]
		b.pinned = immovable[from(b.first):from(b.end)]
		h.measure(b)
		l.footprint += b.Used
	}
	l.units = h.formUnits(l.blocks)
	for _, u := range l.units {
		l.trapped += u.trapped()
		u.blame(u.withPins, func(p *pinned, bytes uint64) { p.trapped += bytes })
	}
	for _, p := range immovable {
		shareEvenly(p.trapped, len(p.pins), func(i int, bytes uint64) { p.pins[i].trapped = bytes })
	}
	h.cachedLayout = l
	return l
}

// placeBlocks sorts the blocks and gives each the objects that start in it. No
// object is in two, even if a corrupt heap's blocks overlap.
func (h *Heap) placeBlocks() []block {
	blocks := make([]block, len(h.contents.blocks))
	for i, b := range h.contents.blocks {
		blocks[i].Block = b
	}
	slices.SortStableFunc(blocks, func(a, b block) int { return cmp.Or(cmp.Compare(a.Address, b.Address), cmp.Compare(a.Used, b.Used)) })
	var taken object
	for i := range blocks {
		b := &blocks[i]
		b.first = max(h.rank(b.Address), taken)
		b.end = max(h.rank(past(b.Address, b.Used)), b.first)
		taken = b.end
	}
	return blocks
}

func (h *Heap) measure(b *block) {
	tree := h.tree()
	cursor := past(b.Address, uint64(h.names.spaces[b.Space].BlockHeader))
	holeUpTo := func(address snapshot.Address) {
		if address > cursor {
			b.holes++
			b.largestHole = max(b.largestHole, uint64(address-cursor))
		}
	}
	b.survivorsEnd = b.Address
	for o := b.first; o < b.end; o++ {
		size := h.size(o)
		holeUpTo(h.addresses[o])
		cursor = max(cursor, past(h.addresses[o], size))
		b.objectBytes += size
		if tree.live(o) || h.is(o, snapshot.Hidden) {
			b.survivors++
			b.survivorsEnd = cursor
		} else {
			b.garbageBytes += size
		}
	}
	holeUpTo(past(b.Address, b.Used))
}

// blockOf returns the block that holds an object, or nil.
func (l *layout) blockOf(o object) *block {
	if l == nil {
		return nil
	}
	return blockHolding(l.blocks, o)
}

func blockHolding(blocks []block, o object) *block {
	i := sort.Search(len(blocks), func(i int) bool { return blocks[i].end > o })
	if i == len(blocks) || blocks[i].first > o {
		return nil
	}
	return &blocks[i]
}

// spaceOf returns the name of an object's space, or "" if that is unknown.
func (h *Heap) spaceOf(o object) string {
	if b := h.layout().blockOf(o); b != nil {
		return h.names.spaceName(b.Space)
	}
	if h.is(o, snapshot.Permanent) {
		return "permanent"
	}
	return ""
}
