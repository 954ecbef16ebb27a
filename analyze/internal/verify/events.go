package verify

import (
	"cmp"
	"maps"
	"slices"

	"github.com/heapsnap/heapsnap/analyze/internal/contents"
	"github.com/heapsnap/heapsnap/analyze/internal/graph"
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
// Each pin and each loan is a promise that an object stays where it is. A move or a
// death in that place breaks the promise, and is reported when the promise ends.
type eventChecker struct {
	faults  *faultLog
	calls   *callLog
	checked uint64
	stopped bool // by a loss

	watcher
	blocks     blockTable
	pins       map[snapshot.PinID]*promise
	unnumbered map[contents.PinKey]*promise // pins whose start was not recorded
	firstPin   snapshot.PinID
	loans      map[uint64][]*promise // by call
}

func newEventChecker(faults *faultLog, calls *callLog) *eventChecker {
	return &eventChecker{
		faults: faults, calls: calls, watcher: newWatcher(), blocks: newBlockTable(),
		pins: make(map[snapshot.PinID]*promise), loans: make(map[uint64][]*promise), unnumbered: make(map[contents.PinKey]*promise),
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

// breakPromise notes a broken promise. An event that was only inferred has no exact time,
// and so cannot show that the promise still stood.
func (c *eventChecker) breakPromise(p *promise, e *snapshot.Event, r rule, predicate string) {
	p.broken = nil
	if e.Flags&snapshot.Derived != 0 {
		return
	}
	fault := &Fault{Time: e.Time, IsObject: true, Type: p.typ, Call: p.call, PinStack: p.stack, predicate: predicate}
	fault.rule, fault.Address = r, p.address
	if b, ok := c.blocks.holding(p.address); ok {
		fault.InBlock, fault.Block, fault.Space = true, b.Address, b.Space
	}
	if e.Kind == snapshot.EventMove {
		fault.Target, fault.HasTarget = e.To+(p.address-e.Address), true
	}
	p.broken = fault
}

func (c *eventChecker) move(e *snapshot.Event) {
	if e.To == e.Address {
		return
	}
	for _, p := range c.moved(e.Address, max(e.Size, 1)) {
		to := (e.To + (p.address - e.Address)).String()
		if p.call != nil {
			c.breakPromise(p, e, lentMoved, "moved to "+to+" while it was lent to")
		} else {
			c.breakPromise(p, e, pinnedMoved, "moved to "+to+" while it was pinned")
		}
	}
}

func (c *eventChecker) reclaim(e *snapshot.Event, size uint64, ofPins rule, predicate string) {
	for _, p := range c.died(e.Address, size) {
		switch {
		case p.call != nil:
			c.breakPromise(p, e, lentDied, "was freed while it was lent to")
		case p.isRoot || e.Kind == snapshot.EventBlockFree: // any other pin lets its object die
			c.breakPromise(p, e, ofPins, predicate)
		}
	}
}

func (c *eventChecker) freeBlock(e *snapshot.Event) {
	b, live := c.blocks.at(e.Address)
	c.reclaim(e, cmp.Or(e.Size, b.Reserved), pinnedFreed, "was pinned when its block was freed")
	if !live && e.Flags&snapshot.Derived == 0 {
		fault := Fault{Time: e.Time, InBlock: true, Block: e.Address, Space: e.Space}
		fault.Address = e.Address
		if c.blocks.wasFreed(e.Address) {
			fault.rule = freedTwice
			c.faults.add(fault, "was freed twice")
		} else {
			fault.rule = neverTaken
			c.faults.add(fault, "was freed while it was not allocated")
		}
	}
	c.blocks.free(e.Address)
}

func (c *eventChecker) pin(pin snapshot.Pin) *promise {
	p := &promise{address: pin.Object, isRoot: pin.Kind.IsRoot(), stack: pin.Stack}
	if pin.ID == 0 {
		key := contents.KeyOfPin(pin.Handle, pin.Object)
		c.release(c.unnumbered[key], false)
		c.unnumbered[key] = p
	} else {
		c.release(c.pins[pin.ID], false)
		c.pins[pin.ID], c.firstPin = p, cmp.Or(c.firstPin, pin.ID)
	}
	c.watch(p)
	return p
}

func (c *eventChecker) unpin(e *snapshot.Event) {
	id, key, exact := snapshot.PinID(e.ID), contents.KeyOfPin(e.Handle, e.Address), e.Flags&snapshot.Derived == 0
	p := c.pins[id]
	delete(c.pins, id)
	if p == nil {
		p = c.unnumbered[key]
		delete(c.unnumbered, key)
	}
	if p != nil {
		// A collector may end the pins of dead objects at any point of its work.
		sweptLate := !p.isRoot && p.doomed
		c.release(p, exact && !sweptLate)
		return
	}
	if id == 0 {
		c.forgetUnnumbered(false) // it may have been any of them
	}
	if !exact {
		return
	}
	fault := Fault{Time: e.Time, IsObject: true}
	fault.rule, fault.Address = neverPinned, e.Address
	if c.firstPin != 0 && id >= c.firstPin {
		fault.rule = unpinnedTwice
	}
	if b, ok := c.blocks.holding(e.Address); ok {
		fault.InBlock, fault.Block, fault.Space = true, b.Address, b.Space
	}
	c.faults.add(fault, "was unpinned while it had no such pin")
}

func (c *eventChecker) lend(e *snapshot.Event) {
	if call := c.calls.open[e.ID]; call != nil {
		p := &promise{address: e.Address, call: call}
		c.loans[e.ID] = append(c.loans[e.ID], p)
		c.watch(p)
	}
}

// release ends a promise, and reports it if it was broken. That waits until now because the
// pin may have ended unseen before its object moved. Then stoodUntilNow is false.
func (c *eventChecker) release(p *promise, stoodUntilNow bool) {
	if p == nil {
		return
	}
	c.unwatch(p)
	if p.broken != nil && stoodUntilNow {
		c.faults.add(*p.broken, "%s", p.broken.predicate)
	}
}

func (c *eventChecker) releaseAll(promises []*promise, stoodUntilNow bool) {
	slices.SortFunc(promises, func(a, b *promise) int { return cmp.Compare(a.order, b.order) })
	for _, p := range promises {
		c.release(p, stoodUntilNow)
	}
}

func (c *eventChecker) forgetUnnumbered(stoodUntilNow bool) {
	if len(c.unnumbered) > 0 {
		c.releaseAll(slices.Collect(maps.Values(c.unnumbered)), stoodUntilNow)
		c.unnumbered = make(map[contents.PinKey]*promise)
	}
}

// learnFrom learns from a complete snapshot of the blocks and pins that are older
// than the recording, and of the types of pinned objects.
func (c *eventChecker) learnFrom(heap *contents.Snapshot, traits snapshot.Traits) {
	if c.stopped {
		return
	}
	for _, b := range heap.Blocks {
		if _, live := c.blocks.at(b.Address); !live {
			c.blocks.take(b)
		}
	}
	for _, pin := range heap.Pins {
		if pin.Kind != snapshot.PinHandle && pin.Kind != snapshot.PinFlag || !traits.Has(snapshot.HasPinEvents) {
			continue
		}
		p := cmp.Or(c.pins[pin.ID], c.unnumbered[contents.KeyOfPin(pin.Handle, pin.Object)])
		if p == nil {
			p = c.pin(pin)
		}
		if o := heap.Graph.At(p.address); o != graph.None {
			p.typ = heap.Graph.Type(o)
		}
	}
}

// stop ends the checks at a loss. The place of a loss in a .heapsnap file is exact. A runtime
// reports one late, so the ends of the open promises may be among the lost events.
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
