package snapshot

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/heapsnap/heapsnap/internal/bulk"
	"github.com/heapsnap/heapsnap/internal/limit"
	pb "github.com/heapsnap/heapsnap/proto/heapsnap/v1"
)

const (
	// frameTarget is the size at which a frame takes no more records. A full
	// batch of objects or events is larger, and so has a frame of its own.
	frameTarget = 32 << 10
	// textRows is the most rows with text that always fit into a frame.
	textRows = 128
)

var errClosed = errors.New("snapshot: the Writer is closed")

// A Writer is a Sink that writes a .heapsnap file.
//
// It compresses on several cores, holds only a few frames, and gives the same
// bytes for the same calls. When Write returns from a [SnapshotEnd], all records
// so far have reached the io.Writer, so a recording that is killed keeps its
// finished snapshots. After its first error it writes nothing more, and every
// call returns that error. It is not safe for concurrent use.
type Writer struct {
	to  io.Writer
	err error

	position position
	spaces   spaceCheck
	summary  Summary
	codec    codec
	open     *outgoingFrame
	sections uint64
	frames   bulk.Pipeline[outgoingFrame]
	spans    []span
}

// NewWriter returns a Writer that writes to w, in large pieces.
func NewWriter(w io.Writer) *Writer { return &Writer{to: w} }

// Write adds a record to the file. It refuses one that breaks the rules of
// order or the limits, and splits a batch that is too large for a frame. A block
// whose space is still undefined is refused at the end of its snapshot.
func (w *Writer) Write(record Record) error {
	if w.err != nil {
		return w.err
	}
	if err := check(record); err != nil {
		return w.refuse(err)
	}
	if err := w.spaces.take(record); err != nil {
		return w.refuse(err)
	}
	if w.err = w.writeInBatches(record); w.err != nil {
		return w.err
	}
	if _, ends := record.(SnapshotEnd); ends {
		return w.Flush()
	}
	return nil
}

// Flush hands all records so far to the io.Writer. A live recording may call it
// now and then, to lose fewer events if it is killed.
func (w *Writer) Flush() error {
	if w.err == nil {
		w.err = w.seal()
	}
	for w.err == nil && !w.frames.Empty() {
		w.err = w.output(w.frames.Next())
	}
	return w.err
}

// Close ends the file, and does not close the io.Writer. A snapshot that is
// still open is ended as incomplete. A second Close does nothing.
func (w *Writer) Close() error {
	if errors.Is(w.err, errClosed) {
		return nil
	}
	if w.position.inSnapshot {
		w.err = w.Write(SnapshotEnd{Incomplete: "the recording stopped before the end of this snapshot; record again"})
	}
	if w.err == nil {
		w.err = w.writeEnd()
	}
	if w.err != nil {
		return w.err
	}
	w.err = errClosed
	return nil
}

// refuse keeps the records before the one that is at fault.
func (w *Writer) refuse(reason error) error {
	if w.Flush() == nil {
		w.err = fmt.Errorf("cannot write the recording: %w", reason)
	}
	return w.err
}

func (w *Writer) writeInBatches(record Record) error {
	switch r := record.(type) {
	case Objects:
		return r.split(func(batch *Objects) error { return w.add(*batch) })
	case Events:
		return addRows(w, r, limit.BatchRows)
	case Blocks:
		return addRows(w, r, limit.BatchRows)
	case Links:
		return addRows(w, r, limit.BatchRows)
	case Roots:
		return addRows(w, r, limit.BatchRows)
	case Pins:
		return addRows(w, r, limit.BatchRows)
	case Remembered:
		return addRows(w, r, limit.BatchRows)
	case Figures:
		return addRows(w, r, limit.BatchRows)
	case Types:
		return addRows(w, r, textRows)
	case Symbols:
		return addRows(w, r, textRows)
	case Stacks:
		return addRows(w, r, textRows)
	case Threads:
		return addRows(w, r, textRows)
	case Annotations:
		return addRows(w, r, textRows)
	case Problems:
		return addRows(w, r, textRows)
	}
	return w.add(record)
}

