package mono

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/heapsnap/heapsnap/snapshot"
)

// The spaces.
const (
	spaceNursery snapshot.SpaceID = 1 + iota
	spaceMajor
	spaceImmobile
	spaceLarge
)

const (
	blockBytes       = 16 << 10
	usualBlockHeader = 304
	largestSlot      = 8000 // anything larger is a large object
	objectAlignment  = 8
	smallestFragment = 512 // the nursery does not reuse smaller gaps
)

// A layout rebuilds SGen's blocks, which the log leaves out, from where the objects
// of a heapshot lie.
type layout struct {
	out     *output
	nursery nursery
	history blockHistory
	spaces  map[snapshot.SpaceID]snapshot.Space // as last sent
	noted   map[string]bool

	blocks   map[snapshot.Address]*slotBlock
	current  *slotBlock // the latest object's
	large    map[snapshot.Address]uint64
	youngEnd snapshot.Address
}

// A slotBlock is a major block. In it, an object's size is that of its slot.
type slotBlock struct {
	address    snapshot.Address
	first, end snapshot.Address // of the objects seen
	slot       uint64
	vtable     uint64 // of the first object
	mixed      bool   // its objects differ in size
	immobile   bool
}

func newLayout(out *output, nurserySize uint64) layout {
	l := layout{
		out: out, nursery: nursery{given: nurserySize}, history: blockHistory{out: out},
		spaces: make(map[snapshot.SpaceID]snapshot.Space), noted: make(map[string]bool),
	}
	l.reset()
	return l
}

func (l *layout) reset() {
	l.blocks, l.large = make(map[snapshot.Address]*slotBlock), make(map[snapshot.Address]uint64)
	l.current, l.youngEnd = nil, 0
}

func blockOf(object snapshot.Address) snapshot.Address { return object &^ (blockBytes - 1) }

func (l *layout) place(object snapshot.Address, size, vtable uint64, young bool) {
	end := object + snapshot.Address(size)
	switch {
	case young:
		l.nursery.include(object, size)
		l.youngEnd = max(l.youngEnd, end)
	case size > largestSlot:
		l.large[object] = size
	default:
		if l.current == nil || l.current.address != blockOf(object) {
			l.enter(object, size, vtable)
		}
		l.current.end = max(l.current.end, end)
		l.current.mixed = l.current.mixed || size != l.current.slot
	}
}

func (l *layout) enter(object snapshot.Address, size, vtable uint64) {
	if l.current = l.blocks[blockOf(object)]; l.current == nil {
		l.current = &slotBlock{address: blockOf(object), first: object, slot: size, vtable: vtable}
		l.blocks[l.current.address] = l.current
	}
}

// holds reports whether an address is in the heap.
func (l *layout) holds(object snapshot.Address) bool {
	return l.blocks[blockOf(object)] != nil || l.large[object] != 0 || object >= l.nursery.low && object < l.youngEnd
}

// neverMoves says that SGen allocated this object in a block that it never evacuates.
func (l *layout) neverMoves(object snapshot.Address) {
	if block := l.blocks[blockOf(object)]; block != nil {
		block.immobile = true
	}
}

// fits reports whether the block's objects lie on slots that start after a header.
func (b *slotBlock) fits(header uint64) bool {
	offset := uint64(b.first - b.address)
	return !b.mixed && b.slot > 0 && offset >= header && (offset-header)%b.slot == 0 && b.end-b.address <= blockBytes
}

// separateNursery serves format 15, which does not say what is young: objects that
// lie on no slot are, and so is whatever shares their nursery.
func (l *layout) separateNursery() {
	for _, block := range l.blocks {
		if !block.fits(usualBlockHeader) {
			l.nursery.include(block.first, uint64(block.end-block.first))
		}
	}
	start, size, _ := l.nursery.extent(nil)
	for address, block := range l.blocks {
		if uint64(address-start) < size {
			l.nursery.include(block.first, uint64(block.end-block.first))
			l.youngEnd = max(l.youngEnd, block.end)
			delete(l.blocks, address)
		}
	}
}

