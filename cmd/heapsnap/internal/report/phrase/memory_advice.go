package phrase

import "github.com/heapsnap/heapsnap/analyze"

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

	{analyze.CauseGarbage, "dotnet"}: "These objects died in an old generation, and wait for a full collection, which the runtime puts off " +
		"while memory is plentiful. System.GC.ConserveMemory or a heap limit brings it sooner.",
	{analyze.CauseEmptyBlocks, ""}: "The heap was once larger, as in a burst. The collector gives such memory back only as it collects.",
	{analyze.CauseEmptyBlocks, "dotnet"}: "The heap was once larger, as in a burst, and the collector gives regions back only as it collects. " +
		"One collection with GCCollectionMode.Aggressive returns them at once; a heap limit keeps a burst smaller.",
	{analyze.CauseNative, ""}: "No collection frees it. If it grows from snapshot to snapshot, look for native allocations that are " +
		"never freed and for objects that are never disposed, with a native profiler such as heaptrack. If it does not, " +
		"malloc may be keeping freed memory: try MALLOC_ARENA_MAX=2.",
	{analyze.CauseStacks, ""}: "Look for threads that never end, or for deep recursion.",
	{analyze.CauseCode, ""}: "Look for code that is generated again and again: compiled expressions and regular expressions, " +
		"serializers, or assemblies that are never unloaded.",
}

// commandForCause leads to what a snapshot can add, which shows the heap only as
// its own collection left it.
func commandForCause(cause analyze.CauseKind, file string) string {
	switch cause {
	case analyze.CauseNative, analyze.CauseStacks, analyze.CauseCode:
		return Command("top", file) // the objects that own such memory may be among the most numerous
	case analyze.CauseSweptHoles, analyze.CauseSparseBlocks:
		return Command("frag", file)
	}
	return Command("timeline", file)
}

// residentFollows says, by runtime, what it takes for a smaller heap to become less memory.
var residentFollows = map[string]string{
	"":       "Gains are in heap size, after a full collection.",
	"dotnet": "Gains are in heap size, after a compacting collection of generation 2. Resident memory follows over many collections, or at once after one with GCCollectionMode.Aggressive.",
	"mono":   "Gains are in heap size, after a major collection. Resident memory may follow later, as Mono keeps some empty blocks.",
	"spur":   "Gains are in heap size. The image shrinks when it is next saved.",
}

// GainIsHeapSize is the remark that goes beside a plan.
func GainIsHeapSize(runtime string) string { return forRuntime(residentFollows, runtime, "") }
