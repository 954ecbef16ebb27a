// Package nettracetest takes traces apart and writes them, so that tests can
// show what a runtime does only now and then.
package nettracetest

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"
	"testing"
	"unicode/utf16"

	"github.com/heapsnap/heapsnap/source/internal/dotnet/nettrace"
)

// Events returns all the events of a whole trace.
func Events(t testing.TB, trace []byte) (events []nettrace.Event) {
	t.Helper()
	reader, err := nettrace.NewReader(bytes.NewReader(trace))
	for err == nil {
		var event *nettrace.Event
		if event, err = reader.Next(); err == nil {
			kept := *event
			kept.Payload, kept.Stack = slices.Clone(event.Payload), slices.Clone(event.Stack)
			events = append(events, kept)
		}
	}
	if err != io.EOF { //nolint:errorlint // only a bare EOF is a whole trace
		t.Fatal(err)
	}
	return events
}

// Pack lays out fixed-size values, byte slices and zero-terminated strings as a payload.
func Pack(fields ...any) (data []byte) {
	for _, field := range fields {
		if text, ok := field.(string); ok {
			field = utf16.Encode([]rune(text + "\x00"))
		}
		var err error
		if data, err = binary.Append(data, binary.LittleEndian, field); err != nil {
			panic(err)
		}
	}
	return data
}

// A Writer builds a trace with uncompressed records, whose clock counts nanoseconds from 0.
type Writer struct {
	data      []byte
	kinds     map[nettrace.Kind]uint32
	sequences map[uint64]uint32
	lastStack uint32
}

// NewWriter starts a trace.
func NewWriter(version, pointerSize uint32) *Writer {
	w := &Writer{kinds: make(map[nettrace.Kind]uint32), sequences: make(map[uint64]uint32)}
	w.data = Pack([]byte("Nettrace"), uint32(20), []byte("!FastSerialization.1"))
	w.object("Trace", version)
	w.data = append(w.data, Pack([8]uint16{2026, 1, 4, 1}, int64(0), int64(1e9), pointerSize, uint32(42), uint32(2), uint32(0), byte(6))...)
	return w
}

// Trace returns a whole 64-bit trace of these events.
func Trace(events []nettrace.Event) []byte {
	w := NewWriter(4, 8)
	for chunk := range slices.Chunk(events, 64) {
		w.Events(chunk...)
	}
	return w.End()
}

func (w *Writer) object(name string, version uint32) {
	w.data = append(w.data, Pack([]byte{5, 5, 1}, version, version, uint32(len(name)), []byte(name), byte(6))...)
}

// Block adds a block with the given contents.
func (w *Writer) Block(name string, body []byte) {
	w.object(name, 2)
	w.data = pad(append(w.data, Pack(uint32(len(body)))...))
	w.data = append(append(w.data, body...), 6)
}

func pad(data []byte) []byte { return append(data, make([]byte, -len(data)&3)...) }

func blockHeader() []byte { return Pack(uint16(20), uint16(0), [16]byte{}) }

func appendRecord(block []byte, kind, sequence, stack uint32, e nettrace.Event) []byte {
	const headerSize = 76
	block = append(block, Pack(uint32(headerSize+len(e.Payload)), kind, sequence, e.Thread, e.Thread, uint32(0), stack, e.Tick, [32]byte{}, uint32(len(e.Payload)))...)
	return pad(append(block, e.Payload...))
}

// Events adds a block of events. Each skips as many sequence numbers as it says were lost.
func (w *Writer) Events(events ...nettrace.Event) {
	block := blockHeader()
	for _, e := range events {
		w.sequences[e.Thread] += uint32(e.Lost)
		if e.Kind == nil {
			continue
		}
		w.sequences[e.Thread]++
		block = appendRecord(block, w.kind(*e.Kind), w.sequences[e.Thread], w.stack(e.Stack), e)
	}
	w.Block("EventBlock", block)
}

func (w *Writer) kind(kind nettrace.Kind) uint32 {
	if w.kinds[kind] == 0 {
		w.kinds[kind] = uint32(len(w.kinds) + 1)
		payload := Pack(w.kinds[kind], kind.Provider, kind.ID, "", uint64(0), kind.Version, uint32(4), uint32(0))
		w.Block("MetadataBlock", appendRecord(blockHeader(), 0, 0, 0, nettrace.Event{Payload: payload}))
	}
	return w.kinds[kind]
}

func (w *Writer) stack(addresses []byte) uint32 {
	if len(addresses) == 0 {
		return 0
	}
	w.lastStack++
	w.Block("StackBlock", Pack(w.lastStack, uint32(1), uint32(len(addresses)), addresses))
	return w.lastStack
}

// Restart makes a thread number its events from 1 again, as a new thread with its id does.
func (w *Writer) Restart(thread uint64) { w.sequences[thread] = 0 }

// SequencePoint adds one that tells of these threads. Stack ids start again after it.
func (w *Writer) SequencePoint(tick int64, threads ...uint64) {
	body := Pack(tick, uint32(len(threads)))
	for _, thread := range threads {
		body = append(body, Pack(thread, w.sequences[thread])...)
	}
	w.Block("SPBlock", body)
	w.lastStack = 0
}

// End returns the trace, with its end marker.
func (w *Writer) End() []byte { return append(w.data, 1) }
