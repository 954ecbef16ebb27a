package snapshot

import "time"

// An EventKind says what happened, and so which fields of an Event are set.
// Every event has a Time, and may have a Thread.
type EventKind uint8

// The kinds of event.
//
// The moves and reclaims between two collection events, while a collection is
// open, are one step: Address is always from before the step, and To from after
// it. Outside a collection each is a step of its own.
const (
	// EventMark is a labelled moment: Name, Stack.
	EventMark EventKind = iota
	// EventBlockAlloc is a new block: Address, Size (reserved), Space.
	EventBlockAlloc
	// EventBlockFree is a block given back: Address; Size and Space if known.
	EventBlockFree
	// EventBlockReassign is a block that passes to another space: Address, Space.
	EventBlockReassign
	// EventMove is an object or a run of them: Address, To, Size. Size 0 is one
	// object of unknown size.
	EventMove
	// EventReclaim says that the objects that start in a range are dead, except
	// those that move in the same step: Address, Size.
	EventReclaim
	// EventPin starts a pin: ID (a PinID), Address, PinKind, Handle, Stack.
	EventPin
	// EventUnpin ends one: ID, PinKind; Address and Handle if known. ID 0 is a
	// pin whose start was not recorded.
	EventUnpin
	// EventCollectionStart has ID (the collection's number) and Generation, and
	// Name (its reason) if known.
	EventCollectionStart
	// EventCollectionEnd has ID and Generation.
	EventCollectionEnd
	// EventPinsMet is the collector's own count of the pins that it met: ID (the
	// collection's number), Size (the count).
	EventPinsMet
	// EventCallStart is a foreign call: ID, Name, Stack.
	EventCallStart
	// EventLend is an object lent to an open call until its end: ID, Address, Size.
	EventLend
	// EventCallEnd has ID.
	EventCallEnd
	// EventAllocationFailed is a request that the heap could not meet: Size,
	// Space, Stack.
	EventAllocationFailed
	// EventFootprint is the collector's own total after a collection, and follows
	// its end: ID (the collection's number), Size (as for FigureFootprint).
	EventFootprint
	// EventFreeBytes is the same for FigureFreeBytes.
	EventFreeBytes
	// EventCommitted is the same for FigureCommitted.
	EventCommitted
)

func (k EventKind) String() string {
	return enumName([]string{
		"mark", "block-alloc", "block-free", "block-reassign", "move", "reclaim", "pin", "unpin",
		"collection-start", "collection-end", "pins-met", "call-start", "lend", "call-end", "allocation-failed",
		"footprint", "free-bytes", "committed",
	}, k)
}

// EventFlags qualify an event.
type EventFlags uint8

// The event flags.
const (
	// Derived is an event that the producer inferred, and whose time is only
	// when it was noticed.
	Derived EventFlags = 1 << iota
	// ByRuntime is a pin or unpin of the runtime's own.
	ByRuntime
	// Concurrent is a collection that runs beside the program: its length is no pause.
	Concurrent
	// Compacted is the end of a collection that compacted.
	Compacted
)

// An Event is something that happened to the heap.
type Event struct {
	Time       time.Duration
	Thread     ThreadID
	ID         uint64
	Address    Address
	To         Address
	Size       uint64
	Handle     uint64
	Stack      StackID
	Name       SymbolID
	Space      SpaceID
	Kind       EventKind
	Flags      EventFlags
	PinKind    PinKind
	Generation uint8 // the oldest collected, from 0
}

// Events is a batch of events, in the order in which they happened.
type Events []Event
