package analyze

import (
	"cmp"
	"maps"
	"slices"

	"github.com/heapsnap/heapsnap/snapshot"
)

// The rules that events are held to.
var (
	pinnedMoved   = rule{kind: "pinned-moved", needs: snapshot.HasPinEvents, excuse: snapshot.SilentPinChanges}
	pinnedFreed   = rule{kind: "freed-under-pin", needs: snapshot.HasPinEvents, excuse: snapshot.SilentPinChanges}
	pinnedDied    = rule{kind: "freed-under-pin", needs: snapshot.HasPinEvents | snapshot.HasReclaimEvents, excuse: snapshot.SilentPinChanges}
	unpinnedTwice = rule{kind: "unpin-without-pin", needs: snapshot.HasPinEvents, excuse: snapshot.SilentPinChanges}
	neverPinned   = rule{kind: "unpin-without-pin", needs: snapshot.HasPinEvents | snapshot.FromStart, excuse: snapshot.SilentPinChanges}
	freedTwice    = rule{kind: "double-free", needs: snapshot.HasBlockEvents}
	neverTaken    = rule{kind: "double-free", needs: snapshot.HasBlockEvents | snapshot.FromStart}
	lentMoved     = rule{kind: "moved-while-lent"}
	lentDied      = rule{kind: "freed-while-lent"}
)

// An eventChecker holds the collector to the addresses that pins and calls rely on.
type eventChecker struct {
	ledger  *ledger
	calls   *callLog
	checked uint64
	stopped bool // by a loss

	watcher
	blocks     blockLedger
	pins       map[snapshot.PinID]*hold
	unnumbered map[timelinePinKey]*hold // pins whose start was not recorded
	firstPin   snapshot.PinID
	loans      map[uint64][]*hold // by call
}

func newEventChecker(ledger *ledger, calls *callLog) *eventChecker {
	return &eventChecker{
		ledger: ledger, calls: calls, watcher: newWatcher(), blocks: newBlockLedger(),
		pins: make(map[snapshot.PinID]*hold), loans: make(map[uint64][]*hold), unnumbered: make(map[timelinePinKey]*hold),
	}
}

func (c *eventChecker) check(e *snapshot.Event) {
	if c.stopped {
		return
	}
	c.checked++
	switch e.Kind {
	case snapshot.EventCollectionStart, snapshot.EventCollectionEnd:
		c.collectionEvent(e.Kind == snapshot.EventCollectionStart)
	case snapshot.EventMove:
		c.move(e)
	case snapshot.EventReclaim:
		c.reclaim(e, e.Size, pinnedDied, "was freed while it was pinned")
	case snapshot.EventBlockAlloc:
		c.blocks.take(snapshot.Block{Address: e.Address, Reserved: e.Size, Space: e.Space})
	case snapshot.EventBlockReassign:
		c.blocks.reassign(e.Address, e.Space)
	case snapshot.EventBlockFree:
		c.freeBlock(e)
	case snapshot.EventPin:
		c.pin(snapshot.Pin{ID: snapshot.PinID(e.ID), Object: e.Address, Kind: e.PinKind, Handle: e.Handle, Stack: e.Stack})
	case snapshot.EventUnpin:
		c.unpin(e)
	case snapshot.EventLend:
		c.lend(e)
	case snapshot.EventCallStart, snapshot.EventCallEnd:
		for _, loan := range c.loans[e.ID] {
			c.release(loan, true)
		}
		delete(c.loans, e.ID)
	}
}

// accuse notes a broken hold. An event that was only inferred has no exact time,
// and so cannot show that the hold still stood.
func (c *eventChecker) accuse(h *hold, e *snapshot.Event, r rule, predicate string) {
	if h.broken = nil; e.Flags&snapshot.Derived != 0 {
		return
	}
	s := &sighting{time: e.Time, isObject: true, typ: h.typ, call: h.call, pinStack: h.stack, predicate: predicate}
	s.rule, s.address = r, h.address
	if b, ok := c.blocks.holding(h.address); ok {
		s.inBlock, s.block, s.space = true, b.Address, b.Space
	}
	if e.Kind == snapshot.EventMove {
		s.target, s.hasTarget = e.To+(h.address-e.Address), true
	}
	h.broken = s
}

func (c *eventChecker) move(e *snapshot.Event) {
	if e.To == e.Address {
		return
	}
	for _, h := range c.moved(e.Address, max(e.Size, 1)) {
		to := (e.To + (h.address - e.Address)).String()
		if h.call != nil {
			c.accuse(h, e, lentMoved, "moved to "+to+" while it was lent to")
		} else {
			c.accuse(h, e, pinnedMoved, "moved to "+to+" while it was pinned")
		}
	}
}

func (c *eventChecker) reclaim(e *snapshot.Event, size uint64, ofPins rule, predicate string) {
	for _, h := range c.died(e.Address, size) {
		switch {
		case h.call != nil:
			c.accuse(h, e, lentDied, "was freed while it was lent to")
		case h.isRoot || e.Kind == snapshot.EventBlockFree: // any other pin lets its object die
			c.accuse(h, e, ofPins, predicate)
		}
	}
}

func (c *eventChecker) freeBlock(e *snapshot.Event) {
	b, live := c.blocks.at(e.Address)
	c.reclaim(e, cmp.Or(e.Size, b.Reserved), pinnedFreed, "was pinned when its block was freed")
	if !live && e.Flags&snapshot.Derived == 0 {
		s := sighting{time: e.Time, inBlock: true, block: e.Address, space: e.Space}
		if s.address = e.Address; c.blocks.wasFreed(e.Address) {
			s.rule = freedTwice
			c.ledger.add(s, "was freed twice")
		} else {
			s.rule = neverTaken
			c.ledger.add(s, "was freed while it was not allocated")
		}
	}
	c.blocks.free(e.Address)
}

