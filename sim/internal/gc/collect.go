package gc

import (
	"slices"
	"time"

	"github.com/heapsnap/heapsnap/internal/compact"
	"github.com/heapsnap/heapsnap/snapshot"
)

// Time is modelled, in round figures: it orders events and ages pins, and
// predicts no runtime's speed.
func allocationTime(size uint64) time.Duration { return time.Duration(20 + size/4) }

func pauseTime(survivors int, movedBytes uint64) time.Duration {
	return 50*time.Microsecond + time.Duration(survivors)*40 + time.Duration(movedBytes/2)
}

// A full collection waits for at least this many young spaces' worth of promotion.
const minGrowthInYoungSpaces = 4

// collection is the state of the collection that is under way.
type collection struct {
	condemned  uint8 // the oldest generation collected
	survivors  []ID
	liveBytes  uint64
	movedBytes uint64
	emptied    []*block

	// The moves and the deaths that the next ones may yet extend.
	run   compact.Span
	runTo uint64
	dead  compact.Span
}

// CollectYoung collects the young objects.
func (h *Heap) CollectYoung() { h.collector.collectYoung() }

// CollectAll collects and compacts the whole heap.
func (h *Heap) CollectAll() {
	h.collector.collectAll()
	h.planFullCollection(h.liveBytes)
	h.Compacted = true
}

func (h *Heap) planFullCollection(live uint64) {
	h.promoted = 0
	h.fullAfter = max(live*h.config.Growth/100, minGrowthInYoungSpaces*h.config.Young)
}

// collect runs one collection of the generations up to condemned. Once the
// survivors are marked, rearrange puts them in their places; it may move each
// only once, since a collection's moves are recorded as one step.
func (h *Heap) collect(condemned uint8, rearrange func()) {
	h.program.Collecting()
	if condemned == h.oldest {
		h.FullCollections++
	} else {
		h.YoungCollections++
	}
	event := snapshot.Event{ID: uint64(h.YoungCollections + h.FullCollections), Generation: condemned}
	event.Kind = snapshot.EventCollectionStart
	h.recorder.Happened(event)
	h.collection = collection{condemned: condemned, survivors: h.survivors[:0]}
	h.overflowBudget = 0

	h.mark()
	h.recorder.Happened(snapshot.Event{Kind: snapshot.EventPinsMet, ID: event.ID, Size: h.sweepPins()})
	rearrange()
	h.flushRun()
	for _, b := range h.emptied {
		h.freeBlock(b)
	}
	h.refreshRemembered()

	h.Now += pauseTime(len(h.survivors), h.movedBytes)
	event.Kind, event.Flags = snapshot.EventCollectionEnd, snapshot.Compacted
	h.recorder.Happened(event)
}

// mark finds the condemned objects that the roots, the pins that are roots and
// the remembered older objects lead to.
func (h *Heap) mark() {
	h.program.VisitRoots(h.reach)
	for _, pin := range h.pins.rows {
		if pin.Kind.IsRoot() {
			h.reach(pin.Object)
		}
	}
	h.remembered = slices.DeleteFunc(h.remembered, func(id ID) bool {
		o := h.Object(id)
		if o.generation > h.condemned {
			h.reachSlots(o)
			return false
		}
		o.state &^= remembered
		return true
	})
	for next := 0; next < len(h.survivors); next++ {
		o := h.Object(h.survivors[next])
		h.liveBytes += uint64(o.Size)
		h.reachSlots(o)
	}
}

func (h *Heap) reachSlots(o *Object) {
	for _, target := range h.slotsOf(o) {
		h.reach(target)
	}
}

func (h *Heap) reach(id ID) {
	if id != 0 && !h.marked(id) && (h.condemned == h.oldest || h.Object(id).generation <= h.condemned) {
		h.flipMark(id)
		h.survivors = append(h.survivors, id)
	}
}

// refreshRemembered leaves exactly the objects that point at younger ones in
// the remembered set, and clears the marks.
func (h *Heap) refreshRemembered() {
	youngest := h.youngestInUse()
	pointsYounger := func(o *Object) bool {
		return o.generation > youngest && slices.ContainsFunc(h.slotsOf(o), func(target ID) bool {
			return target != 0 && h.Object(target).generation < o.generation
		})
	}
	h.remembered = slices.DeleteFunc(h.remembered, func(id ID) bool {
		o := h.Object(id)
		if !pointsYounger(o) {
			o.state &^= remembered
		}
		return !o.is(remembered)
	})
	for _, id := range h.survivors {
		h.flipMark(id)
		if youngest < h.oldest && pointsYounger(h.Object(id)) {
			h.remember(id, h.Object(id))
		}
	}
}

func (h *Heap) youngestInUse() uint8 {
	youngest := h.oldest
	for _, s := range h.spaces {
		if s.generation < youngest && slices.ContainsFunc(s.blocks, func(b *block) bool { return len(b.objects) > 0 }) {
			youngest = s.generation
		}
	}
	return youngest
}

// drain empties a block. It reclaims the dead, and passes each survivor, in
// address order, to a function that must call stay or move.
func (h *Heap) drain(b *block, survive func(ID, *Object)) {
	objects := h.inOrder(b)
	b.objects, b.used, b.hasPins = objects[:0], 0, false
	for _, id := range objects {
		o := h.Object(id)
		if !h.marked(id) {
			h.reclaim(id, o)
			continue
		}
		h.flushDead()
		b.hasPins = b.hasPins || o.is(pinned)
		survive(id, o)
	}
	h.flushDead()
	h.flushRun()
}

// sweep reclaims a block's dead, and moves nothing.
func (h *Heap) sweep(b *block) { h.drain(b, func(id ID, o *Object) { h.stay(id, o, b) }) }

func (h *Heap) sweepSpace(s *space) {
	for _, b := range s.blocks {
		h.sweep(b)
	}
	h.tidy(s)
}

func (h *Heap) stay(id ID, o *Object, b *block) { h.settle(id, o, place{b, uint64(o.Address)}) }

func (h *Heap) move(id ID, o *Object, to place) {
	from, wasYoungest := o.span(), o.generation == 0
	h.settle(id, o, to)
	if wasYoungest && o.generation > 0 {
		h.promoted += from.Size
	}
	if from.Start == to.address {
		return
	}
	if from.Start != h.run.End() || to.address != h.runTo+h.run.Size || to.address == to.block.Start {
		h.flushRun()
		h.run.Start, h.runTo = from.Start, to.address
	}
	h.run.Size += from.Size
	h.movedBytes += from.Size
	if o.is(watched) {
		h.program.Moved(id)
	}
}

func (h *Heap) reclaim(id ID, o *Object) {
	if h.dead.Size == 0 {
		h.dead.Start = uint64(o.Address)
	}
	h.dead.Size = o.span().End() - h.dead.Start
	if o.is(watched) {
		h.program.Died(id)
	}
	h.removeRow(id)
}

func (h *Heap) flushRun() {
	if h.run.Size > 0 {
		h.recorder.Moved(snapshot.Address(h.run.Start), snapshot.Address(h.runTo), h.run.Size)
		h.run = compact.Span{}
	}
}

func (h *Heap) flushDead() {
	if h.dead.Size > 0 {
		h.recorder.Happened(snapshot.Event{Kind: snapshot.EventReclaim, Address: snapshot.Address(h.dead.Start), Size: h.dead.Size})
		h.dead = compact.Span{}
	}
}
