// Package gc is the simulator's heap: a table of objects, the blocks that hold
// them, and three collectors. It reports what happens through a
// snapshot.Recorder, and knows nothing of the program but its roots.
package gc

import (
	"math"
	"time"

	"github.com/heapsnap/heapsnap/snapshot"
)

// Config holds the sizes and choices that the collectors share.
type Config struct {
	Young      uint64 // bytes allocated between young collections
	Block      uint64 // size of a segment or region; 0 for the collector's own
	Limit      uint64 // on the blocks' reserved sizes; 0 for none
	Growth     uint64 // percent by which the old objects grow between full collections
	DemotePins bool
}

// A Program is the heap's user.
type Program interface {
	// Collecting is called before a collection changes anything.
	Collecting()
	// VisitRoots passes each root, pins aside.
	VisitRoots(visit func(ID))
	// Moved and Died tell of the objects given to Watch.
	Moved(ID)
	Died(ID)
}

// A Model is what a program can see of a collector.
type Model struct {
	ObjectHeader, ArrayHeader, MinObject uint64

	PinKind snapshot.PinKind
	// PinFrames are the runtime's frames on top of a pin's stack.
	PinFrames []string

	start func(*Heap) collector
	// generations counts the young ones and the old one.
	generations uint8
}

// A collector decides where objects go.
type collector interface {
	// home returns the space where a new object belongs.
	home(Request) *space
	// allocate finds room there without collecting.
	allocate(s *space, size uint64) (place, bool)
	// overflow finds room among the old objects for one that belongs in a young space.
	overflow(size uint64) (place, bool)
	collectYoung()
	collectAll()
	// readyToPin may move an object. It fails if that needs room and there is none.
	readyToPin(ID) bool
}

// A Request describes a new object.
type Request struct {
	Type      snapshot.TypeID
	Flags     snapshot.Flags
	Size      uint64
	Slots     uint32
	Immovable bool // it is about to be pinned for life
}

// An Exhausted is a request that the heap could not meet within its limit.
type Exhausted struct {
	Size  uint64
	Space snapshot.SpaceID
}

// A Heap is a simulated heap. Its clock advances by modelled costs.
type Heap struct {
	table
	Now                               time.Duration
	YoungCollections, FullCollections int
	// Compacted says that nothing was allocated or stored since a full collection.
	Compacted bool

	config    Config
	model     Model
	collector collector
	program   Program
	recorder  *snapshot.Recorder

	spaces        []*space
	frozen        *space // if any: its objects are never collected
	pinnedHeap    *space // if any: living there is a pin
	oldest        uint8
	reserved      uint64
	nextAddress   uint64
	freeAddresses map[uint64][]uint64 // of freed blocks, by size

	lastSerial uint32
	remembered []ID
	pins       pinTable
	// promoted counts the bytes that left the young generation, or never were
	// in it, since the last full collection.
	promoted, fullAfter uint64
	// overflowBudget is how much may bypass a young space that pins have
	// choked, before it is collected again.
	overflowBudget uint64
	collection
}

// New returns an empty heap, and describes its spaces to the recorder.
func New(model Model, config Config, program Program, recorder *snapshot.Recorder) *Heap {
	if config.Limit == 0 {
		config.Limit = math.MaxUint64
	}
	h := &Heap{
		config: config, model: model, program: program, recorder: recorder,
		oldest: model.generations - 1, nextAddress: firstAddress,
		freeAddresses: make(map[uint64][]uint64),
	}
	h.freeSlots = make(map[uint32][]uint32)
	h.pins.byObject = make(map[ID]pinCount)
	recorder.Clock = func() time.Duration { return h.Now }
	h.planFullCollection(0)
	h.collector = model.start(h)
	return h
}

// Full reports whether the table has run out of serial numbers or of slots.
func (h *Heap) Full() bool {
	return h.lastSerial == math.MaxUint32 || len(h.slots) > math.MaxUint32/pageSlots
}

// Allocate makes an object, collecting first if need be.
func (h *Heap) Allocate(request Request) (ID, *Exhausted) {
	size := max(roundUp(request.Size, alignment), h.model.MinObject)
	request.Size = size
	if h.promoted >= h.fullAfter {
		h.CollectAll()
	}
	home := h.collector.home(request)
	at, ok := h.collector.allocate(home, size)
	if !ok {
		if at, ok = h.allocateSlowly(home, size); !ok {
			return 0, &Exhausted{size, home.ID}
		}
	}
	id, o := h.addRow(request.Slots)
	h.lastSerial++
	o.Serial, o.Size, o.Type, o.Flags = h.lastSerial, uint32(size), request.Type, request.Flags
	if at.block.space == h.frozen {
		o.Flags |= snapshot.Permanent
	}
	h.settle(id, o, at)
	if o.generation > 0 {
		h.promoted += size
	}
	h.Now += allocationTime(size)
	h.Compacted = false
	return id, nil
}

func (h *Heap) allocateSlowly(home *space, size uint64) (place, bool) {
	if home.Young && h.overflowBudget >= size {
		if at, ok := h.collector.overflow(size); ok {
			h.overflowBudget -= size
			return at, true
		}
	}
	for _, collect := range []func(){h.CollectYoung, h.CollectAll} {
		collect()
		if at, ok := h.collector.allocate(home, size); ok {
			return at, true
		}
		if !home.Young {
			continue
		}
		if at, ok := h.collector.overflow(size); ok {
			h.overflowBudget = h.config.Young
			return at, true
		}
	}
	return place{}, false
}

// Store writes a reference, through the write barrier.
func (h *Heap) Store(holder ID, slot int, target ID) {
	o := h.Object(holder)
	h.slotsOf(o)[slot] = target
	h.Compacted = false
	if target != 0 && o.generation > 0 && h.Object(target).generation < o.generation {
		h.remember(holder, o)
	}
}

func (h *Heap) remember(id ID, o *Object) {
	if !o.is(remembered) {
		o.state |= remembered
		h.remembered = append(h.remembered, id)
	}
}

// Young reports whether an object is in a generation that remembered sets point into.
func (h *Heap) Young(id ID) bool { return h.Object(id).generation < h.oldest }

// Remembered reports whether the write barrier has noted an object.
func (h *Heap) Remembered(id ID) bool { return h.Object(id).is(remembered) }

// Watch has the program told when an object moves or dies.
func (h *Heap) Watch(id ID) { h.Object(id).state |= watched }
