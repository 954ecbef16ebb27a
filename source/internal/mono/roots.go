package mono

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source/internal/framework"
)

// The sources of root ranges that need more than their label.
const (
	sourceStack         = 1
	sourceFinalizer     = 2
	sourceStatic        = 3
	sourceThreadStatic  = 4
	sourceContextStatic = 5
	sourceHandle        = 6
	sourceEphemeron     = 15

	labelThreadObject = "Thread Pinning Reference"
	labelStringPool   = "Domain String Pool Table"
)

// A rootReport gathers the roots that the collections of one pause report.
type rootReport struct {
	entries []rootEntry
	latest  int // where the entries since the latest phase begin
}

type rootEntry struct {
	slot   uint64
	object snapshot.Address
}

func (r *rootReport) reset() { r.entries, r.latest = r.entries[:0], 0 }

// phase drops what a later major collection makes stale. A minor one that follows
// a major moves nothing, and its report only repeats a part.
func (r *rootReport) phase(phase, generation byte) {
	switch {
	case phase == phaseStart && generation == major:
		r.reset()
	case phase == phaseEnd && generation == major && r.latest < len(r.entries):
		r.entries = slices.Delete(r.entries, 0, r.latest)
	}
	if phase == phaseStart || phase == phaseEnd {
		r.latest = len(r.entries)
	}
}

// writeRoots records a heapshot's roots and stack pins, and returns its pinned handles.
func (r *reader) writeRoots() (handles []snapshot.Pin) {
	entries := append(r.shot.words.roots(), r.roots.entries...)
	slices.SortFunc(entries, func(a, b rootEntry) int { return cmp.Or(cmp.Compare(a.object, b.object), cmp.Compare(a.slot, b.slot)) })
	entries = slices.Compact(entries)
	for len(entries) > 0 {
		n := 1
		for n < len(entries) && entries[n].object == entries[0].object {
			n++
		}
		if entries[0].object != 0 {
			handles = r.writeRootsOf(entries[0].object, entries[:n], handles)
		}
		entries = entries[n:]
	}
	// Only damage can give a number two objects.
	slices.SortStableFunc(handles, func(a, b snapshot.Pin) int { return cmp.Compare(a.Handle, b.Handle) })
	return slices.CompactFunc(handles, func(a, b snapshot.Pin) bool { return a.Handle == b.Handle })
}

// writeRootsOf takes one object's entries. They are in slot order, so those that
// say the same, like the many from one stack, are neighbours.
func (r *reader) writeRootsOf(object snapshot.Address, entries []rootEntry, handles []snapshot.Pin) []snapshot.Pin {
	threadObject := r.anyLabelled(entries, labelThreadObject)
	if r.anyLabelled(entries, labelStringPool) {
		r.out.Annotate(snapshot.Annotation{Object: object, Flags: snapshot.Literal})
		r.layout.neverMoves(object)
	}
	var lastPin snapshot.Pin
	var lastRoot snapshot.Root
	for _, entry := range entries {
		in := r.rangeOf(entry)
		switch {
		case in.source == sourceStack || in.label == labelThreadObject:
			pin := r.conservativePin(object, in)
			if pin.Runtime = pin.Runtime || threadObject; pin != lastPin {
				r.out.Pin(pin)
			}
			lastPin = pin
		case in.source == sourceHandle && !r.layout.holds(object):
			// A handle with a null target points at its domain instead.
		case in.source == sourceHandle && strings.Contains(in.label, "Pinned"):
			handles = append(handles, snapshot.Pin{Object: object, Kind: snapshot.PinHandle, Handle: r.handleNumber(entry.slot, in)})
		default:
			root := r.rootOf(entry, in)
			if root != lastRoot {
				r.out.Root(root)
			}
			lastRoot = root
		}
	}
	return handles
}

// These stand in for ranges that the log lacks at a heapshot. The profiler's own
// threads may report theirs much later, and a thread that is ending withdraws its
// stack before the collector stops scanning it.
var (
	unlistedThreadObject = rootRange{label: labelThreadObject}
	unlistedStack        = rootRange{source: sourceStack}
	unlistedRange        = rootRange{label: "unlisted root"}
)

func (r *reader) rangeOf(entry rootEntry) *rootRange {
	switch in := r.ranges.find(entry.slot); {
	case in != nil:
		return in
	case blockOf(snapshot.Address(entry.slot)) == blockOf(entry.object):
		return &unlistedThreadObject // no other slot is inside the heap
	case r.threads.shuttingDown || r.formerStacks.find(entry.slot) != nil:
		return &unlistedStack
	}
	return &unlistedRange
}

func (r *reader) removeRange(start uint64) {
	if gone := r.ranges.find(start); gone != nil && gone.start == start && gone.source == sourceStack {
		r.formerStacks.add(*gone)
	}
	r.ranges.remove(start)
}

func (r *reader) anyLabelled(entries []rootEntry, label string) bool {
	return slices.ContainsFunc(entries, func(entry rootEntry) bool { return r.rangeOf(entry).label == label })
}

// conservativePin is a word on a stack, or the one by which a thread's object pins itself.
func (r *reader) conservativePin(object snapshot.Address, in *rootRange) snapshot.Pin {
	pin := snapshot.Pin{Object: object, Kind: snapshot.PinStack, Runtime: true}
	if in.source == sourceStack && in != &unlistedStack {
		pin.Thread, pin.Runtime = r.threads.id(in.key), r.threads.live[in.key].profiler
	}
	return pin
}

// handleNumber works out what GCHandle.ToIntPtr gives. The first bucket has 32
// slots and each is twice the one before, so its size says how many came earlier.
func (r *reader) handleNumber(slot uint64, bucket *rootRange) uint64 {
	const firstBucket = 32
	index := (bucket.size+slot-bucket.start)/uint64(r.header.pointerSize) - firstBucket
	return index<<3 | (handlePinned + 1)
}

func (r *reader) rootOf(entry rootEntry, in *rootRange) snapshot.Root {
	root, name := snapshot.Root{Object: entry.object}, in.label
	switch in.source {
	case sourceStatic:
		class := shorten(r.classes.nameOf(in.key))
		static := framework.Frame(fmt.Sprintf("%s+%d", class, entry.slot-in.start), r.classes.homeOfVTable(in.key))
		root.Kind, root.Name = snapshot.OwnerStatic, r.out.Frame(snapshot.Symbol{Text: static.Text, Framework: static.Framework})
		return root
	case sourceContextStatic:
		root.Kind, name = snapshot.OwnerStatic, "context-static field"
	case sourceThreadStatic:
		root.Kind, root.Thread, name = snapshot.OwnerThread, r.threads.id(in.key), "thread-static field"
	case sourceHandle:
		root.Kind, name = snapshot.OwnerHandle, "GCHandle (normal)"
	case sourceFinalizer:
		root.Kind = snapshot.OwnerFinalizer
	case sourceEphemeron:
		name = "ConditionalWeakTable value"
	}
	if name == labelStringPool {
		name = "string pool (literal or interned)"
	}
	root.Name, root.Conservative = r.out.Symbol(name), in != &unlistedRange && slices.Contains(conservativeSources, int(in.source))
	return root
}
