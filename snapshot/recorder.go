package snapshot

import (
	"errors"
	"time"
)

// Batches are large enough to compress well, and small enough to stay cheap to
// hold. Records with text come in smaller ones, since each may be long.
const (
	objectBatch = 1 << 15
	edgeBatch   = 1 << 17
	rowBatch    = 1 << 13
	textBatch   = 1 << 8
)

// A Recorder turns single facts about a heap into batches of records.
//
// A collector calls its hooks ([Recorder.BlockAllocated], [Recorder.Moved],
// [Recorder.Pinned] and the like) as things happen, and [Recorder.Snapshot]
// with the world stopped. A producer that translates another format may use
// [Recorder.Event], [Recorder.BeginSnapshot] and [Recorder.EndSnapshot] instead.
//
// It keeps one batch of each record, the names and the open pins, and nothing
// for each object. After the sink's first error it drops everything; Err and
// Flush return that error. It is not safe for concurrent use.
type Recorder struct {
	// Clock gives the hooks their time. It starts as the time since NewRecorder.
	Clock func() time.Duration

	to  Sink
	err error

	names      nameTable
	spaces     spaceCheck
	events     Events
	inSnapshot bool
	contents   contents
	hooks      hookState
}

// NewRecorder returns a Recorder that sends its records to a sink.
func NewRecorder(to Sink) *Recorder {
	start := time.Now()
	return &Recorder{to: to, Clock: func() time.Duration { return time.Since(start) }}
}

// Describe records where the stream comes from. It may be called again.
func (r *Recorder) Describe(origin Origin) {
	for _, text := range []*string{
		&origin.Runtime, &origin.Version, &origin.Details, &origin.OS, &origin.Arch, &origin.CommandLine, &origin.Ending.Signal,
	} {
		*text = cleanText(*text)
	}
	r.send(origin)
}

// Space defines a space. A snapshot that ends with a block in an undefined
// space is an error.
func (r *Recorder) Space(space Space) {
	space.Name = cleanText(space.Name)
	r.send(space)
}

// Note records what the producer cannot see, and how to get it.
func (r *Recorder) Note(topic Topic, text string) { r.send(Note{topic, cleanText(text)}) }

// Loss records that something is missing at this point.
func (r *Recorder) Loss(kind LossKind, text string) {
	r.flushEvents()
	r.send(Loss{Kind: kind, Text: cleanText(text)})
}

// Event records an event as it is.
func (r *Recorder) Event(event Event) {
	if r.events = append(r.events, event); len(r.events) == rowBatch {
		r.flushEvents()
	}
}

// Flush sends the names and events that are waiting, and returns Err. Call it
// at the end.
func (r *Recorder) Flush() error {
	r.flushEvents()
	return r.err
}

// Err returns the first error, of the sink or of the order of calls.
func (r *Recorder) Err() error { return r.err }

// flushEvents sends names first, so that a stream that is cut off can name
// all that it holds.
func (r *Recorder) flushEvents() {
	r.flushNames()
	flushBatch(r, &r.events)
}

func (r *Recorder) send(record Record) {
	// A Writer makes this check itself, and also knows the spaces that were
	// written to it directly.
	if _, isWriter := r.to.(*Writer); !isWriter {
		if err := r.spaces.take(record); err != nil {
			r.fail(err.Error())
		}
	}
	if r.err == nil {
		r.err = r.to.Write(record)
	}
}

func (r *Recorder) fail(message string) {
	if r.err == nil {
		r.err = errors.New("snapshot: " + message)
	}
}

type batch[T any] interface {
	~[]T
	Record
}

func flushBatch[B batch[T], T any](r *Recorder, rows *B) {
	if len(*rows) > 0 {
		r.send(*rows)
		*rows = (*rows)[:0]
	}
}

func addToBatch[B batch[T], T any](r *Recorder, rows *B, row T, size int) {
	if *rows = append(*rows, row); len(*rows) >= size {
		flushBatch(r, rows)
	}
}
