package ipc

import "fmt"

// A Refusal is the code with which a runtime turned a command down.
type Refusal uint32

// The refusals that callers tell apart.
const (
	UnknownCommand  Refusal = 0x80131385
	ProfilerActive  Refusal = 0x8013136a
	invalidArgument Refusal = 0x80070057
)

// refusalWords has the protocol's own codes, and those of loading a profiler.
var refusalWords = map[Refusal]string{
	UnknownCommand:  "the runtime is too old for this command",
	ProfilerActive:  "another profiler is loaded",
	invalidArgument: "the runtime refused an argument of the command",
	0x80131384:      "the runtime could not decode the command",
	0x80131386:      "the runtime speaks another version of the diagnostics protocol",
	0x80131515:      "the runtime does not support this command",
	0x80004005:      "the runtime failed at the command, as it does when it has 64 tracing sessions already",
	0x8013135b:      "the runtime is still starting, or paused at its start",
	0x80131371:      "the runtime has not started yet",
	0x8007007a:      "the runtime's answer did not fit its buffer",
	0x800000cb:      "the runtime has no such environment variable",
	0x8007000e:      "the process is out of memory",
	0x80070005:      "the process was denied access to a file",
	0x8007007e:      "the process cannot load the library",
	0x800705b4:      "the runtime timed out",
	0x80131367:      "the profiler is being detached",
	0x80131368:      "the runtime does not let this profiler attach",
	0x80131375:      "the profiler declined to start",
	0x80131379:      "the runtime timed out waiting for a background collection to end",
}

func (r Refusal) Error() string {
	if text, ok := refusalWords[r]; ok {
		return text
	}
	return fmt.Sprintf("the runtime refused with code %#x", uint32(r))
}
