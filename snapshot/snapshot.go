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

// A Figure is a total as the runtime itself states it, for cross-checks.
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

// The kinds of figure.
const (
	FigureFreeBytes FigureKind = iota // used extents less the objects in them
	FigureFootprint                   // used extents
	FigureObjects                     // objects that are not hidden
)

func (k FigureKind) String() string {
	return enumName([]string{"free bytes", "footprint", "objects"}, k)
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
