package spur

import (
	"context"
	"slices"
	"sort"
)

// A walk finds each object from the size of the one before. So one bad size sends it
// astray, and it meets its first fault far from the damage. A survey walks a corrupt
// heap again, with a second witness:
//
//  1. It follows the pointers from the roots and the free lists, with no help from the
//     walk, and marks each object that it comes to whose header fits its class.
//  2. It walks again. An object is sound if its header fits, and no marked one lies
//     inside it.
//  3. At the first that is not, it leaves a gap up to the next marked object.
type survey struct {
	*memory
	hiddenRoots object
	// wanted has the headers that a pointer leads to, and marked the first bytes of the
	// sound objects among those.
	wanted, marked objectSet
	// listsBroken means that a free list leads to no chunk, so sound ones may be unmarked.
	listsBroken bool
}

// A gap is a stretch of a segment that cannot be read as objects.
type gap struct {
	start, end int    // in data
	after      object // the last sound object or free chunk before it, or none
	references int    // that lead into it
}

// resurveyed returns the memory with gaps where its chain of objects breaks, or nil if
// it has none.
func (img *image) resurveyed(ctx context.Context) *memory {
	m := *img.memory
	m.objects, m.chunks, m.starts = nil, nil, m.newSet()
	m.segments = slices.Clone(m.segments)
	m.problems, m.losses = m.beforeWalk.problems.clone(), slices.Clip(m.losses[:m.beforeWalk.losses])
	s := survey{memory: &m, hiddenRoots: img.hiddenRoots, wanted: m.newSet(), marked: m.newSet()}
	for list := range min(m.slotCount(img.freeLists), 8*m.wordSize) {
		s.traceChunks(m.word(img.freeLists, list))
	}
	s.traceObjects(pointer(m.specials), pointer(img.address(img.hiddenRoots)))
	for i := range m.segments {
		if ctx.Err() != nil {
			return nil
		}
		m.segments[i].unreadable = 0
		s.walk(m.segments[i])
	}
	if len(m.gaps) == 0 {
		return nil
	}
	if len(img.losses) > len(m.losses) {
		first := m.gaps[0]
		m.skip("%d bytes of the image could not be read, because the object at %#x is corrupt; heapsnap verify says more",
			first.end-first.start, m.address(object(first.start)))
	}
	m.byAddress = slices.SortedStableFunc(slices.Values(m.segments), bySegmentAddress)
	m.followForwarders()
	return &m
}

func (s *survey) traceChunks(waiting ...pointer) {
	const nextSlot, smallerSlot, largerSlot = 0, 3, 4
	for len(waiting) > 0 {
		p := waiting[len(waiting)-1]
		waiting = waiting[:len(waiting)-1]
		if at := s.place(p); at == none || !s.wanted.add(at) {
			continue
		}
		o := s.whole(p)
		if h := s.header(o); h == 0 || h.classIndex() != freeChunkIndex {
			s.listsBroken = true
			continue
		}
		s.marked.add(o - object(s.prefix(o)))
		waiting = append(waiting, s.word(o, nextSlot))
		if s.size(o) >= 8*s.wordSize*unit {
			waiting = append(waiting, s.word(o, smallerSlot), s.word(o, largerSlot))
		}
	}
}

func (s *survey) traceObjects(waiting ...pointer) {
	for len(waiting) > 0 {
		p := waiting[len(waiting)-1]
		waiting = waiting[:len(waiting)-1]
		if at := s.place(p); at == none || !s.wanted.add(at) {
			continue
		}
		o := s.whole(p)
		if o == none || s.header(o).classIndex() == freeChunkIndex || !s.headerFits(o) {
			continue
		}
		s.marked.add(o - object(s.prefix(o)))
		if s.isForwarder(o) {
			waiting = append(waiting, pointer(wordAt(s.data, int(o)+unit, s.wordSize)))
		}
		for slot, end := s.pointerSlots(o); slot < end; slot++ {
			// Objects that overlap would otherwise have the same slots read again and again.
			if s.marked.has(o + object(unit+slot*s.wordSize)) {
				break
			}
			waiting = append(waiting, s.word(o, slot))
		}
	}
}

// whole returns the object that a pointer leads to, if all of it lies in a segment.
func (s *survey) whole(p pointer) object {
	o := s.place(p)
	if o == none {
		return none
	}
	in := s.segmentOf(o)
	if in.end-int(o) < 2*unit || int(o)-s.prefix(o) < in.start {
		return none
	}
	if found, _, _ := s.objectFrom(int(o)-s.prefix(o), in.end); found != o {
		return none
	}
	return o
}