func addRows[B batch[T], T any](w *Writer, rows B, most int) error {
	for some := range slices.Chunk(rows, most) {
		if err := w.add(some); err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) add(record Record) error {
	before := w.position
	part, err := w.position.advance(record)
	if err != nil {
		return w.refuse(err)
	}
	if err := w.openFrame(part, &before); err != nil {
		return err
	}
	if w.open.records, err = w.codec.appendRecord(w.open.records, record); err != nil {
		return err
	}
	if len(w.open.records) >= frameTarget {
		err = w.seal()
	}
	return firstError(err, w.summary.Write(record))
}

// openFrame makes sure that the open frame is one for the given part.
func (w *Writer) openFrame(part part, at *position) error {
	if w.open != nil && w.open.part == part {
		return nil
	}
	if err := w.seal(); err != nil {
		return err
	}
	w.sections++
	w.open = w.frames.Spare()
	w.open.part, w.open.records = part, w.open.records[:0]
	w.open.section = &pb.Section{
		Number: w.sections, Snapshots: at.snapshots, InSnapshot: at.inSnapshot,
		Events: at.events, Definitions: at.definitions,
	}
	return nil
}

// seal sends the open frame off to be compressed.
func (w *Writer) seal() error {
	if w.open == nil {
		return nil
	}
	w.frames.Start(w.open, len(w.open.records), (*outgoingFrame).pack)
	w.open = nil
	if w.frames.Full() {
		return w.output(w.frames.Next())
	}
	return nil
}

func (w *Writer) output(frame *outgoingFrame) error {
	if frame.err != nil {
		return frame.err
	}
	if len(w.spans) == 0 {
		if err := w.writeHeader(); err != nil {
			return err
		}
	}
	if w.spans[len(w.spans)-1].part != frame.part {
		w.spans = append(w.spans, span{part: frame.part})
	}
	last := &w.spans[len(w.spans)-1]
	last.length += int64(len(frame.packed))
	last.sections++
	_, err := w.to.Write(frame.packed)
	return err
}

func (w *Writer) writeHeader() error {
	header := &pb.Header{Magic: headerMagic, Version: formatVersion, Sectioned: true}
	record, err := appendRecord(nil, &pb.Record{Kind: &pb.Record_Header{Header: header}})
	if err != nil {
		return err
	}
	start, err := appendFrame(binary.LittleEndian.AppendUint32([]byte(signature), formatVersion), record)
	if err != nil {
		return err
	}
	w.spans = append(w.spans, span{length: int64(len(start))})
	_, err = w.to.Write(start)
	return err
}

func (w *Writer) writeEnd() error {
	// End has a frame of its own, so that damage to it costs no other record.
	err := firstError(w.seal(), w.openFrame(part{}, &w.position))
	if err != nil {
		return err
	}
	end := &pb.End{Snapshots: w.position.snapshots, Events: w.position.events, Objects: w.position.objects}
	if w.open.records, err = appendRecord(w.open.records, &pb.Record{Kind: &pb.Record_End{End: end}}); err != nil {
		return err
	}
	if err := w.Flush(); err != nil {
		return err
	}
	frame, err := index{w.spans, &w.summary}.encode()
	if err == nil && frame != nil {
		_, err = w.to.Write(frame)
	}
	return err
}

// An outgoingFrame is a section on its way to the file.
type outgoingFrame struct {
	part    part
	section *pb.Section
	records []byte

	plain, packed []byte
	err           error
}

func (f *outgoingFrame) pack() {
	f.section.Length, f.section.Checksum = uint32(len(f.records)), sectionChecksum(f.section, f.records)
	if f.plain, f.err = appendRecord(f.plain[:0], &pb.Record{Kind: &pb.Record_Section{Section: f.section}}); f.err != nil {
		return
	}
	f.plain = append(f.plain, f.records...)
	f.packed, f.err = appendFrame(f.packed[:0], f.plain)
	// A very regular heap packs so well that a reader would take it for a bomb.
	if short := len(f.plain)/limit.FrameExpansion + 1 - len(f.packed); short > 0 {
		f.packed = appendSkippable(f.packed, paddingMagic, make([]byte, short))
	}
}

func appendFrame(file, plain []byte) ([]byte, error) {
	encoder, err := compressor()
	if err != nil {
		return nil, err
	}
	return encoder.EncodeAll(plain, file), nil
}
