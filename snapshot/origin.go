package snapshot

import (
	"cmp"
	"strings"
	"time"
)

// Origin says where a stream comes from. It may be sent again as more becomes
// known: set fields replace earlier ones, and traits add up.
type Origin struct {
	Runtime     string // "dotnet", "mono", "spur", "sim", or a producer's own name
	Version     string // of the runtime
	Details     string // for people: dialect, word size, collector, scenario
	OS          string
	Arch        string
	CommandLine string
	PID         uint64
	Started     time.Time // the wall clock at time 0; zero if unknown
	Traits      Traits
	// HeapLimit is the most that the collector allows itself to commit. Zero
	// means none, or unknown.
	HeapLimit uint64
	// Duration is the time until which the process was recorded, if that may be
	// later than the last event or snapshot.
	Duration time.Duration
	Ending   Ending
}

func (o *Origin) merge(later Origin) {
	o.Runtime = cmp.Or(later.Runtime, o.Runtime)
	o.Version = cmp.Or(later.Version, o.Version)
	o.Details = cmp.Or(later.Details, o.Details)
	o.OS = cmp.Or(later.OS, o.OS)
	o.Arch = cmp.Or(later.Arch, o.Arch)
	o.CommandLine = cmp.Or(later.CommandLine, o.CommandLine)
	o.PID = cmp.Or(later.PID, o.PID)
	o.HeapLimit = cmp.Or(later.HeapLimit, o.HeapLimit)
	o.Duration = cmp.Or(later.Duration, o.Duration)
	o.Ending = cmp.Or(later.Ending, o.Ending)
	if !later.Started.IsZero() {
		o.Started = later.Started
	}
	o.Traits |= later.Traits
}

// Traits say what a producer could see. Without the trait for a kind of event,
// the lack of such events means "not recorded", not "none happened".
type Traits uint32

// The traits.
const (
	// HasClock means that times are meaningful. A saved image has none.
	HasClock Traits = 1 << iota
	// FromStart means that the events begin with the process.
	FromStart
	// HasPinEvents covers handle and flag pins. Stack pins never have events.
	HasPinEvents
	// HasMoveEvents means that every move is reported.
	HasMoveEvents
	// HasReclaimEvents means that every death is reported.
	HasReclaimEvents
	// HasBlockEvents means that blocks are reported as they come and go.
	HasBlockEvents
	// HasCollectionEvents means that every collection is reported.
	HasCollectionEvents
	// HasCallEvents means that foreign calls are reported.
	HasCallEvents
	// ConservativeStacks means that any stack word that looks like a pointer
	// pins, so a stack pin may be a stale value.
	ConservativeStacks
	// InternedAsLiterals means that interned strings carry the Literal flag too.
	InternedAsLiterals
	// SilentPinChanges means that a pin can change its object, or end, without
	// an event.
	SilentPinChanges
	// MarksFramework means that types and frames say whether they are the
	// framework's, and that types give their [Role]. Without it, a missing mark
	// says nothing.
	MarksFramework
	// Sampled means that snapshots hold only a sample of the objects and pins, so
	// counts are lower bounds.
	Sampled
)

// Has reports whether all the wanted traits are present.
func (t Traits) Has(wanted Traits) bool { return t&wanted == wanted }

// A Note tells the reader what the producer did not record, and how to get it.
// Reports show it where the topic matters.
type Note struct {
	Topic Topic
	Text  string // whole sentences
}

// A Topic is the part of a report that a Note concerns.
type Topic uint8

// The topics.
const (
	TopicGeneral   Topic = iota // a warning in every report, so worded as a lower-case clause
	TopicSnapshots              // why there is no snapshot
	TopicBlocks                 // why blocks are missing or estimated
	TopicSites                  // why pins have no stacks
	TopicValues                 // why pinned strings have no preview
	TopicPins                   // which pins the producer cannot see
)

func (t Topic) String() string {
	return enumName([]string{"general", "snapshots", "blocks", "sites", "values", "pins"}, t)
}

// A Loss marks the place in a stream where something is missing.
type Loss struct {
	Kind LossKind
	Text string // what was lost, where, and what to do about it
	// InContainer means that the fault is in a .heapsnap file, not in what was
	// recorded. Snapshots that are called complete are then whole, and a
	// LossEvents follows if events or names are missing before the last record.
	InContainer bool
}

// Fault returns the Text without the advice to repair the file, where it has
// that. It is for a program that is doing the repair.
func (l Loss) Fault() string { return strings.TrimSuffix(l.Text, "; "+repairAdvice) }

// A LossKind says how far a Loss reaches.
type LossKind uint8

// The kinds of loss.
const (
	// LossDamaged is a part that could not be read. Any answer may be affected.
	LossDamaged LossKind = iota
	// LossCutOff is a stream that stops before its end.
	LossCutOff
	// LossEvents is events that were dropped. Snapshots that the producer calls
	// complete are whole all the same.
	LossEvents
)

func (k LossKind) String() string { return enumName([]string{"damaged", "cut-off", "events"}, k) }
