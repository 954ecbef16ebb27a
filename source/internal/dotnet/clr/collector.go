package clr

import (
	"cmp"
	"errors"
	"slices"

	"github.com/heapsnap/heapsnap/internal/limit"
)

// The collector describes itself in a structure that is the same in every version.
// After its first few numbers it holds the addresses of the collector's variables.
const (
	collectorMajor = 2 // its first byte
	generations    = 5

	generationSize    = 8
	generationCount   = 16
	backgroundState   = 72
	heapCount         = 176
	heapArray         = 184 // 0 for the workstation collector
	invalidCount      = 192
	handleMap         = 232
	heapOffsets       = 240
	generationOffsets = 248
	hugeFreeList      = 272
	freeListKinds     = 308 // the number itself

	stateSweeping = 1
	pageBytes     = 4 << 10
	maxHeaps      = 1 << 12
)

// A heapVariable is one that each heap has. The workstation collector has one heap,
// and lists the variable's address. The server collector lists its offset in a heap.
type heapVariable struct{ listed, offsetIndex uint64 }

var (
	heapGenerations  = heapVariable{48, 18}
	allocatingRegion = heapVariable{80, 1}
	allocatingEnd    = heapVariable{120, 0}
	finalizerQueue   = heapVariable{144, 2}
	lastFailure      = heapVariable{136, 3}
	freeLists        = heapVariable{280, 21}
	freeableRegions  = []heapVariable{{288, 19}, {296, 20}}
)

// A Generation is 0, 1 or 2, or one of the two heaps whose objects never move.
type Generation int

// The generations that have no number.
const (
	Large  Generation = 3
	Pinned Generation = 4
)

// A Region is a piece of the heap. The older collector calls it a segment.
type Region struct {
	// Its objects lie from Start to End. The other two are ends too.
	Start, End, Committed, Reserved uint64
	Generation                      Generation
	Heap                            int // from 0
	// Order is its place in its heap, from 0: the oldest generation first, and each
	// as the collector has linked it.
	Order int
	// Frozen marks literals and the like, which belong to no generation and never die.
	Frozen bool
	// Ephemeral marks the segment that holds generations 0 and 1 after some of 2.
	Ephemeral bool
}

// CommittedBytes returns what the region has taken from the system. That includes
// the few bytes of its page that come before its first object.
func (g Region) CommittedBytes() uint64 { return g.Committed - g.Start&^(pageBytes-1) }

// A Collector is the state of the garbage collector.
type Collector struct {
	Server   bool
	Heaps    int
	Segments bool     // the older collector, not the one with regions
	Regions  []Region // by address
	// Committed is the figure of GCMemoryInfo.TotalCommittedBytes: the regions in
	// use, and the free ones that are kept for later.
	Committed uint64
	// Suspending says that a thread is stopping the others, mostly for a collection.
	Suspending bool
	// Sweeping says that a background collection is freeing dead objects.
	Sweeping bool
	// Finalizable holds the dead objects that wait for their finalizers.
	Finalizable []uint64
	// FailedAllocation says that the collector has refused an allocation for want of
	// memory. It does not keep what the program had asked for.
	FailedAllocation bool

	variables uint64
	contexts  []allocationContext
}

var (
	// ErrCollecting says that a collection was rearranging the heap.
	ErrCollecting = errors.New("a collection was moving its objects")
	// ErrUnsettled says that the collector was stopped halfway through a smaller change.
	ErrUnsettled = errors.New("the collector was changing its lists")
)

func (r *reader) checkCollector() {
	variables := r.global(r.layout.collector)
	r.require(r.u8(variables) == collectorMajor && r.word(variables+generationCount) == generations,
		"the collector's variables are of an unknown kind")
}

// Collector reads the collector's state.
func (rt *Runtime) Collector() (*Collector, error) {
	r := rt.reader()
	v := r.global(rt.layout.collector)
	if r.u32(r.word(v+invalidCount)) != 0 {
		return nil, ErrCollecting
	}
	c := &Collector{variables: v, Heaps: 1, Suspending: r.global(rt.layout.suspender) != 0}
	if state := r.word(v + backgroundState); state != 0 {
		c.Sweeping = r.u32(state) == stateSweeping
	}
	var heaps uint64
	if array := r.word(v + heapArray); array != 0 {
		heaps = r.word(array)
	}
	c.Server = heaps != 0
	if c.Server {
		c.Heaps = int(r.u32(r.word(v + heapCount)))
		r.require(c.Heaps > 0 && c.Heaps <= maxHeaps, "the number of heaps is absurd")
	}
	const generationStart = 2
	c.Segments = r.i32(r.word(v+generationOffsets)+4*generationStart) != -1
	for number := 0; number < c.Heaps && r.ok(); number++ {
		h := heapReader{reader: r, collector: c, number: number}
		if c.Server {
			h.address = r.element(heaps, uint64(number))
		}
		h.read()
	}
	c.contexts = append(c.contexts, r.contextAt(r.element(rt.globals, rt.layout.globalContext)+rt.layout.contextPointer))
	if !c.Segments {
		c.Committed += r.freeListBytes(r.word(v+hugeFreeList), 1)
	}
	slices.SortFunc(c.Regions, func(a, b Region) int { return cmp.Compare(a.Start, b.Start) })
	for i := 1; i < len(c.Regions); i++ {
		r.require(c.Regions[i-1].Reserved <= c.Regions[i].Start, "two regions overlap")
	}
	if _, absent := errors.AsType[absentError](r.err); absent && len(c.Regions) == 0 {
		return nil, ErrNoHeap
	}
	return c, r.err
}

