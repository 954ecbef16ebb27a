package phrase

import (
	"cmp"
	"fmt"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/internal/lists"
)

// IncompleteInput keeps a report from passing for whole where the warnings on
// standard error are not seen, as in a saved file.
const IncompleteInput = "The input is incomplete; this is what could be read."

var runtimeNames = map[string]string{"dotnet": ".NET", "mono": "Mono", "spur": "Spur", "sim": "simulator"}

// Runtime returns the name by which people know a runtime.
func Runtime(runtime string) string {
	return cmp.Or(runtimeNames[runtime], runtime, "unknown runtime")
}

// Subject names the runtime and the snapshot in one phrase.
func Subject(s analyze.Subject) string {
	text := Runtime(s.Runtime)
	if s.RuntimeDetails != "" {
		text += " (" + s.RuntimeDetails + ")"
	}
	if s.Snapshot != nil && s.Snapshot.Of > 1 {
		text += ", " + Snapshot(s.Snapshot)
	} else if s.Snapshot != nil && s.Snapshot.Shutdown {
		text += ", one snapshot, taken at exit"
	}
	return text
}

// Snapshot says which of a recording's snapshots this is, and when it was taken.
func Snapshot(s *analyze.SnapshotRef) string {
	text := fmt.Sprintf("snapshot %d of %d", s.Number, s.Of)
	if s.Label != "" {
		text += fmt.Sprintf(" %q", s.Label)
	}
	if s.Time != nil {
		text += " at " + Duration(*s.Time)
	}
	if s.Shutdown {
		text += ", taken at exit"
	}
	return text
}

// IsWhole reports whether there is a snapshot, and all of it was read.
func IsWhole(s analyze.Subject) bool { return s.Snapshot != nil && s.Snapshot.Complete }

// AtLeast returns the words to put before a count from an incomplete snapshot.
func AtLeast(s analyze.Subject) string {
	if IsWhole(s) {
		return ""
	}
	return "at least "
}

// Warnings marks an input's warnings as such, for a report that shows them itself.
func Warnings(status analyze.Status) []string {
	return lists.Map(status.Warnings, func(text string) string { return "Warning: " + text })
}

// Narrowing returns a selector's text, or "" if it is the default, which chooses all pins.
func Narrowing(where analyze.Selector) string {
	var all analyze.Selector
	if where.String() == all.String() {
		return ""
	}
	return where.String()
}
