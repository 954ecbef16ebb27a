package dotnet

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/heapsnap/heapsnap/snapshot"
)

// sharedRuntime finds the version in the path of an installed runtime's library.
var sharedRuntime = regexp.MustCompile(`(?i)Microsoft\.NETCore\.App[/\\](\d+\.\d+\.\d+[^/\\]*)`)

func (t *Translator) runtimeVersion(f *fields) {
	f.Bytes(clrInstanceIDFieldSize + 2)
	major, minor, patch := f.U16(), f.U16(), f.U16()
	version := fmt.Sprintf("%d.%d.%d", major, minor, patch)
	if major == 4 {
		version = versionOfCore(f)
	}
	if f.OK() && t.process == nil { // a live process has told its version in full
		t.out.Describe(snapshot.Origin{Version: version})
	}
}

// versionOfCore is for .NET Core, which calls itself 4.0.0 as .NET Framework did.
// Only its version 3 writes a nettrace, and the path of its library may tell more.
func versionOfCore(f *fields) string {
	f.Bytes(5*2 + 4 + 1) // more versions, start-up flags and mode
	_ = f.String()       // command line
	f.Bytes(16)          // COM class
	if match := sharedRuntime.FindStringSubmatch(f.String()); match != nil {
		return match[1]
	}
	return "3"
}

// settings reads the collector's, which come with a rundown.
func (t *Translator) settings(f *fields) {
	if limit := f.U64(); f.OK() && limit != t.heapLimit {
		t.heapLimit = limit
		t.out.Describe(snapshot.Origin{HeapLimit: limit})
	}
}

// HeapLimit returns the most that the collector allows itself to commit. It is 0
// if there is no limit, or no rundown has told of it yet.
func (t *Translator) HeapLimit() uint64 { return t.heapLimit }

// A collectorKind is what the events so far show of the collector. No event names it.
type collectorKind struct {
	layout string // "regions" or "segments"
	heaps  int
	// The workstation collector works on the thread that asked for the collection,
	// and the server collector on threads of its own.
	asker               snapshot.ThreadID
	workstation, server bool
	adapts              bool

	described string
}

func (t *Translator) dynamicEvent(f *fields) {
	switch name := f.String(); {
	case name == "CommittedUsage":
		t.committedUsage(f)
	case strings.HasPrefix(name, "HeapCount") || strings.HasPrefix(name, "SizeAdaptation"): // .NET 8, and later
		t.collector.adapts = true
	}
}

func (t *Translator) describeCollector(c *collection) {
	k := &t.collector
	if len(blocksOf(c.after)) < len(c.after) {
		k.layout = "segments"
	} else if len(c.after) > 0 {
		k.layout = "regions"
	}
	if c.history.heaps > 0 {
		k.heaps = c.history.heaps
	}
	if details := k.String(); details != k.described {
		k.described = details
		t.out.Describe(snapshot.Origin{Details: details})
	}
}

func (k *collectorKind) String() string {
	var parts []string
	if k.layout != "" {
		parts = append(parts, k.layout)
	}
	heaps := fmt.Sprintf("%d heaps", k.heaps)
	if k.heaps == 1 {
		heaps = "1 heap"
	}
	switch {
	case k.heaps == 0:
	case k.adapts:
		parts = append(parts, "server collector with dynamic adaptation and "+heaps)
	case k.heaps > 1 || k.server && !k.workstation:
		parts = append(parts, "server collector with "+heaps)
	case k.workstation:
		parts = append(parts, "workstation collector")
	}
	return strings.Join(parts, ", ")
}

// collectionBegan notes which thread does the work that was asked for.
func (k *collectorKind) collectionBegan(on snapshot.ThreadID) {
	if k.asker != 0 {
		k.workstation, k.server = k.workstation || k.asker == on, k.server || k.asker != on
	}
	k.asker = 0
}
