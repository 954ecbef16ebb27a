// Package dotnet translates the events of a .NET runtime into records. Its
// subpackages read the trace container (nettrace), talk to a running process
// (ipc) and record one (live).
package dotnet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source/internal/dotnet/nettrace"
)

// Detect reports whether a file that starts with head is a nettrace.
func Detect(head []byte) bool { return nettrace.Detect(head) }

// Read sends the records of a nettrace to a sink. Each heap walk of an induced
// full collection becomes a snapshot.
func Read(ctx context.Context, r io.Reader, to snapshot.Sink) error {
	trace, err := nettrace.NewReader(r)
	if err != nil {
		return err
	}
	t := NewTranslator(trace.Header, to, nil)
	for {
		event, err := trace.Next()
		if err := errors.Join(ctx.Err(), t.Err()); err != nil {
			return err
		}
		if err != nil {
			return t.Finish(err)
		}
		t.Event(event)
	}
}

// A Translator turns the events of one trace into records.
type Translator struct {
	header  nettrace.Header
	out     *snapshot.Recorder
	process Process // nil unless the trace is live
	now     time.Duration
	thread  snapshot.ThreadID // of the current event
	traits  snapshot.Traits
	arch    string
	noted   map[string]bool

	collector collectorKind
	heapLimit uint64
	system    string // on which the process ran, if that is known

	types   typeTable
	frames  frameTable
	modules moduleTable
	lines   lineTable
	handles handleTable
	blocks  blockTable

	inspector inspector

	gc                *collection // the blocking collection that is under way
	background        uint32      // the number of the background collection under way
	backgroundHistory history
	lastEnded         uint32 // the number of the collection whose statistics come next
	missedDead        bool   // a collection's deaths could not be told

	walk        *walk            // the open snapshot
	held        []snapshot.Event // events after a walk whose verdict is open
	request     request
	stopping    bool // the recording is over, whatever becomes of the process
	snapshots   int
	lastProblem string // why the latest snapshot is incomplete

	lost     uint64
	lossNews bool // the latest loss has had no collection after it
	damaged  bool
}

// NewTranslator returns a Translator for the trace that has this header. With a
// process, the trace is live: it has handle events, and only requested walks
// become snapshots.
func NewTranslator(header nettrace.Header, to snapshot.Sink, process Process) *Translator {
	t := &Translator{
		header: header, out: snapshot.NewRecorder(to), process: process, traits: snapshot.HasClock | snapshot.MarksFramework,
		noted: make(map[string]bool), types: newTypeTable(), frames: newFrameTable(), modules: newModuleTable(),
		lines:   newLineTable(process),
		handles: newHandleTable(),
		blocks:  blockTable{live: make(map[snapshot.Address]liveBlock)},
	}
	if process != nil {
		t.traits |= snapshot.HasPinEvents | snapshot.HasCollectionEvents | snapshot.HasMoveEvents | snapshot.HasBlockEvents
	}
	t.out.Describe(snapshot.Origin{Runtime: "dotnet", PID: uint64(header.PID), Started: header.Started, Traits: t.traits})
	for _, space := range Spaces(uint32(header.PointerSize)) {
		t.out.Space(space)
	}
	return t
}

// Err returns the sink's first error.
func (t *Translator) Err() error { return t.out.Err() }

// Event translates the next event.
func (t *Translator) Event(event *nettrace.Event) {
	t.now, t.thread = max(t.now, t.header.Elapsed(event.Tick)), snapshot.ThreadID(event.Thread)
	if event.Lost > 0 {
		t.eventsLost(event.Lost)
	}
	if event.Kind == nil {
		return
	}
	f := nettrace.Fields(event.Payload, t.header.PointerSize)
	if t.dispatch(event, f); !f.OK() {
		t.damage(fmt.Sprintf("event %d of %s is too short", event.Kind.ID, event.Kind.Provider))
	}
}

// Finish ends the records, given the error that ended the trace.
func (t *Translator) Finish(end error) error {
	loss := snapshot.LossDamaged
	if errors.Is(end, nettrace.ErrCutOff) || errors.Is(end, io.ErrUnexpectedEOF) || errors.As(end, new(*net.OpError)) {
		loss = snapshot.LossCutOff
	}
	whole := end == io.EOF //nolint:errorlint // a wrapped EOF is a failure
	if !whole && t.walk != nil && !t.walk.ended {
		t.walk.spoil(end.Error() + ", inside this snapshot: record it again")
	}
	t.applyRundown()
	t.closeSnapshot()
	switch {
	case whole:
	case t.process == nil || loss == snapshot.LossDamaged:
		t.out.Loss(loss, end.Error()+": "+lossAdvice[loss])
	case !t.stopping:
		// The recording itself is whole, and so is each snapshot that says so.
		t.out.Loss(snapshot.LossEvents, "the process ended abruptly, so the events of its last moments are missing")
	}
	if t.traits.Has(snapshot.HasMoveEvents) && !t.missedDead && t.lost == 0 && !t.damaged {
		t.addTraits(snapshot.HasReclaimEvents)
	}
	t.closingNotes()
	t.out.Describe(snapshot.Origin{Duration: t.now})
	return t.out.Flush()
}

var lossAdvice = map[snapshot.LossKind]string{
	snapshot.LossCutOff:  "the process or its recorder was killed, or the file was not copied whole",
	snapshot.LossDamaged: "copy or record it again",
}

func (t *Translator) addTraits(traits snapshot.Traits) {
	if !t.traits.Has(traits) {
		t.traits |= traits
		t.out.Describe(snapshot.Origin{Traits: t.traits})
	}
}

// emit records an event at the current time.
func (t *Translator) emit(event snapshot.Event) {
	event.Time = t.now
	if t.walk == nil || !t.walk.ended {
		t.out.Event(event)
		return
	}
	if t.held = append(t.held, event); len(t.held) == maxHeldEvents {
		t.closeSnapshot()
	}
}
