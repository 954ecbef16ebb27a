package dotnet

import "github.com/heapsnap/heapsnap/snapshot"

// A history is the runtime's own account of a collection.
type history struct {
	number    uint32 // of a background collection, until its totals are recorded
	known     bool
	compacted bool
	heaps     int
	heapsSeen int
	budget    uint64 // for generation 0, over all heaps

	before [spacePinned + 1]sizes // by space, and under 0 of all
	after  sizes

	// The runtime tells what it has committed as a collection starts, and as a blocking one ends.
	committedBefore, committedAfter uint64
}

type sizes struct{ footprint, free uint64 }

func (s *sizes) add(more sizes) {
	s.footprint += more.footprint
	s.free += more.free
}

// whole reports whether every heap has told its sizes.
func (h *history) whole() bool { return h.known && h.heapsSeen == h.heaps }

// openHistory returns that of the blocking collection under way, or else of the
// background one. It is nil between collections.
func (t *Translator) openHistory() *history {
	switch {
	case t.gc != nil:
		return &t.gc.history
	case t.backgroundHistory.number != 0:
		return &t.backgroundHistory
	}
	return nil
}

func (t *Translator) globalHistory(f *fields) {
	budget, heaps := f.U64(), int32(f.U32())
	f.Bytes(3 * 4) // generation, reductions, reason
	mechanisms := f.U32()
	t.running()
	if h := t.openHistory(); h != nil && f.OK() {
		h.known, h.heaps, h.compacted = true, int(heaps), mechanisms&compactedBit != 0
		h.budget = budget * uint64(max(heaps, 0))
	}
}

func (t *Translator) perHeapHistory(f *fields) {
	t.running()
	h, pointer := t.openHistory(), t.header.PointerSize
	header := clrInstanceIDFieldSize + 7*pointer + 6*4
	if h == nil || f.Len() < header {
		return
	}
	f.Bytes(uint64(header))
	readSizes := func() sizes {
		return sizes{footprint: f.Pointer(), free: f.Pointer() + f.Pointer()} // on the free list, and too small for it
	}
	for generation := range f.Count(10 * pointer) {
		before := readSizes()
		h.before[0].add(before)
		if space := int(spaceGen0) + generation; space < len(h.before) {
			h.before[space].add(before)
		}
		h.after.add(readSizes())
		f.Bytes(uint64(4 * pointer))
	}
	h.heapsSeen++
	t.settleBackground()
}

// settleBackground records a background collection's totals once it has both
// ended and told them. The server collector does that in this order, and the
// workstation collector in the other.
func (t *Translator) settleBackground() {
	if h := &t.backgroundHistory; h.number != 0 && t.background == 0 && h.whole() {
		t.recordTotals(h.number, h)
		*h = history{}
	}
}

// committedUsage counts as the runtime's TotalCommittedBytes does: without its
// own tables, and without the regions that it is about to give back.
func (t *Translator) committedUsage(f *fields) {
	f.Bytes(4 + 2) // size, version
	inUse, _, inFreeRegions := f.U64(), f.U64(), f.U64()
	h := t.openHistory()
	switch {
	case h == nil || !f.OK():
	case h.known:
		h.committedAfter = inUse + inFreeRegions
	default:
		h.committedBefore = inUse + inFreeRegions
	}
}

func (h *history) aftermath() snapshot.Aftermath {
	switch {
	case !h.known:
		return snapshot.AfterUnknown
	case h.compacted:
		return snapshot.AfterCompaction
	}
	return snapshot.AfterSweep
}

// figures returns the runtime's free bytes and footprint, if every heap told its own.
func (c *collection) figures() (free, footprint snapshot.Figure, ok bool) {
	h := &c.history
	free = snapshot.Figure{Kind: snapshot.FigureFreeBytes, Value: h.after.free}
	footprint = snapshot.Figure{Kind: snapshot.FigureFootprint, Value: h.after.footprint}
	if len(blocksOf(c.after)) < len(c.after) {
		// In segments, each generation starts with a marker of 24 or 32 bytes, which the
		// runtime does not call free.
		free.Slack = uint64(64 * len(c.after))
	}
	if !h.compacted {
		// After a sweep the runtime's figure runs high, by about 24 bytes for each piece
		// that threads allocated from. A piece is 8 KiB, or with many threads 1 KiB.
		free.Slack += 64 << 10
		for _, block := range c.before {
			free.Slack += block.Used / 32
		}
	}
	return free, footprint, h.whole() && len(c.after) > 0
}

// tracingCommits is more than the runtime commits for the objects that it makes
// when a trace starts. The mappings from before that leave them out.
const tracingCommits = 2 << 20

// recordMemory adds to a snapshot what the process was like before its collection.
func (t *Translator) recordMemory(c *collection) {
	h := &c.history
	committed := h.committedBefore
	if reading := t.request.reading; reading != nil {
		for _, figure := range reading.Figures(c.before) {
			t.out.Figure(figure)
		}
		if mapped := reading.Committed(c.before); 0 < mapped && mapped < committed && committed-mapped <= tracingCommits {
			committed = mapped
		}
	}
	if committed > 0 {
		t.out.Figure(snapshot.Figure{Kind: snapshot.FigureCommitted, Value: committed})
	}
	if h.whole() {
		t.out.Figure(snapshot.Figure{Kind: snapshot.FigureAllocationBudget, Value: h.budget})
		for space, before := range h.before {
			t.out.Figure(snapshot.Figure{Kind: snapshot.FigureFootprintBefore, Space: snapshot.SpaceID(space), Value: before.footprint})
			t.out.Figure(snapshot.Figure{Kind: snapshot.FigureFreeBytesBefore, Space: snapshot.SpaceID(space), Value: before.free})
		}
	}
}

// recordTotals follows a collection's end with the sizes that its history gave.
func (t *Translator) recordTotals(number uint32, h *history) {
	if h.whole() {
		t.emit(snapshot.Event{Kind: snapshot.EventFreeBytes, ID: uint64(number), Size: h.after.free})
	}
	if h.committedAfter > 0 {
		t.emit(snapshot.Event{Kind: snapshot.EventCommitted, ID: uint64(number), Size: h.committedAfter})
	}
}