func (s *survey) headerFits(o object) bool {
	const firstPunIndex = 16
	switch h := s.header(o); {
	case h == 0 || h.has(unusedBits):
		return false
	case h.classIndex() == freeChunkIndex:
		return s.marked.has(o-object(s.prefix(o))) || s.listsBroken && !s.wanted.has(o)
	case h.hidden():
		return h.classIndex() >= firstPunIndex || s.isForwarder(o)
	}
	return s.fitsClass(o)
}

// fitsClass gives an object the benefit of the doubt where its class is itself damaged.
func (s *survey) fitsClass(o object) bool {
	h := s.header(o)
	// The first object is nil, which fills the unused entries.
	unused := pointer(s.segments[0].address)
	page := s.word(s.hiddenRoots, h.classIndex()/classPageSlots)
	entry := s.word(s.whole(page), h.classIndex()%classPageSlots)
	if page == unused || entry == unused {
		return false
	}
	shape, ok := s.integer(s.whole(entry), formatSlot)
	if !ok {
		return true
	}
	named, f := int(shape&0xffff), format(shape>>16&31).family()
	return h.format().family() == f && (f > namedSlots || s.slotCount(o) == named)
}

func (s *survey) walk(in segment) {
	var last, beforeLast object
	for offset := in.start; offset < in.end; {
		// The size of a large object is the first thing that an overrun into it changes. If
		// nothing points here, this may be the inside of one that has shrunk.
		pointedAt := s.wanted.has(object(offset)) || s.wanted.has(object(offset+unit))
		shrunk := !pointedAt && s.prefix(last) > 0 && s.isBuffer(beforeLast) && (s.isPinnedBuffer(beforeLast) || !s.isPinnedBuffer(last))

		o, size, fault := s.objectFrom(offset, in.end)
		if fault == "" && s.nextMarked(offset+unit, offset+size) == offset+size {
			// Where only a header is wrong and no buffer is to blame, the checks of objects
			// say more about it than a gap would.
			if s.headerFits(o) || !shrunk && !s.isPinnedBuffer(last) && s.header(o) != 0 && s.goesOn(offset+size, in) {
				s.addObject(o)
				offset, beforeLast, last = offset+size, last, o
				continue
			}
		}
		if shrunk {
			s.removeLast(last)
			offset, last = int(last)-unit, beforeLast
		}
		end := s.nextMarked(offset+unit, in.end)
		s.gaps = append(s.gaps, gap{start: offset, end: end, after: last})
		offset, beforeLast, last = end, none, none
	}
}

// goesOn reports whether a sound header, or the end of the segment, is at an offset.
func (s *survey) goesOn(offset int, in segment) bool {
	next, _, _ := s.objectFrom(offset, in.end)
	return offset == in.end || s.headerFits(next)
}

// nextMarked returns the first marked offset in a range, or else its end.
func (s *survey) nextMarked(offset, end int) int {
	const wordBytes = 64 * unit
	for offset < end && !s.marked.has(object(offset)) {
		if offset%wordBytes == 0 && s.marked[offset/wordBytes] == 0 {
			offset += wordBytes
		} else {
			offset += unit
		}
	}
	return min(offset, end)
}

func (s *survey) removeLast(o object) {
	s.starts.remove(o)
	if s.header(o).classIndex() == freeChunkIndex {
		s.chunks = s.chunks[:len(s.chunks)-1]
	} else {
		s.objects = s.objects[:len(s.objects)-1]
	}
}

// isBuffer reports whether an object has only bytes or words, as what native code is lent does.
func (m *memory) isBuffer(o object) bool {
	h := m.header(o)
	return o != none && !h.hidden() && h.format() >= words64 && h.format() < compiledCode
}

func (m *memory) isPinnedBuffer(o object) bool { return m.isBuffer(o) && m.header(o).has(pinnedBit) }

// gapAt returns the gap that a pointer leads into, or nil.
func (m *memory) gapAt(p pointer) *gap {
	if len(m.gaps) == 0 {
		return nil
	}
	offset := int(m.place(p))
	i := sort.Search(len(m.gaps), func(i int) bool { return m.gaps[i].end > offset })
	if i == len(m.gaps) || m.gaps[i].start > offset {
		return nil
	}
	return &m.gaps[i]
}
