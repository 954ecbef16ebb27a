package clr

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
)

const (
	// maxGaps is the most gaps and spills in a heap that is still worth reading.
	maxGaps = 1 << 12
	// proofObjects is how many objects in a row show that the walk has found its footing again.
	proofObjects = 4
	// A dump may leave out pages that were never written. Its heap may be larger than
	// itself by so many times, and so many bytes.
	maxSparseness, freeSparseness = 64, 1 << 30
)

// Walk finds every object.
//
// In a region, each object's type and length give its size, and so the start of the
// next. Free space is made of objects too. Only the threads' allocation contexts,
// and damage, break that chain. The walk also marks each address that a reference
// holds, so that one pass shows whether all of them are the starts of objects.
func (rt *Runtime) Walk(ctx context.Context, c *Collector, threads []Thread) (*Heap, error) {
	h := &Heap{Collector: c, runtime: rt, firstBit: make([]uint64, len(c.Regions)+1)}
	if len(c.Regions) == 0 {
		return nil, ErrNoHeap
	}
	for i, region := range c.Regions {
		h.firstBit[i+1] = h.firstBit[i] + ((region.End-region.Start)/wordBytes/64+1)*64
		if h.firstBit[i+1]*wordBytes > freeSparseness+maxSparseness*rt.process.Size {
			return nil, errors.New("its regions are far larger than itself")
		}
	}
	h.starts = newBitmap(h.firstBit[len(c.Regions)])
	w := &walker{Heap: h, cursor: h.Cursor(), targets: make(bitmap, len(h.starts)), unused: make(map[uint64]uint64)}
	for _, open := range c.contexts {
		w.addContext(open)
	}
	for _, thread := range threads {
		w.addContext(thread.context)
	}
	w.ahead = slices.Sorted(maps.Keys(w.unused))
	for i := range c.Regions {
		if err := cmp.Or(ctx.Err(), w.walk(i)); err != nil {
			return nil, err
		}
	}
	for i, referenced := range w.targets {
		h.Dangling = h.Dangling || referenced&^h.starts[i] != 0
	}
	return h, nil
}

type walker struct {
	*Heap
	cursor  *Cursor
	targets bitmap
	// unused has the end of what each context has not used, by its start.
	unused map[uint64]uint64
	ahead  []uint64 // the starts that the walk has yet to pass, in order
}

// addContext counts a context even if it is used up, since the collector always
// leaves room for a smallest object after its limit.
func (w *walker) addContext(c allocationContext) {
	if region := w.RegionOf(c.pointer); region != nil && c.pointer <= c.limit && c.limit <= region.Committed {
		w.unused[c.pointer] = c.limit + minObjectBytes
	}
}

func (w *walker) walk(index int) error {
	region, free := w.Regions[index], w.runtime.free
	var previous Object
	for address := region.Start; address < region.End; {
		for len(w.ahead) > 0 && w.ahead[0] < address {
			w.ahead = w.ahead[1:]
		}
		if len(w.ahead) > 0 && w.ahead[0] == address {
			address, previous = w.unused[address], Object{}
			continue
		}
		o, err := w.cursor.Object(address)
		if err != nil || o.Size > region.End-address {
			if address, err = w.skipGap(region, address, previous, err); err != nil {
				return err
			}
			previous = Object{}
			continue
		}
		if o.Type != free {
			w.starts.set(w.firstBit[index] + (address-region.Start)/wordBytes)
			w.checkHeader(o, previous)
			w.markTargets(o)
		}
		address, previous = address+o.Size, o
	}
	if w.cursor.absent != 0 {
		return absentError(w.cursor.absent)
	}
	return nil
}

func (w *walker) markTargets(o Object) {
	for _, target := range w.cursor.References(o) {
		if bit, ok := w.bitOf(target); ok && target%wordBytes == 0 {
			w.targets.set(bit)
		} else {
			w.Dangling = true
		}
	}
}

// checkHeader finds the smallest overruns. The word before an object is its header,
// and the first half of that is padding, which the runtime leaves zero.
func (w *walker) checkHeader(o, previous Object) {
	if previous.Type == nil || !previous.Type.IsBuffer() || len(w.Spills) == maxGaps {
		return
	}
	if header, _ := w.cursor.window.word(o.Address - wordBytes); uint32(header) != 0 {
		w.Spills = append(w.Spills, previous)
	}
}

// skipGap records a gap, and returns where objects start again.
func (w *walker) skipGap(region Region, start uint64, previous Object, cause error) (uint64, error) {
	first, present := w.cursor.window.word(start)
	switch {
	case !present && start == region.Start:
		return 0, ErrNoHeap
	case !present:
		return 0, absentError(start)
	case errors.Is(cause, ErrTooMuchWork):
		return 0, cause
	case len(w.Gaps) == maxGaps:
		return 0, errors.New("its heap cannot be read as objects")
	}
	end := start + wordBytes
	for end < region.End && !w.resumesAt(region, end) {
		if _, present := w.cursor.window.word(end); !present {
			end |= pageBytes - wordBytes
		}
		end += wordBytes
	}
	if previous.Type == w.runtime.free {
		previous = Object{}
	}
	end = min(end, region.End)
	w.Gaps = append(w.Gaps, Gap{start, end, first, previous})
	return end, nil
}

// resumesAt reports whether a chain of objects starts at an address. One object is
// no proof, since a field can hold the address of a method table.
func (w *walker) resumesAt(region Region, address uint64) bool {
	for range proofObjects {
		if _, isContext := w.unused[address]; isContext || address == region.End {
			return true
		}
		o, err := w.cursor.Object(address)
		if err != nil || o.Size > region.End-address {
			return false
		}
		address += o.Size
	}
	return true
}
