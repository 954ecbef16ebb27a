package dotnet

import "github.com/heapsnap/heapsnap/snapshot"

// A history is the runtime's own account of a collection.
type history struct {
	known     bool
	compacted bool
	heaps     int
	heapsSeen int
	footprint uint64
	free      uint64
}

func (t *Translator) globalHistory(f *fields) {
	f.U64()
	heaps := int32(f.U32())
	f.Bytes(3 * 4) // generation, reductions, reason
	mechanisms := f.U32()
	if c := t.running(); c != nil && f.OK() {
		c.history.known, c.history.heaps, c.history.compacted = true, int(heaps), mechanisms&compactedBit != 0
	}
}

func (t *Translator) perHeapHistory(f *fields) {
	c, pointer := t.running(), t.header.PointerSize
	header := clrInstanceIDFieldSize + 7*pointer + 6*4
	if c == nil || f.Len() < header {
		return
	}
	f.Bytes(uint64(header))
	for range f.Count(10 * pointer) { // generations
		f.Bytes(uint64(3 * pointer)) // the next three, before the collection
		c.history.footprint += f.Pointer()
		c.history.free += f.Pointer() + f.Pointer() // on the free list, and too small for it
		f.Bytes(uint64(4 * pointer))
	}
	c.history.heapsSeen++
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
	free = snapshot.Figure{Kind: snapshot.FigureFreeBytes, Value: h.free}
	footprint = snapshot.Figure{Kind: snapshot.FigureFootprint, Value: h.footprint}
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
	return free, footprint, h.known && h.heapsSeen == h.heaps && len(c.after) > 0
}