// blockHeader returns the header's size, which may differ on other platforms. It
// fails if most objects lie on no slots, as with pages over 16 KiB.
func (l *layout) blockHeader() (uint64, bool) {
	lowest := uint64(blockBytes)
	for _, block := range l.blocks {
		lowest = min(lowest, uint64(block.first-block.address))
	}
	for _, header := range []uint64{usualBlockHeader, lowest} {
		misfits := 0
		for _, block := range l.blocks {
			if !block.fits(header) {
				misfits++
			}
		}
		if misfits <= len(l.blocks)/16 {
			return header, true
		}
	}
	return 0, false
}

// write records the heapshot's blocks, and reports whether they could be rebuilt.
func (l *layout) write(classes *classTable, pins []snapshot.Pin) bool {
	header, ok := l.blockHeader()
	if !ok {
		l.note(snapshot.TopicBlocks, "The objects do not lie in 16 KiB blocks as SGen's do on x86-64, so the blocks could not be rebuilt.")
		return false
	}
	blocks := l.oldBlocks(header, classes)
	young, estimated := l.nurseryBlock(blocks)
	if young.Reserved > 0 {
		blocks = append(blocks, young)
	}
	slices.SortFunc(blocks, func(a, b snapshot.Block) int {
		return cmp.Or(cmp.Compare(a.Address, b.Address), cmp.Compare(a.Space, b.Space))
	})

	l.define(snapshot.Space{ID: spaceNursery, Name: "nursery", Policy: snapshot.Copies, Young: true, Estimated: estimated, MinGap: smallestFragment})
	l.define(snapshot.Space{ID: spaceMajor, Name: "major", Policy: snapshot.SizeClasses, BlockHeader: uint32(header)})
	l.define(snapshot.Space{ID: spaceImmobile, Name: "immobile", Policy: snapshot.NeverMoves})
	l.define(snapshot.Space{ID: spaceLarge, Name: "large", Policy: snapshot.NeverMoves})
	for _, block := range blocks {
		l.out.Block(block)
	}
	l.history.update(blocks, pins)
	return true
}

func (l *layout) oldBlocks(header uint64, classes *classTable) []snapshot.Block {
	blocks := make([]snapshot.Block, 0, len(l.blocks)+len(l.large)+1)
	addLarge := func(address snapshot.Address, size uint64) {
		blocks = append(blocks, snapshot.Block{Address: address, Reserved: size, Used: size, Space: spaceLarge})
	}
	for address, size := range l.large {
		addLarge(address, size)
	}
	for _, block := range l.blocks {
		whole := snapshot.Block{Address: block.address, Reserved: blockBytes, Used: blockBytes, Space: spaceImmobile}
		switch {
		case !block.fits(header):
			l.note(snapshot.TopicGeneral, "some small objects lie outside SGen's blocks, and are probably of 4 GiB or more: Mono records only the low 32 bits of a size")
			addLarge(block.first, uint64(block.end-block.first))
			continue
		case !block.immobile && classes.nameOf(block.vtable) != "System.RuntimeType": // compiled code holds their addresses
			whole.Space, whole.SlotSize = spaceMajor, uint32(block.slot)
		}
		blocks = append(blocks, whole)
	}
	return blocks
}

func (l *layout) nurseryBlock(others []snapshot.Block) (block snapshot.Block, estimated bool) {
	start, size, estimated := l.nursery.extent(others)
	switch {
	case size == 0:
		return block, l.nursery.given == 0
	case estimated && l.nursery.given != 0:
		l.note(snapshot.TopicGeneral, fmt.Sprintf("the objects' addresses rule out a nursery of %d bytes, so its size is estimated; check --nursery-size", l.nursery.given))
	case estimated:
		l.note(snapshot.TopicBlocks, "Mono does not record the nursery's size, so it is estimated from addresses. If MONO_GC_PARAMS set it, pass --nursery-size.")
	}
	used := min(uint64(max(l.youngEnd, start)-start), size)
	return snapshot.Block{Address: start, Reserved: size, Used: used, Space: spaceNursery}, estimated
}

func (l *layout) define(space snapshot.Space) {
	if space.Alignment = objectAlignment; l.spaces[space.ID] != space {
		l.spaces[space.ID] = space
		l.out.Space(space)
	}
}

func (l *layout) note(topic snapshot.Topic, text string) {
	if !l.noted[text] {
		l.noted[text] = true
		l.out.Note(topic, text)
	}
}
