package source

import (
	"bytes"
	"path"
	"strings"
)

// The files of .NET's other tools are refused by name, since whoever has one took
// it to look at a heap.

const (
	// serialized starts the container of a .gcdump, a .netperf and an .etlx file.
	serialized = "\x14\x00\x00\x00!FastSerialization.1"

	takeAHeap = "record the running process with `heapsnap record dotnet`, or take a .gcdump with `dotnet-gcdump collect`"

	emptyDiagSession = "is a Visual Studio .diagsession with no .gcdump inside; take a snapshot in its Memory Usage tool, or " + takeAHeap
)

// otherDotnetFile says what a file is and what to do, or nothing if it is none of these.
func otherDotnetFile(head []byte) string {
	// The container starts with the name of its outermost type.
	holds := func(typ string) bool {
		return hasPrefix(head, serialized) && bytes.Contains(head[:min(len(head), 128)], []byte(typ))
	}
	switch {
	case isETL(head):
		return "is an ETL trace of Windows, which heapsnap does not read; take a heap snapshot in PerfView, or " + takeAHeap
	case holds("TraceLog"):
		return "is an .etlx file, which PerfView makes of a trace; give heapsnap the .nettrace itself, or " + takeAHeap
	case holds("EventPipeFile"), holds("Trace"):
		return "is a .netperf trace, the format before .nettrace, which heapsnap does not read; " + takeAHeap
	}
	return ""
}

// isETL recognises the event that describes a session, which follows the header of the
// first buffer. The format has no magic number.
func isETL(head []byte) bool {
	const firstEvent, eventKind = 72, 78
	return holdsNumber(head, firstEvent, "\x02\x00\x01\xc0", "\x02\x00\x02\xc0") && holdsNumber(head, eventKind, "\x00\x00")
}

// isDiagSession reports whether an archive is what Visual Studio's profiler saves.
func (a *archive) isDiagSession(name string) bool {
	return strings.EqualFold(path.Ext(name), ".diagsession") || a.holds("metadata.xml") && a.holds("[Content_Types].xml")
}
