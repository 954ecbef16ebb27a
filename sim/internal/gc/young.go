package gc

import (
	"github.com/heapsnap/heapsnap/internal/compact"
	"github.com/heapsnap/heapsnap/snapshot"
)

// addCopyingSpace makes a young space of one block.
func (h *Heap) addCopyingSpace(name string, minGap uint32) *space {
	size := roundUp(h.config.Young, pageSize)
	s := h.addSpace(snapshot.Space{Name: name, Policy: snapshot.Copies, MinGap: minGap}, 0, size)
	b := h.takeBlock(s, size)
	s.free.add(b, b.Span)
	return s
}

// scavenge copies the survivors of a copying space to where promote finds room.
// The pinned ones stay, and so do those for which there is none.
func (h *Heap) scavenge(s *space, promote func(size uint64) (place, bool)) {
	b := s.blocks[0]
	var staying []compact.Span
	h.drain(b, func(id ID, o *Object) {
		if !o.is(pinned) {
			if to, ok := promote(uint64(o.Size)); ok {
				h.move(id, o, to)
				return
			}
		}
		h.stay(id, o, b)
		staying = append(staying, o.span())
	})
	s.free.reset()
	usable, _ := compact.Fragments(b.Span, staying, uint64(s.MinGap))
	for _, fragment := range usable {
		s.free.add(b, fragment)
	}
}

// nowhere is a promotion that finds no room.
func nowhere(uint64) (place, bool) { return place{}, false }