func (c *eventChecker) pin(p snapshot.Pin) *hold {
	h := &hold{address: p.Object, isRoot: p.Kind.IsRoot(), stack: p.Stack}
	if p.ID == 0 {
		key := timelineKeyOf(p.Handle, p.Object)
		c.release(c.unnumbered[key], false)
		c.unnumbered[key] = h
	} else {
		c.release(c.pins[p.ID], false)
		c.pins[p.ID], c.firstPin = h, cmp.Or(c.firstPin, p.ID)
	}
	c.watch(h)
	return h
}

func (c *eventChecker) unpin(e *snapshot.Event) {
	id, key, exact := snapshot.PinID(e.ID), timelineKeyOf(e.Handle, e.Address), e.Flags&snapshot.Derived == 0
	h := c.pins[id]
	if delete(c.pins, id); h == nil {
		h = c.unnumbered[key]
		delete(c.unnumbered, key)
	}
	if h != nil {
		// A collector may end the pins of dead objects at any point of its work.
		sweptLate := !h.isRoot && h.doomed
		c.release(h, exact && !sweptLate)
		return
	}
	if id == 0 {
		c.forgetUnnumbered(false) // it may have been any of them
	}
	if !exact {
		return
	}
	s := sighting{time: e.Time, isObject: true}
	if s.rule, s.address = neverPinned, e.Address; c.firstPin != 0 && id >= c.firstPin {
		s.rule = unpinnedTwice
	}
	if b, ok := c.blocks.holding(e.Address); ok {
		s.inBlock, s.block, s.space = true, b.Address, b.Space
	}
	c.ledger.add(s, "was unpinned while it had no such pin")
}

func (c *eventChecker) lend(e *snapshot.Event) {
	if call := c.calls.open[e.ID]; call != nil {
		h := &hold{address: e.Address, call: call}
		c.loans[e.ID] = append(c.loans[e.ID], h)
		c.watch(h)
	}
}

// release ends a hold. Only then is it reported as broken, since its end may turn
// out to have been missed, and so to have come first.
func (c *eventChecker) release(h *hold, stoodUntilNow bool) {
	if h == nil {
		return
	}
	if c.unwatch(h); h.broken != nil && stoodUntilNow {
		c.ledger.add(*h.broken, "%s", h.broken.predicate)
	}
}

func (c *eventChecker) releaseAll(holds []*hold, stoodUntilNow bool) {
	slices.SortFunc(holds, func(a, b *hold) int { return cmp.Compare(a.order, b.order) })
	for _, h := range holds {
		c.release(h, stoodUntilNow)
	}
}

func (c *eventChecker) forgetUnnumbered(stoodUntilNow bool) {
	if len(c.unnumbered) > 0 {
		c.releaseAll(slices.Collect(maps.Values(c.unnumbered)), stoodUntilNow)
		c.unnumbered = make(map[timelinePinKey]*hold)
	}
}

// takeStock learns from a complete snapshot of the blocks and pins that are older
// than the recording, and of the types of pinned objects.
func (c *eventChecker) takeStock(heap *Heap) {
	if c.stopped {
		return
	}
	for _, b := range heap.contents.blocks {
		if _, live := c.blocks.at(b.Address); !live {
			c.blocks.take(b)
		}
	}
	for _, p := range heap.contents.pins {
		if p.Kind != snapshot.PinHandle && p.Kind != snapshot.PinFlag || !heap.has(snapshot.HasPinEvents) {
			continue
		}
		h := cmp.Or(c.pins[p.ID], c.unnumbered[timelineKeyOf(p.Handle, p.Object)])
		if h == nil {
			h = c.pin(p)
		}
		if o := heap.at(h.address); o != noObject {
			h.typ = heap.types[o]
		}
	}
}

// stop ends the checks at a loss. A runtime admits to one late, so the holds that
// look open may have ended before, unless the file is what lost the events.
func (c *eventChecker) stop(exact bool) {
	if exact {
		c.finish()
	}
	c.stopped, c.pins, c.unnumbered, c.loans = true, nil, nil, nil
}

func (c *eventChecker) finish() {
	open := slices.Collect(maps.Values(c.pins))
	for _, loans := range c.loans {
		open = append(open, loans...)
	}
	c.releaseAll(open, true)
	c.forgetUnnumbered(true)
}

func (c *eventChecker) notChecked(summary *snapshot.Summary) (texts []string) {
	if summary.Events == 0 {
		return []string{"events, of which the input has none"}
	}
	if c.checked < summary.Events {
		texts = append(texts, "the events after the first loss")
	}
	for _, check := range []struct {
		needs snapshot.Traits
		text  string
	}{
		{snapshot.HasPinEvents | snapshot.HasMoveEvents, "that pinned objects stay in place, which needs pin and move events"},
		{snapshot.HasPinEvents | snapshot.FromStart, "that every unpin has its pin, which needs pin events from the start"},
		{snapshot.HasBlockEvents, "the freeing of blocks, which was not recorded"},
		{snapshot.HasCallEvents, "foreign calls, which were not recorded"},
	} {
		if !summary.Origin.Traits.Has(check.needs) {
			texts = append(texts, check.text)
		}
	}
	return texts
}
