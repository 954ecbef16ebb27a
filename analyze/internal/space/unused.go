package space

import "github.com/heapsnap/heapsnap/snapshot"

// A Cause is a reason for unused memory other than the application's pins.
type Cause string

// The causes.
const (
	Garbage      Cause = "garbage"
	SweptHoles   Cause = "swept-holes"   // in a space that never moves objects
	NotCompacted Cause = "not-compacted" // a compaction would give it back
	SparseBlocks Cause = "sparse-blocks" // free slots in size-class blocks
	RuntimePins  Cause = "runtime-pins"
)

// An Unused is some free space or garbage that the application's pins do not trap.
type Unused struct {
	Cause Cause
	Space string
	Bytes uint64
}

// Unused sorts the unused bytes, less the trapped ones, by their cause.
func (l *Layout) Unused() (parts []Unused) {
	for _, u := range l.units {
		// A nursery is meant to be empty.
		if u.space.Policy != snapshot.Copies {
			parts = u.addUnused(parts)
		}
	}
	return parts
}

// addUnused adds to the last part where it can, since a space may have a million units.
func (u *unit) addUnused(parts []Unused) []Unused {
	var used, free, garbage uint64
	for _, b := range u.blocks {
		used, free, garbage = used+b.Used, free+b.Free(), garbage+b.GarbageBytes
	}
	rest := free + garbage - min(u.trapped(), free+garbage)
	take := func(cause Cause, most uint64) {
		bytes := min(most, rest)
		rest -= bytes
		switch last := len(parts) - 1; {
		case bytes == 0:
		case last >= 0 && parts[last].Cause == cause && parts[last].Space == u.space.Name:
			parts[last].Bytes += bytes
		default:
			parts = append(parts, Unused{cause, u.space.Name, bytes})
		}
	}
	if u.space.Refilled { // new objects die here all the time, and the next collection frees them
		rest -= min(garbage, rest)
	} else {
		take(Garbage, garbage)
	}
	switch {
	case u.slides():
		live := used - min(free+garbage, used)
		take(RuntimePins, u.withoutPins.footprint-min(live, u.withoutPins.footprint))
		take(NotCompacted, rest)
	case u.space.Policy == snapshot.SizeClasses:
		take(SparseBlocks, rest)
	default:
		take(SweptHoles, rest)
	}
	return parts
}
