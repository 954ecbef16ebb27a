package snapshot

import "time"

// SnapshotStart opens a snapshot.
type SnapshotStart struct { //nolint:revive // of one snapshot, not of the stream
	Time  time.Duration // since the start of the recording, like every time
	Label string
}

// SnapshotEnd closes a snapshot, and says what it is worth.
type SnapshotEnd struct { //nolint:revive // of one snapshot, not of the stream
	// Incomplete is empty for a whole snapshot. Otherwise it says what is
	// missing, and what to do.
	Incomplete string
	// Shutdown marks a snapshot that the runtime took while exiting.
	Shutdown bool
	// NoBlocks means that blocks were not recorded, so fragmentation is unknown.
	NoBlocks bool
	// HasRemembered means that the snapshot lists its remembered set, even if
	// that is empty.
	HasRemembered bool
	// After is the collection that came just before.
	After Aftermath
}

// Aftermath says what the collector did just before a snapshot.
type Aftermath uint8

// The aftermaths.
const (
	AfterUnknown    Aftermath = iota
	AfterSweep                // a collection that did not compact
	AfterCompaction           // a compacting collection
)

func (a Aftermath) String() string { return enumName([]string{"unknown", "sweep", "compaction"}, a) }

// Remembered is a batch of the old objects that the collector knows to point
// at young ones.
type Remembered []Address

// A Figure is a total as the runtime or the system states it. A total without a
// Figure is unknown.
type Figure struct {
	Kind  FigureKind
	Space SpaceID // 0 for the whole heap
	Value uint64
	// Slack is how far a sound heap's computed total may be from Value.
	Slack uint64
}

// Figures is a batch of a snapshot's figures.
type Figures []Figure

// A FigureKind says what a Figure counts.
type FigureKind uint8

// The kinds of figure that are cross-checks of the snapshot.
const (
	FigureFreeBytes FigureKind = iota // used extents less the objects in them
	FigureFootprint                   // used extents
	FigureObjects                     // objects that are not hidden
)

// The kinds of figure that describe the process as it was before the snapshot
// disturbed it.
const (
	// FigureFootprintBefore is the footprint before the collection that was forced
	// for the snapshot. A snapshot that forced none leaves it out.
	FigureFootprintBefore FigureKind = FigureObjects + 1 + iota
	// FigureFreeBytesBefore is the same for the free bytes.
	FigureFreeBytesBefore
	// FigureCommitted is what the collector has taken from the system for
	// objects, used or not.
	FigureCommitted
	// FigureAllocationBudget is what the collector lets the program allocate
	// between two collections.
	FigureAllocationBudget

	// FigureResident is what the system says that the process occupies. The next
	// six are its parts, and add up to it.
	FigureResident
	// FigureResidentHeap is the collector's blocks, in use or not. A producer that
	// cannot tell them from native memory leaves it out, and counts them there.
	FigureResidentHeap
	// FigureResidentBookkeeping is the collector's own tables.
	FigureResidentBookkeeping
	// FigureResidentNative is native allocations, and any other memory that no
	// file backs.
	FigureResidentNative
	// FigureResidentCode is generated code, and what the runtime keeps for loaded types.
	FigureResidentCode
	// FigureResidentStacks is the threads' stacks.
	FigureResidentStacks
	// FigureResidentFiles is mapped files, such as libraries.
	FigureResidentFiles

	// FigureContainerLimit is the memory limit of the process's container, if it has one.
	FigureContainerLimit
	// FigureContainerUsage is what that container uses, less the file cache that
	// is not in use.
	FigureContainerUsage
)

func (k FigureKind) String() string {
	return enumName([]string{
		"free bytes", "footprint", "objects", "footprint before", "free bytes before", "committed", "allocation budget",
		"resident", "resident heap", "resident bookkeeping", "resident native", "resident code", "resident stacks",
		"resident files", "container limit", "container usage",
	}, k)
}

// A Problem is a fault that the producer saw in the heap and that the other
// records cannot show, such as a broken free list.
type Problem struct {
	Kind    string // lower case with hyphens, such as "free-list"
	Address Address
	Text    string
	Warning bool // an oddity that healthy heaps have too
	InRoots bool // it concerns the roots, not the spaces
}

// Problems is a batch of a snapshot's problems.
type Problems []Problem
