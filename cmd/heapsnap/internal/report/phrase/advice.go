package phrase

import (
	"strings"

	"github.com/heapsnap/heapsnap/analyze"
)

type adviceKey struct {
	kind    analyze.FindingKind
	runtime string // "" for any other
}

var adviceTable = map[adviceKey]string{
	{analyze.PinnedLiteral, ""}: "A literal lives as long as its method, so its pin never ends. " +
		"Pass a copy to foreign calls, or unpin the literal after the call.",
	{analyze.PinnedLiteral, "spur"}: "A literal lives as long as its method, so its pin survives every save. " +
		"Pass a copy to the foreign call, or unpin after it. To repair the image, run heapsnap unpin, then save it once in the VM.",
	{analyze.PinnedLiteral, "dotnet"}: "A literal never moves, so its pin traps nothing but leaks a handle. " +
		"Use fixed, or free the GCHandle.",
	{analyze.PinnedLiteral, "mono"}: "A literal or interned string never moves, so its pin traps nothing but leaks a handle. " +
		"Use fixed, or free the GCHandle.",

	{analyze.OrphanPin, ""}: "Free the handle when the object is done with. " +
		"First check that native code does not hold the handle as a number: no snapshot can show that.",

	{analyze.GrowingPins, ""}: "Find the path on which these pins are not released, often an error or a timeout, " +
		"and release them there too.",
	{analyze.GrowingPins, "dotnet"}: "Find the path on which these pins are not released, often an exception or a timeout: " +
		"free each GCHandle and dispose each MemoryHandle in a finally block, and reuse pinned arrays.",
	{analyze.GrowingPins, "mono"}: "Find the path on which these pins are not released, often an exception or a timeout, " +
		"and free each GCHandle in a finally block.",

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

type causeKey struct {
	cause   analyze.CauseKind
	runtime string
}

var causeAdvice = map[causeKey]string{
	{analyze.CauseGarbage, ""}:            "A full collection frees the garbage.",
	{analyze.CauseGarbage, "spur"}:        "Run Smalltalk garbageCollect and save again.",
	{analyze.CauseSweptHoles, ""}:         "Reuse large buffers, or give them a few standard sizes so that their holes are filled again.",
	{analyze.CauseSweptHoles, "dotnet"}:   "Reuse large buffers (ArrayPool), or compact the large object heap with GCSettings.LargeObjectHeapCompactionMode.",
	{analyze.CauseNotCompacted, ""}:       "A compacting collection gives the space back.",
	{analyze.CauseNotCompacted, "dotnet"}: "A compacting collection gives the space back; System.GC.ConserveMemory makes them more frequent.",
	{analyze.CauseNotCompacted, "spur"}:   "Saving the image again gives the space back.",
	{analyze.CauseSparseBlocks, ""}:       "The free slots are reused, and the next major collection empties sparse blocks.",
	{analyze.CauseRuntimePins, ""}:        "The runtime's own pins hold it; it is reused for new objects.",
}

func advise(f analyze.Finding, runtime string) string {
	if f.Unexplained != nil {
		cause := f.Unexplained.Causes[0].Kind
		return strings.TrimSpace("Unpinning will not help. " + forRuntime(causeAdvice, causeKey{cause, runtime}, causeKey{cause, ""}))
	}
	return forRuntime(adviceTable, adviceKey{f.Kind, runtime}, adviceKey{f.Kind, ""})
}

func forRuntime[K comparable](table map[K]string, specific, general K) string {
	if advice, ok := table[specific]; ok {
		return advice
	}
	return table[general]
}
