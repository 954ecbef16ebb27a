// Package mono reads the files of Mono's log profiler (.mlpd), formats 15 to 17.
//
// A log is a header and then buffers, each written by one thread. Reading has
// three stages:
//
//  1. Decode each buffer's events. Names are applied at once.
//  2. Hold the other events until a sync point, and apply them in time order.
//     The thread that has stopped the world is alone, so its events need no wait.
//  3. At the end of a heapshot, rebuild the blocks from the objects' addresses,
//     sort the roots by the range that holds their slot, and join pinned handles
//     to their events.
package mono

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/heapsnap/heapsnap/snapshot"
)

// Options hold what a log does not say about itself.
type Options struct {
	// NurserySize is the nursery-size of MONO_GC_PARAMS. Zero asks for an estimate.
	NurserySize uint64
	// MemoryBefore, if set, gives the figures of a live process for a heapshot.
	MemoryBefore func(pid int, clock uint64) []snapshot.Figure
}

// Validate refuses options that no run of Mono can have had.
func (o Options) Validate() error {
	if size := o.NurserySize; size&(size-1) != 0 || size > maxNursery {
		return fmt.Errorf("a nursery of %d bytes is not possible: give the power of two that MONO_GC_PARAMS had, such as 16MiB", size)
	}
	return nil
}

// A reader holds what is known so far of the recorded process.
type reader struct {
	header  fileHeader
	out     *output
	options Options

	held         heldEvents
	stopper      uint64 // the thread that has stopped the world, or 0
	damaged      int    // buffers that could not be read to their end
	classes      classTable
	methods      methodTable
	threads      threadTable
	ranges       rangeTable
	formerStacks rangeTable
	handles      handleTable
	collections  collectionLog
	layout       layout
	roots        rootReport
	shot         heapshot
}

// Read sends a log's records to a sink, as [snapshot.Stream] describes. The log
// must be unpacked.
func Read(ctx context.Context, r io.Reader, to snapshot.Sink, options Options) error {
	if err := options.Validate(); err != nil {
		return err
	}
	input := &container{in: bufio.NewReaderSize(r, bufferHeaderBytes+maxPayload)}
	header, err := readHeader(input)
	if err != nil {
		return err
	}
	log := newReader(header, to, options)
	for log.out.Err() == nil {
		buffer, loss, more := input.next()
		if err := ctx.Err(); err != nil {
			return err
		}
		if loss.Text != "" {
			log.lose(loss, log.shot.thread)
		}
		if !more {
			log.finish(loss.Text != "")
			break
		}
		log.decode(&buffer)
	}
	return log.out.Flush()
}

func newReader(header fileHeader, to snapshot.Sink, options Options) *reader {
	out := &output{Recorder: snapshot.NewRecorder(to), epoch: header.clockStart}
	out.Describe(header.origin())
	r := &reader{
		header:  header,
		out:     out,
		options: options,
		classes: newClassTable(out),
		threads: newThreadTable(out),
		handles: newHandleTable(out),
		layout:  newLayout(out, options.NurserySize),
	}
	r.methods = newMethodTable(out, &r.classes)
	r.collections = collectionLog{out: out, handles: &r.handles, nursery: &r.layout.nursery}
	return r
}

// maxLosses keeps a file that is damaged throughout from burying the report.
const maxLosses = 10

// lose reports a part of the log that cannot be read, and which thread wrote it.
func (r *reader) lose(loss snapshot.Loss, thread uint64) {
	if r.shot.open && thread == r.shot.thread && loss.Kind == snapshot.LossDamaged {
		r.shot.incomplete = "A part of this heapshot is damaged. Use another snapshot, or record again."
	}
	if loss.Kind == snapshot.LossDamaged {
		r.damaged++
		if r.damaged > maxLosses {
			return
		}
	}
	r.out.Loss(loss.Kind, loss.Text)
}

func (r *reader) finish(lossReported bool) {
	unfinished := r.shot.open
	r.restartWorld()
	r.abandonHeapshot()
	r.applyHeld()
	if !lossReported && (unfinished || r.threads.profilerRunning()) {
		r.out.Loss(snapshot.LossCutOff, "the log stops before Mono shut down: the program was killed, crashed or still runs, or the file is cut off; its finished heapshots are whole")
	}
	if r.damaged > maxLosses {
		r.out.Loss(snapshot.LossDamaged, fmt.Sprintf("%d more parts of the log were skipped", r.damaged-maxLosses))
	}
	r.classes.nameStragglers()
	r.explainGaps()
	r.out.Describe(snapshot.Origin{Duration: r.out.now})
}

// explainGaps says which profiler options would have recorded more.
func (r *reader) explainGaps() {
	if r.shot.count == 0 {
		r.out.Note(snapshot.TopicSnapshots, "The log has no heapshot. Mono writes one at a major collection and at exit if it has the profiler option heapshot: "+
			"run it with --profile=log:nodefaults,heapshot,gchandle,gcmove, or use heapsnap record mono.")
	}
	switch {
	case !r.out.traits.Has(snapshot.HasPinEvents):
		r.out.Note(snapshot.TopicSites, "The log has no handle events, so who pinned and since when is not recorded. Add the profiler option gchandle.")
	case r.handles.siteless && !r.handles.sited:
		r.out.Note(snapshot.TopicSites, "The log's handle events do not say who pinned. Leave out the profiler option calls, and keep maxframes at 4 or more.")
	}
	r.out.Note(snapshot.TopicValues, "Mono's log holds no object contents, so pinned strings have no preview.")
}

// An output is the recorder, with the log's clock and the traits seen so far.
type output struct {
	*snapshot.Recorder
	epoch   uint64 // the log's clock at time 0
	now     time.Duration
	written time.Duration // the time of the latest event
	traits  snapshot.Traits
}

// advance moves the clock to a time of the log's. It never goes back, though the
// profiler's own threads write late.
func (o *output) advance(clock uint64) { o.now = max(o.now, time.Duration(clock-o.epoch)) }

func (o *output) emit(event snapshot.Event) { o.emitAt(o.now, event) }

// emitAt records an event that was put off, no earlier than the one before it.
func (o *output) emitAt(at time.Duration, event snapshot.Event) {
	o.written = max(o.written, at)
	event.Time = o.written
	o.Event(event)
}

// saw records a trait when the log first shows it. The header's options are no
// sure guide: their defaults differ between releases, and some imply others.
func (o *output) saw(trait snapshot.Traits) {
	if !o.traits.Has(trait) {
		o.traits |= trait
		o.Describe(snapshot.Origin{Traits: trait})
	}
}
