package gc

import "github.com/heapsnap/heapsnap/internal/compact"

// A gap is free room in a block.
type gap struct {
	compact.Span
	block *block
}

// A freeList hands out the first gap that is large enough, in the order in which
// the gaps were added. If that would leave a sliver, it hands out the first that
// leaves minRest. A tournament tree finds either in logarithmic time.
type freeList struct {
	minRest   uint64 // an allocation fills its gap, or leaves at least this
	dropBelow uint64 // a gap that shrinks below this is given up

	gaps []gap
	// largest[n] is the largest gap under node n. The root is node 1, and the
	// second half of the nodes are the gaps themselves.
	largest []uint64

	// Most requests go where the last one went, so the tree learns of that gap's
	// size only before the next search. No gap before it is larger than earlier.
	current int
	earlier uint64
}

func (f *freeList) reset() { f.gaps, f.largest, f.current, f.earlier = f.gaps[:0], nil, 0, 0 }

func (f *freeList) add(b *block, room compact.Span) {
	if room.Size == 0 {
		return
	}
	f.gaps = append(f.gaps, gap{room, b})
	if 2*len(f.gaps) <= len(f.largest) {
		f.update(len(f.gaps) - 1)
		return
	}
	f.largest = make([]uint64, max(2, 2*len(f.largest)))
	for i := range f.gaps {
		f.update(i)
	}
}

func (f *freeList) update(i int) {
	node := len(f.largest)/2 + i
	f.largest[node] = f.gaps[i].Size
	for node /= 2; node > 0; node /= 2 {
		f.largest[node] = max(f.largest[2*node], f.largest[2*node+1])
	}
}

// take returns room for size bytes, in any block.
func (f *freeList) take(size uint64) (place, bool) {
	if len(f.gaps) == 0 {
		return place{}, false
	}
	if size > f.earlier && f.fits(f.current, size) || f.seek(size) && (f.fits(f.current, size) || f.seek(size+f.minRest)) {
		return f.carve(f.current, size), true
	}
	return place{}, false
}

// takeIn returns room in a block that suits.
func (f *freeList) takeIn(suits func(*block) bool, size uint64) (place, bool) {
	if len(f.gaps) == 0 || !f.seek(size) {
		return place{}, false
	}
	for i := f.current; i < len(f.gaps); i++ {
		if f.fits(i, size) && suits(f.gaps[i].block) {
			at := f.carve(i, size)
			f.update(i)
			return at, true
		}
	}
	return place{}, false
}

func (f *freeList) fits(i int, size uint64) bool {
	return f.gaps[i].Size == size || f.gaps[i].Size >= size+f.minRest
}

func (f *freeList) carve(i int, size uint64) place {
	g := &f.gaps[i]
	at := place{g.block, g.Start}
	g.Start += size
	g.Size -= size
	if g.Size < f.dropBelow {
		g.Size = 0
	}
	return at
}

// seek makes the first gap of at least size the current one, if there is one.
func (f *freeList) seek(size uint64) bool {
	if f.update(f.current); f.largest[1] < size {
		return false
	}
	node, leaves := 1, len(f.largest)/2
	for f.earlier = 0; node < leaves; {
		if node *= 2; f.largest[node] < size {
			f.earlier = max(f.earlier, f.largest[node])
			node++
		}
	}
	f.current = node - leaves
	return true
}
