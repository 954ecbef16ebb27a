package clr

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/heapsnap/heapsnap/source/internal/memory"
)

const (
	// maxGaps is the most gaps and spills in a heap that is still worth reading.
	maxGaps = 1 << 12
	// proofObjects is how many objects in a row show that the walk has found its footing again.
	proofObjects = 4
)

var errTooManyGaps = errors.New("its heap cannot be read as objects")

// Walk finds every object.
//
// In a region, each object's type and length give its size, and so the start of the
// next. Free space is made of objects too. Only the threads' allocation contexts,
// and damage, break that chain. The walk also marks each address that a reference
// holds, so that one pass shows whether all of them are the starts of objects.
//
// The regions are walked on every core, and what was found in each is then put
// together in their order. So the result is the same with any number of cores.
func (rt *Runtime) Walk(ctx context.Context, c *Collector, threads []Thread) (*Heap, error) {
	h, err := rt.newHeap(c)
	if err != nil {
		return nil, err
	}
	w := &heapWalk{heap: h, targets: make(bitmap, len(h.starts)), unused: make(map[uint64]uint64)}
	for _, open := range c.contexts {
		w.addContext(open)
	}
	for _, thread := range threads {
		w.addContext(thread.context)
	}
	w.contexts = slices.Sorted(maps.Keys(w.unused))
	for _, region := range w.walkRegions(ctx) {
		if h.Gaps = append(h.Gaps, region.gaps...); len(h.Gaps) > maxGaps {
			return nil, errTooManyGaps
		}
		if region.err != nil {
			return nil, region.err
		}
		h.Spills = append(h.Spills, region.spills[:min(len(region.spills), maxGaps-len(h.Spills))]...)
		h.Dangling = h.Dangling || region.dangling
	}
	for i, referenced := range w.targets {
		h.Dangling = h.Dangling || referenced&^h.starts[i] != 0
	}
	return h, nil
}

// A heapWalk is what the walks of all regions share.
type heapWalk struct {
	heap    *Heap
	targets bitmap // like the heap's starts
	// unused has the end of what each context has not used, by its start.
	unused   map[uint64]uint64
	contexts []uint64 // those starts, in order
}

// addContext counts a context even if it is used up, since the collector always
// leaves room for a smallest object after its limit.
func (w *heapWalk) addContext(c allocationContext) {
	if region := w.heap.RegionOf(c.pointer); region != nil && c.pointer <= c.limit && c.limit <= region.Committed {
		w.unused[c.pointer] = c.limit + minObjectBytes
	}
}

// findings are what the walk of one region found to be out of place.
type findings struct {
	gaps     []Gap
	spills   []Object
	dangling bool // a reference leads to no word of the heap
	err      error
}

// walkRegions returns the findings for each region. Once it is sure that the heap will be
// refused, it starts no more regions. They start in order, so the first fault is always found.
func (w *heapWalk) walkRegions(ctx context.Context) []findings {
	found := make([]findings, len(w.heap.Regions))
	var (
		workers       sync.WaitGroup
		started, gaps atomic.Int64
		refused       atomic.Bool
	)
	for range min(runtime.GOMAXPROCS(0), len(found)) {
		workers.Go(func() {
			for !refused.Load() {
				index := int(started.Add(1) - 1)
				if index >= len(found) {
					return
				}
				found[index] = w.walkRegion(ctx, index)
				if gaps.Add(int64(len(found[index].gaps))) > maxGaps || found[index].err != nil {
					refused.Store(true)
				}
			}
		})
	}
	workers.Wait()
	return found
}

func (w *heapWalk) walkRegion(ctx context.Context, index int) findings {
	rt, region := w.heap.runtime, w.heap.Regions[index]
	pass := rt.process.Pass(ctx, region.Start)
	defer pass.EvictTo(region.End)
	one := &walker{heapWalk: w, cursor: *rt.Cursor(pass), targetRegion: index}
	err := memory.Guard(func() error { return one.walk(index) })
	one.err = cmp.Or(ctx.Err(), err)
	return one.findings
}

// A walker walks one region.
type walker struct {
	*heapWalk
	findings
	cursor       Cursor
	targetRegion int // of the latest reference
}

func (w *walker) walk(index int) error {
	h := w.heap
	region, firstBit, free := h.Regions[index], h.firstBit[index], h.runtime.free
	passed, _ := slices.BinarySearch(w.contexts, region.Start)
	ahead := w.contexts[passed:]
	var previous Object
	for address := region.Start; address < region.End; {
		for len(ahead) > 0 && ahead[0] < address {
			ahead = ahead[1:]
		}
		if len(ahead) > 0 && ahead[0] == address {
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
			// Each region's bits start on a word of their own, so no other walker writes this one.
			h.starts.set(firstBit + (address-region.Start)/wordBytes)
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
	h := w.heap
	for _, target := range w.cursor.References(o) {
		if !h.Regions[w.targetRegion].spans(target) {
			w.targetRegion = h.searchRegions(target)
		}
		if region := &h.Regions[w.targetRegion]; region.spans(target) && target%wordBytes == 0 {
			w.targets.setShared(h.firstBit[w.targetRegion] + (target-region.Start)/wordBytes)
		} else {
			w.dangling = true
		}
	}
}

// checkHeader finds the smallest overruns. The word before an object is its header,
// and the first half of that is padding, which the runtime leaves zero.
func (w *walker) checkHeader(o, previous Object) {
	if previous.Type == nil || !previous.Type.IsBuffer() || len(w.spills) == maxGaps {
		return
	}
	if header, _ := w.cursor.window.word(o.Address - wordBytes); uint32(header) != 0 {
		w.spills = append(w.spills, previous)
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
	case len(w.gaps) == maxGaps:
		return 0, errTooManyGaps
	}
	end := start + wordBytes
	for end < region.End && !w.resumesAt(region, end) {
		if _, present := w.cursor.window.word(end); !present {
			end |= pageBytes - wordBytes
		}
		end += wordBytes
	}
	if previous.Type == w.heap.runtime.free {
		previous = Object{}
	}
	end = min(end, region.End)
	w.gaps = append(w.gaps, Gap{start, end, first, previous})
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
