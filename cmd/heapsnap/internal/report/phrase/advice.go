package phrase

import (
	"strings"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/internal/spelling"
	"github.com/heapsnap/heapsnap/internal/words"
	"github.com/heapsnap/heapsnap/snapshot"
)

type adviceKey struct {
	kind    analyze.FindingKind
	runtime string // "" for any other
}

var adviceTable = map[adviceKey]string{
	{analyze.PinnedLiteral, ""}: "A literal lives as long as its method, so its pin never ends. " +
		"Pass a copy to foreign calls, or unpin the literal after the call.",
	{analyze.PinnedLiteral, "spur"}: "A literal lives as long as its method, so its pin survives every save. " +
		"Pass a copy to the foreign call, or unpin after it.",
	{analyze.PinnedLiteral, "dotnet"}: "A literal never moves, so its pin traps nothing but leaks a handle. " +
		"Use fixed, or free the GCHandle.",
	{analyze.PinnedLiteral, "mono"}: "A literal or interned string never moves, so its pin traps nothing but leaks a handle. " +
		"Use fixed, or free the GCHandle.",

	{analyze.OrphanPin, ""}: "Free the handle when the object is done with. " +
		"First check that the handle is really lost: a field, a collection or native code may keep it as a number, which no snapshot shows.",

	{analyze.GrowingPins, ""}: "Find the path on which these pins are not released, often an error or a timeout, " +
		"and release them there too.",
	{analyze.GrowingPins, "dotnet"}: "Find the path on which these pins are not released, often an exception or a timeout: " +
		"free each GCHandle and dispose each MemoryHandle in a finally block. " +
		"If a long-lived object keeps them, dispose them when they are done with.",
	{analyze.GrowingPins, "mono"}: "Find the path on which these pins are not released, often an exception or a timeout, " +
		"and free each GCHandle in a finally block.",

	{analyze.FinalizerPins, ""}: "A finalizer runs only after a collection has found its object dead, so each pin outlives at least one collection.",

	{analyze.LargePool, ""}: "The pool traps little, but it never shrinks by itself. If it is larger than the load needs, " +
		"give it a limit, or let it drop the buffers that stay idle.",

	{analyze.ScatteredPins, ""}: "Unpin sooner, or take the buffers from one pool that is allocated together and pinned for good.",
	{analyze.ScatteredPins, "dotnet"}: "Unpin sooner, or take the buffers from one pool that is allocated together and pinned for good, " +
		"such as slices of one GC.AllocateArray(n, pinned: true).",
	{analyze.ScatteredPins, "mono"}: "Unpin sooner, or take the buffers from one pool that is pinned for good: " +
		"slices of one array over 8,000 bytes, which never moves.",
	{analyze.ScatteredPins, "spur"}: "Unpin sooner, and at the latest before the image is saved; or keep one pool that is " +
		"allocated together at start-up and pinned for good.",

	{analyze.NurseryPressure, ""}: "Unpin sooner, or pin buffers that are not in the nursery: slices of one large array, " +
		"or a pool that has survived a collection.",
	{analyze.NurseryPressure, "mono"}: "Unpin sooner, or pin buffers that are not in the nursery, such as slices of one array over " +
		"8,000 bytes. A larger nursery (MONO_GC_PARAMS=nursery-size=) only buys time.",
}

const (
	pendingIOAdvice = "A pending operation pins its buffer until it completes, which on an idle connection is never. " +
		"Take the buffers from one pool that is pinned for good, such as slices of one GC.AllocateArray(n, pinned: true); " +
		"or wait with a zero-byte read, and take a buffer only when there is data."
	kestrelAdvice = "Kestrel's pool grows with the connections and their unsent data, and before ASP.NET Core 10 it never shrinks. " +
		"Bound it with Limits.MaxConcurrentConnections, MaxRequestBufferSize and MaxResponseBufferSize, and the socket transport's " +
		"MaxReadBufferSize and MaxWriteBufferSize. From version 10 it gives idle blocks back bit by bit."
	pinnedHeapAdvice = "These arrays were allocated pinned, so there is no handle to free: they go when nothing refers to them. " +
		"Remove them from what holds them, or reuse them."
	flagAdvice = "Find the path on which these objects are not unpinned, often an error. Unpin them there too, or drop the references to them."
)

// isKestrels reports whether a large pool is that of ASP.NET Core's web server.
func isKestrels(f analyze.Finding) bool {
	return f.Pool != nil && f.Pool.Framework && strings.HasSuffix(f.Examples[0].Holder.Type, "PinnedBlockMemoryPool")
}

func advise(f analyze.Finding, runtime string) string {
	if f.Unexplained != nil {
		cause := f.Unexplained.Causes[0].Kind
		return strings.TrimSpace("Unpinning will not help. " + forRuntime(causeAdvice, causeKey{cause, runtime}, causeKey{cause, ""}))
	}
	if f.HeapGrowth != nil {
		return adviseOnGrowth(f.HeapGrowth)
	}
	usual := forRuntime(adviceTable, adviceKey{f.Kind, runtime}, adviceKey{f.Kind, ""})
	switch pinKind := f.Sources[0].PinKind; {
	case f.Brief:
		return "Nothing needs fixing, unless there are many more of them under load."
	case f.Steady:
		return "Nothing needs fixing. To save that much, allocate them together, or as the program starts."
	case f.Kind == analyze.FinalizerPins:
		return "Dispose each " + spelling.Type(f.Finalizer.Type) + " when it is done with, with a using statement. " + usual
	case isKestrels(f):
		return kestrelAdvice
	case f.PendingIO != "" && f.Orphans > 0:
		return "Free each operation's native structure when it completes or fails. " + pendingIOAdvice
	case f.PendingIO != "":
		return pendingIOAdvice
	case f.Kind == analyze.GrowingPins && pinKind == snapshot.PinHeap.String():
		return pinnedHeapAdvice
	case f.Kind == analyze.GrowingPins && pinKind == snapshot.PinFlag.String():
		return flagAdvice
	case f.Kind == analyze.PinnedLiteral && runtime == "spur":
		return usual + " " + repairImage(f)
	}
	return usual
}

// repairImage says how to unpin an image's literals, and what else must go for a gain.
func repairImage(f analyze.Finding) string {
	if f.Blockers == nil || len(f.Blockers.Sources) == 0 {
		return "To repair the image, run heapsnap unpin, then save it once in the VM."
	}
	return "To repair the image, run heapsnap unpin with --where " + words.Shell(f.Blockers.WrittenSelector) +
		", which unpins those too, then save it once in the VM. Code that lends one of those to native code must pin it again first."
}

func forRuntime[K comparable](table map[K]string, specific, general K) string {
	if advice, ok := table[specific]; ok {
		return advice
	}
	return table[general]
}
