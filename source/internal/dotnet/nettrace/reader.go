// Package nettrace reads the container in which .NET's EventPipe writes its
// traces, versions 4 and 5. It yields events in time order, with the number
// that the runtime dropped before each, and knows nothing of their meaning.
package nettrace

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"time"
)

const (
	magic      = "Nettrace"
	serializer = "!FastSerialization.1"

	tagEnd         = 0x01
	tagBeginObject = 0x05
	tagEndObject   = 0x06

	newestVersion      = 5
	newestBlockVersion = 2
	maxObjectName      = 64

	// MaxBlockBytes is the largest block. Runtimes write about 100 kB.
	MaxBlockBytes = 16 << 20
)

// ErrCutOff says that a trace stops before its end marker.
var ErrCutOff = errors.New("the trace is cut off")

// Detect reports whether a file that starts with head is a nettrace, of any version.
func Detect(head []byte) bool { return bytes.HasPrefix(head, []byte(magic)) }

// A Header describes the traced process and its clock.
type Header struct {
	Started        time.Time
	StartTick      int64 // the clock at Started; all traces of a process share it
	TicksPerSecond int64
	PointerSize    int
	PID            uint32
}

// Elapsed returns the time from the start of the trace to a tick.
func (h *Header) Elapsed(tick int64) time.Duration {
	const century = 100 * 365 * 24 * time.Hour
	if tick <= h.StartTick {
		return 0
	}
	ticks := uint64(tick) - uint64(h.StartTick)
	if h.TicksPerSecond == int64(time.Second) {
		return time.Duration(min(ticks, uint64(century)))
	}
	return time.Duration(min(float64(ticks)*float64(time.Second)/float64(h.TicksPerSecond), float64(century)))
}

// A Kind says which event a record is. Ids are unique only within a provider.
type Kind struct {
	Provider string
	ID       uint32
	Version  uint32
}

// An Event is one record of a trace. Its slices are valid until the next call
// of Next.
type Event struct {
	// Kind is nil where the trace only reports a loss.
	Kind   *Kind
	Tick   int64
	Thread uint64
	// Lost counts the thread's dropped events. The runtime admits to them only
	// with the first event of its next buffer, so events that came after the
	// dropped ones may have been read already.
	Lost    uint64
	Stack   []byte // code addresses, innermost first
	Payload []byte
}

// A Reader reads the events of one trace.
type Reader struct {
	Header Header

	in     *bufio.Reader
	offset int64
	err    error // what Next returns once the queue is empty

	kinds     map[uint32]*Kind
	stacks    map[uint32][]byte
	sequences map[uint64]uint32 // the last number of each capturing thread
	queue     queue
	atPoint   bool    // a sequence point waits for the queue to empty
	losses    []Event // that it tells of
	event     Event
}

// NewReader reads the header of a trace.
func NewReader(in io.Reader) (*Reader, error) {
	r := &Reader{
		in:        bufio.NewReader(in),
		kinds:     make(map[uint32]*Kind),
		stacks:    make(map[uint32][]byte),
		sequences: make(map[uint64]uint32),
		queue:     newQueue(),
	}
	if err := r.readHeader(); err != nil {
		if errors.Is(err, ErrCutOff) {
			return nil, fmt.Errorf("%w, inside its header: record it again", err)
		}
		return nil, err
	}
	return r, nil
}

// Next returns the next event in time. At the end it returns io.EOF if the trace
// was whole, and otherwise an error that says where it stopped making sense.
func (r *Reader) Next() (*Event, error) {
	for {
		if next, payload := r.queue.pop(r.err != nil || r.atPoint); next != nil {
			r.event = Event{next.kind, next.tick, next.thread, uint64(next.lost), r.stacks[next.stack], payload}
			return &r.event, nil
		}
		switch {
		case len(r.losses) > 0:
			r.event, r.losses = r.losses[0], r.losses[1:]
			return &r.event, nil
		case r.atPoint:
			r.atPoint, r.stacks = false, make(map[uint32][]byte)
		case r.err != nil:
			return nil, r.err
		default:
			r.err = r.readBlock()
		}
	}
}

