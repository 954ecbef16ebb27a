package phrase

// residentFollows says, by runtime, what it takes for a smaller heap to become less memory.
var residentFollows = map[string]string{
	"":       "Gains are in heap size, after a full collection.",
	"dotnet": "Gains are in heap size, after a compacting collection of generation 2. Resident memory follows over many collections, or at once after one with GCCollectionMode.Aggressive.",
	"mono":   "Gains are in heap size, after a major collection. Resident memory may follow later, as Mono keeps some empty blocks.",
	"spur":   "Gains are in heap size. The image shrinks when it is next saved.",
}

// GainIsHeapSize is the remark that goes beside a plan.
func GainIsHeapSize(runtime string) string { return forRuntime(residentFollows, runtime, "") }
