package dotnet

import (
	"cmp"
	"time"

	"github.com/heapsnap/heapsnap/snapshot"
)

const (
	oldestGeneration = 2
	reasonInduced    = 1
	typeBlocking     = 0
	typeBackground   = 1
	compactedBit     = 0x2
)

// reasons are why a collection runs, by the runtime's number for it.
var reasons = [...]string{
	"allocation", "induced", "low memory", "empty", "large allocation", "out of space", "out of space for large objects",
	"induced", "stress", "low memory", "induced", "low memory", "high memory load", "low memory",
	"background tuning", "background tuning", "background tuning", "induced, aggressive",
}

// A collection is one that stops the world. Its events come in this order:
// start, ranges, survivors, history, the heap walk if any, ranges again, end.
type collection struct {
	number     uint32
	depth      uint8
	reason     snapshot.SymbolID
	forced     bool // induced, full and blocking: the kind that a request for a walk causes
	passedOver bool // its walk began while none was wanted
	unseen     bool // its start was dropped
	start      time.Duration
	announced  bool // the first set of ranges is whole, and the start is recorded
	spoiled    string

	before, after []snapshot.Block
	order         blockOrder // of after
	newGround     []span     // where objects moved to, outside the ranges from before
	deaths        deathFinder
	history       history
}

func (c *collection) spoil(why string) { c.spoiled = cmp.Or(c.spoiled, why) }

func (t *Translator) collectionStarted(f *fields) {
	number, depth, reason, kind := f.U32(), uint8(min(f.U32(), oldestGeneration)), f.U32(), f.U32()
	if !f.OK() {
		return
	}
	t.abandonCollection()
	t.closeSnapshot()
	t.addTraits(snapshot.HasCollectionEvents)
	t.lossNews = false
	t.collector.collectionBegan(t.thread)
	forced := depth == oldestGeneration && reason == reasonInduced && kind == typeBlocking
	why := t.reasonName(reason, forced)
	if kind == typeBackground {
		// It marks while other collections move things, so its deaths have no place in the stream.
		t.background, t.missedDead = number, true
		t.backgroundHistory = history{number: number}
		t.emit(snapshot.Event{Kind: snapshot.EventCollectionStart, ID: uint64(number), Generation: depth, Name: why, Flags: snapshot.Concurrent})
		return
	}
	t.gc = &collection{number: number, depth: depth, reason: why, start: t.now, forced: forced}
}

func (t *Translator) reasonName(reason uint32, forced bool) snapshot.SymbolID {
	switch {
	case forced && t.request.unsettled:
		return t.out.Symbol("snapshot")
	case reason < uint32(len(reasons)):
		return t.out.Symbol(reasons[reason])
	}
	return 0
}

// running returns the blocking collection that is under way, if any. Its start
// is recorded late, so that the blocks that its first ranges reveal, which the
// program took, come before it.
func (t *Translator) running() *collection {
	c := t.gc
	if c == nil || c.announced {
		return c
	}
	c.announced = true
	now := t.now
	t.now = c.start
	c.before = tidy(c.before)
	c.deaths = newDeathFinder(c.before, c.depth)
	t.reconcileBlocks(c, c.before)
	t.emit(snapshot.Event{Kind: snapshot.EventCollectionStart, ID: uint64(c.number), Generation: c.depth, Name: c.reason})
	t.now = now
	return c
}

// abandonCollection closes a collection whose end was dropped.
func (t *Translator) abandonCollection() {
	if c := t.running(); c != nil {
		t.gc, t.missedDead = nil, true
		if !c.unseen {
			t.emit(snapshot.Event{Kind: snapshot.EventCollectionEnd, ID: uint64(c.number), Generation: c.depth, Flags: snapshot.Derived})
		}
	}
}

func (t *Translator) collectionEnded(f *fields) {
	number := f.U32()
	end := snapshot.Event{Kind: snapshot.EventCollectionEnd, ID: uint64(number), Generation: oldestGeneration}
	switch {
	case t.gc != nil && t.gc.number == number && !t.gc.unseen:
		c := t.running()
		c.after = tidy(c.after)
		t.reclaimRest(c)
		t.settleBlocks(c)
		if end.Generation = c.depth; c.history.compacted {
			end.Flags = snapshot.Compacted
		}
		t.emit(end)
		t.recordTotals(number, &c.history)
		t.describeCollector(c)
		t.gc = nil
		t.endWalk(c)
	case t.background != 0 && t.background == number:
		t.background, end.Flags = 0, snapshot.Concurrent
		t.emit(end)
		t.settleBackground()
	default: // it began before the trace did
		t.lastEnded, t.missedDead = 0, true
		return
	}
	t.lastEnded = number
}

func (t *Translator) heapStats(f *fields) {
	var footprint uint64
	for range spaceLarge {
		footprint += f.U64()
		f.U64() // promoted
	}
	f.Bytes(2 * 8) // of finalization
	pins := f.U32()
	if others := 2*4 + clrInstanceIDFieldSize; f.Len() >= others+8 { // .NET 5 added the pinned heap
		f.Bytes(uint64(others))
		footprint += f.U64()
	}
	if t.lastEnded == 0 || !f.OK() {
		return
	}
	if w := t.walk; w != nil && w.gc.number == t.lastEnded {
		w.pinsMet = int(pins)
	}
	t.emit(snapshot.Event{Kind: snapshot.EventPinsMet, ID: uint64(t.lastEnded), Size: uint64(pins)})
	t.emit(snapshot.Event{Kind: snapshot.EventFootprint, ID: uint64(t.lastEnded), Size: footprint})
	t.lastEnded = 0
}
