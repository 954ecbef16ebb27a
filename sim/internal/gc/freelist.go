package gc

import "github.com/heapsnap/heapsnap/internal/compact"

// A gap is free room in a block.
type gap struct {
	compact.Span
	block *block
}

// A freeList hands out the first gap that fits, in the order in which the gaps
// were added. A tournament tree finds it in logarithmic time.
type freeList struct {
	minRest   uint64 // an allocation fills its gap, or leaves at least this
	dropBelow uint64 // a gap that shrinks below this is given up

	gaps []gap
	// largest[n] is the largest gap under node n. The root is node 1, and the
	// second half of the nodes are the gaps themselves.
	largest []uint64
}

func (f *freeList) reset() { f.gaps, f.largest = f.gaps[:0], nil }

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
func (f *freeList) take(size uint64) (place, bool) { return f.takeIn(nil, size) }

// takeIn returns room in a block that suits.
func (f *freeList) takeIn(suits func(*block) bool, size uint64) (place, bool) {
	i := f.find(1, suits, size)
	if i < 0 {
		return place{}, false
	}
	g := &f.gaps[i]
	at := place{g.block, g.Start}
	g.Start += size
	if g.Size -= size; g.Size < f.dropBelow {
		g.Size = 0
	}
	f.update(i)
	return at, true
}

func (f *freeList) find(node int, suits func(*block) bool, size uint64) int {
	if node >= len(f.largest) || f.largest[node] < size {
		return -1
	}
	if i := node - len(f.largest)/2; i >= 0 {
		rest := f.gaps[i].Size - size
		if (rest == 0 || rest >= f.minRest) && (suits == nil || suits(f.gaps[i].block)) {
			return i
		}
		return -1
	}
	if i := f.find(2*node, suits, size); i >= 0 {
		return i
	}
	return f.find(2*node+1, suits, size)
}
