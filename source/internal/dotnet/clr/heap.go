package clr

import (
	"context"
	"errors"
	"iter"
	"math/bits"
	"slices"
	"sort"
	"sync/atomic"
)

// A dump may leave out pages that were never written. Its heap may be larger than
// itself by so many times, and so many bytes.
const maxSparseness, freeSparseness = 64, 1 << 30

// A Heap is the result of a walk: where each object starts, and what was wrong.
type Heap struct {
	*Collector
	// Gaps are the stretches that could not be read as objects, by address.
	Gaps []Gap
	// Spills are the buffers after which the next object's header has been written to.
	Spills []Object
	// Dangling says that some reference is to an address where no object starts.
	Dangling bool

	runtime *Runtime
	// starts has a bit for each word of each region, and firstBit is where each region's begin.
	starts   bitmap
	firstBit []uint64
	// regionStarts repeats the Start of each region, since a search is faster in a small array.
	regionStarts []uint64
	last         int // the region of the latest search
}

// newHeap returns a heap in which no object has been found yet.
func (rt *Runtime) newHeap(c *Collector) (*Heap, error) {
	if len(c.Regions) == 0 {
		return nil, ErrNoHeap
	}
	h := &Heap{Collector: c, runtime: rt, firstBit: make([]uint64, len(c.Regions)+1)}
	for i, region := range c.Regions {
		h.regionStarts = append(h.regionStarts, region.Start)
		h.firstBit[i+1] = h.firstBit[i] + ((region.End-region.Start)/wordBytes/64+1)*64
		if h.firstBit[i+1]*wordBytes > freeSparseness+maxSparseness*rt.process.Size {
			return nil, errors.New("its regions are far larger than itself")
		}
	}
	h.starts = newBitmap(h.firstBit[len(c.Regions)])
	return h, nil
}

// A Gap is a stretch of a region that holds neither objects nor free space.
type Gap struct {
	Start, End uint64
	// First is the word that should have been a type. It is 0 if a thread had taken
	// the space for a new object and had not filled it in, or if zeros overwrote it.
	First uint64
	// After is the object that ends where the gap starts. Its Type is nil if there is none.
	After Object
}

type bitmap []uint64

func newBitmap(size uint64) bitmap { return make(bitmap, size/64+1) }
func (b bitmap) set(i uint64)      { b[i/64] |= 1 << (i % 64) }
func (b bitmap) has(i uint64) bool { return b[i/64]&(1<<(i%64)) != 0 }

// setShared is set for a bitmap that several goroutines write.
func (b bitmap) setShared(i uint64) {
	// Many references lead to a few objects, and cores can read one word without waiting for each other.
	if bit := uint64(1) << (i % 64); atomic.LoadUint64(&b[i/64])&bit == 0 {
		atomic.OrUint64(&b[i/64], bit)
	}
}

func (g *Region) spans(address uint64) bool { return g.Start <= address && address < g.End }

// searchRegions returns the index of the only region that may span an address.
func (h *Heap) searchRegions(address uint64) int {
	above, _ := slices.BinarySearch(h.regionStarts, address+1)
	return max(above-1, 0)
}

// regionOf returns the index of the region whose objects span an address.
func (h *Heap) regionOf(address uint64) (int, bool) {
	if !h.Regions[h.last].spans(address) {
		h.last = h.searchRegions(address)
	}
	return h.last, h.Regions[h.last].spans(address)
}

// RegionOf returns the region whose objects span an address, or nil.
func (h *Heap) RegionOf(address uint64) *Region {
	if i, ok := h.regionOf(address); ok {
		return &h.Regions[i]
	}
	return nil
}

// bitOf returns the bit for the word that holds an address.
func (h *Heap) bitOf(address uint64) (uint64, bool) {
	i, ok := h.regionOf(address)
	return h.firstBit[i] + (address-h.Regions[i].Start)/wordBytes, ok
}

// IsObject reports whether an object starts at an address.
func (h *Heap) IsObject(address uint64) bool {
	bit, ok := h.bitOf(address)
	return ok && address%wordBytes == 0 && h.starts.has(bit)
}

// Cursor returns a cursor on the heap's memory.
func (h *Heap) Cursor() *Cursor { return h.runtime.Cursor(h.runtime.process.Memory) }

// LastObject returns the last object that starts in a range of addresses, ends
// included, and in the region of the higher one. Its cost grows with the range.
func (h *Heap) LastObject(low, high uint64) (Object, bool) {
	bit, ok := h.bitOf(high)
	if !ok {
		return Object{}, false
	}
	start, first := h.Regions[h.last].Start, h.firstBit[h.last]
	lowest := first + (max(low, start)-start)/wordBytes
	index := bit / 64
	word := h.starts[index] & (1<<(bit%64+1) - 1)
	for word == 0 && index > lowest/64 {
		index--
		word = h.starts[index]
	}
	found := index*64 + uint64(bits.Len64(word)) - 1
	if word == 0 || found < lowest {
		return Object{}, false
	}
	o, err := h.Cursor().Object(start + (found-first)*wordBytes)
	return o, err == nil
}

// Objects yields the objects of one of the Regions, by address, each with the cursor that
// is to read it. It stops early if ctx ends.
func (h *Heap) Objects(ctx context.Context, region int) iter.Seq2[Object, *Cursor] {
	return func(yield func(Object, *Cursor) bool) {
		start := h.Regions[region].Start
		pass := h.runtime.process.Pass(ctx, start)
		defer pass.EvictTo(h.Regions[region].End)
		cursor := h.runtime.Cursor(pass)
		for index, word := range h.starts[h.firstBit[region]/64 : h.firstBit[region+1]/64] {
			for ; word != 0; word &= word - 1 {
				o, err := cursor.Object(start + uint64(64*index+bits.TrailingZeros64(word))*wordBytes)
				if err == nil && !yield(o, cursor) || err != nil && ctx.Err() != nil {
					return
				}
			}
		}
	}
}

// GapAt returns the index of the gap that holds an address.
func (h *Heap) GapAt(address uint64) (int, bool) {
	i := sort.Search(len(h.Gaps), func(i int) bool { return h.Gaps[i].End > address })
	return i, i < len(h.Gaps) && h.Gaps[i].Start <= address
}

// A Marks is the set of objects that some roots reach.
type Marks struct {
	heap   *Heap
	marked bitmap
}

// Has reports whether the object at an address is reached.
func (m Marks) Has(object uint64) bool {
	bit, ok := m.heap.bitOf(object)
	return ok && m.marked.has(bit)
}

// Mark finds what some roots reach, also through dependent handles. It stops early if ctx ends.
func (h *Heap) Mark(ctx context.Context, roots []uint64, handles []Handle) Marks {
	m := Marks{h, make(bitmap, len(h.starts))}
	values := make(map[uint64][]uint64)
	for _, handle := range handles {
		if handle.Kind == Dependent {
			values[handle.Object] = append(values[handle.Object], handle.Value)
		}
	}
	var pending []uint64
	reach := func(objects ...uint64) {
		for _, object := range objects {
			if bit, _ := h.bitOf(object); h.IsObject(object) && !m.marked.has(bit) {
				m.marked.set(bit)
				pending = append(pending, object)
			}
		}
	}
	reach(roots...)
	for cursor := h.Cursor(); len(pending) > 0 && ctx.Err() == nil; {
		address := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if o, err := cursor.Object(address); err == nil {
			reach(o.Type.Keeper())
			for _, target := range cursor.References(o) {
				reach(target)
			}
		}
		reach(values[address]...)
	}
	return m
}