func (r *Reader) readHeader() error {
	head, err := r.read(len(magic) + 4)
	if err != nil {
		return err
	}
	if !Detect(head) {
		return errors.New("not a nettrace file")
	}
	if Fields(head[len(magic):], 0).U32() == 0 {
		return r.refuseNewContainer()
	}
	if name, err := r.read(len(serializer) + 1); err != nil {
		return err
	} else if string(name[:len(serializer)]) != serializer || name[len(serializer)] != tagBeginObject {
		return r.damaged("an unknown serializer")
	}
	object, err := r.readObjectType()
	switch {
	case err != nil:
		return err
	case object.name != "Trace":
		return r.damaged("no Trace object")
	case object.version < 4 || object.needs > newestVersion:
		return unsupported(object.version)
	}
	return r.readTrace()
}

// refuseNewContainer names the version of a file that has a zero where older
// ones have the length of their serializer's name.
func (r *Reader) refuseNewContainer() error {
	version, err := r.read(4)
	if err != nil {
		return unsupported(6)
	}
	return unsupported(Fields(version, 0).U32())
}

func unsupported(version uint32) error {
	return fmt.Errorf("nettrace version %d is not supported, only 4 and 5 are: record with `heapsnap record dotnet`, or take a .gcdump with `dotnet-gcdump collect`", version)
}

func (r *Reader) readTrace() error {
	body, err := r.read(48)
	if err != nil {
		return err
	}
	f := Fields(body, 0)
	var date [8]int // year, month, weekday, day, hour, minute, second, millisecond
	for i := range date {
		date[i] = int(f.U16())
	}
	h := &r.Header
	if date[0] >= 1970 && date[0] < 2200 {
		h.Started = time.Date(date[0], time.Month(date[1]), date[3], date[4], date[5], date[6], date[7]*1e6, time.UTC)
	}
	h.StartTick, h.TicksPerSecond, h.PointerSize, h.PID = int64(f.U64()), int64(f.U64()), int(f.U32()), f.U32()
	if h.TicksPerSecond <= 0 || h.PointerSize != 4 && h.PointerSize != 8 {
		return r.damaged("an impossible clock or pointer size")
	}
	return r.expect(tagEndObject)
}

type objectType struct {
	name           string
	version, needs uint32
}

// readObjectType reads what follows the first tag of an object.
func (r *Reader) readObjectType() (objectType, error) {
	head, err := r.read(14)
	if err != nil {
		return objectType{}, err
	}
	f := Fields(head[2:], 0)
	object := objectType{version: f.U32(), needs: f.U32()}
	length := f.U32()
	if head[0] != tagBeginObject || head[1] != tagEnd || length > maxObjectName {
		return object, r.damaged("a bad object header")
	}
	name, err := r.read(int(length))
	if err != nil {
		return object, err
	}
	object.name = string(name)
	return object, r.expect(tagEndObject)
}

func (r *Reader) expect(tag byte) error {
	got, err := r.read(1)
	if err == nil && got[0] != tag {
		return r.damaged("an object that does not end")
	}
	return err
}

// read returns a few bytes, which are valid until the next read.
func (r *Reader) read(n int) ([]byte, error) {
	data, err := r.in.Peek(n)
	skipped, _ := r.in.Discard(len(data))
	r.offset += int64(skipped)
	return data, r.readError(err)
}

func (r *Reader) readError(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("%w at byte %d", ErrCutOff, r.offset)
	}
	return fmt.Errorf("the trace cannot be read after byte %d: %w", r.offset, err)
}

func (r *Reader) damaged(what string) error {
	return fmt.Errorf("the trace is damaged: %s before byte %d", what, r.offset)
}