// A heapReader reads one of the collector's heaps.
type heapReader struct {
	*reader
	collector *Collector
	number    int
	address   uint64 // 0 for the workstation collector
	regions   int
}

// variable returns the address of a variable, or 0 if this collector lacks it.
func (h *heapReader) variable(v heapVariable) uint64 {
	if h.address == 0 {
		return h.word(h.collector.variables + v.listed)
	}
	offset := h.i32(h.word(h.collector.variables+heapOffsets) + 4*v.offsetIndex)
	if offset < 0 {
		return 0
	}
	return h.address + uint64(offset)
}

func (h *heapReader) read() {
	const generationContext, generationRegions = 0, 1
	c := h.collector
	offsets := h.word(c.variables + generationOffsets)
	field := func(g Generation, index uint64) uint64 {
		return h.variable(heapGenerations) + uint64(g)*h.word(c.variables+generationSize) + h.u32(offsets+4*index)
	}
	c.contexts = append(c.contexts, h.contextAt(field(0, generationContext)))
	for _, g := range []Generation{Pinned, Large, 2, 1, 0} {
		if g >= 2 || !c.Segments { // the young ones lie in a segment of generation 2
			h.readRegions(h.word(field(g, generationRegions)), g)
		}
	}
	if !c.Segments {
		c.Committed += h.freeListBytes(h.variable(freeLists), h.u32(c.variables+freeListKinds))
		for _, list := range freeableRegions {
			c.Committed += h.chainBytes(h.target(h.variable(list)))
		}
	}
	c.FailedAllocation = c.FailedAllocation || h.u32(h.variable(lastFailure)) != 0
	h.readFinalizable()
}

// The places in the collector's record of a region.
const (
	regionEnd, regionCommitted, regionReserved = 0, 8, 16
	regionStart, regionFlags, regionNext       = 32, 40, 48
	frozenFlag                                 = 1
)

func (r *reader) regionAt(address uint64) Region {
	return Region{
		Start: r.word(address + regionStart), End: r.word(address + regionEnd), Committed: r.word(address + regionCommitted),
		Reserved: r.word(address + regionReserved), Frozen: r.word(address+regionFlags)&frozenFlag != 0,
	}
}

func (h *heapReader) readRegions(address uint64, generation Generation) {
	c, allocating := h.collector, h.word(h.variable(allocatingRegion))
	seen := make(map[uint64]bool)
	for ; address != 0; address = h.word(address + regionNext) {
		region := h.regionAt(address)
		region.Generation, region.Heap, region.Order = generation, h.number, h.regions
		if address == allocating { // its own record lags behind
			region.End, region.Ephemeral = h.word(h.variable(allocatingEnd)), c.Segments
		}
		h.require(!seen[address], "a list of regions loops")
		h.require(0 < region.Start && region.Start <= region.End && region.End <= region.Committed && region.Committed <= region.Reserved &&
			region.Reserved-region.Start <= limit.ObjectBytes && region.Start%wordBytes == 0, "a region ends before it starts")
		if !h.ok() {
			return
		}
		if !region.Frozen {
			c.Committed += region.CommittedBytes()
			h.regions++
		}
		if !region.Frozen && c.Segments {
			c.Committed += pageBytes // a segment's own record comes first
		}
		c.Regions, seen[address] = append(c.Regions, region), true
	}
}

// freeListBytes adds up a row of lists of free regions. Each also states its total,
// which lags for a moment when a thread takes a region.
func (r *reader) freeListBytes(list, count uint64) (committed uint64) {
	const listBytes, listCommitted, listFirst = 56, 16, 40
	for i := uint64(0); i < count && list != 0 && r.ok(); i++ {
		found, stated := r.chainBytes(r.word(list+listBytes*i+listFirst)), r.word(list+listBytes*i+listCommitted)
		if found != stated {
			r.fail(ErrUnsettled)
		}
		committed += found
	}
	return committed
}

func (r *reader) chainBytes(region uint64) (committed uint64) {
	for ; region != 0; region = r.word(region + regionNext) {
		committed += r.regionAt(region).CommittedBytes()
	}
	return committed
}

// readFinalizable takes the end of the queue. What comes before is only registered,
// and keeps nothing alive.
func (h *heapReader) readFinalizable() {
	const waitingStart, waitingEnd = 32, 48
	queue := h.word(h.variable(finalizerQueue))
	for entry, end := h.word(queue+waitingStart), h.word(queue+waitingEnd); entry < end && h.ok(); entry += wordBytes {
		if object := h.word(entry); object != 0 {
			h.collector.Finalizable = append(h.collector.Finalizable, object)
		}
	}
}
