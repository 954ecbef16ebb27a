package snapshot

import (
	"github.com/heapsnap/heapsnap/internal/lists"
	pb "github.com/heapsnap/heapsnap/proto/heapsnap/v1"
)

// recordToWire converts any record but Objects and Events.
func recordToWire(record Record) *pb.Record {
	wire := new(pb.Record)
	switch r := record.(type) {
	case Origin:
		wire.Kind = &pb.Record_Origin{Origin: originToWire(r)}
	case Note:
		wire.Kind = &pb.Record_Note{Note: noteToWire(r)}
	case Loss:
		wire.Kind = &pb.Record_Loss{Loss: lossToWire(r)}
	case Space:
		wire.Kind = &pb.Record_Space{Space: spaceToWire(r)}
	case SnapshotStart:
		wire.Kind = &pb.Record_SnapshotStart{SnapshotStart: snapshotStartToWire(r)}
	case SnapshotEnd:
		wire.Kind = &pb.Record_SnapshotEnd{SnapshotEnd: snapshotEndToWire(r)}
	case Remembered:
		wire.Kind = &pb.Record_Remembered{Remembered: rememberedToWire(r)}
	case Types:
		wire.Kind = &pb.Record_Types{Types: &pb.Types{Rows: lists.Map(r, typeToWire)}}
	case Symbols:
		wire.Kind = &pb.Record_Symbols{Symbols: &pb.Symbols{Rows: lists.Map(r, symbolToWire)}}
	case Stacks:
		wire.Kind = &pb.Record_Stacks{Stacks: &pb.Stacks{Rows: lists.Map(r, stackToWire)}}
	case Threads:
		wire.Kind = &pb.Record_Threads{Threads: &pb.Threads{Rows: lists.Map(r, threadToWire)}}
	case Blocks:
		wire.Kind = &pb.Record_Blocks{Blocks: &pb.Blocks{Rows: lists.Map(r, blockToWire)}}
	case Links:
		wire.Kind = &pb.Record_Links{Links: &pb.Links{Rows: lists.Map(r, linkToWire)}}
	case Roots:
		wire.Kind = &pb.Record_Roots{Roots: &pb.Roots{Rows: lists.Map(r, rootToWire)}}
	case Pins:
		wire.Kind = &pb.Record_Pins{Pins: &pb.Pins{Rows: lists.Map(r, pinToWire)}}
	case Annotations:
		wire.Kind = &pb.Record_Annotations{Annotations: &pb.Annotations{Rows: lists.Map(r, annotationToWire)}}
	case Figures:
		wire.Kind = &pb.Record_Figures{Figures: &pb.Figures{Rows: lists.Map(r, figureToWire)}}
	case Problems:
		wire.Kind = &pb.Record_Problems{Problems: &pb.Problems{Rows: lists.Map(r, problemToWire)}}
	}
	return wire
}

// recordFromWire is the inverse of recordToWire. It returns nil for other kinds.
func recordFromWire(wire *pb.Record) Record {
	switch r := wire.GetKind().(type) {
	case *pb.Record_Origin:
		return originFromWire(r.Origin)
	case *pb.Record_Note:
		return noteFromWire(r.Note)
	case *pb.Record_Loss:
		return lossFromWire(r.Loss)
	case *pb.Record_Space:
		return spaceFromWire(r.Space)
	case *pb.Record_SnapshotStart:
		return snapshotStartFromWire(r.SnapshotStart)
	case *pb.Record_SnapshotEnd:
		return snapshotEndFromWire(r.SnapshotEnd)
	case *pb.Record_Remembered:
		return rememberedFromWire(r.Remembered)
	case *pb.Record_Types:
		return Types(lists.Map(r.Types.GetRows(), typeFromWire))
	case *pb.Record_Symbols:
		return Symbols(lists.Map(r.Symbols.GetRows(), symbolFromWire))
	case *pb.Record_Stacks:
		return Stacks(lists.Map(r.Stacks.GetRows(), stackFromWire))
	case *pb.Record_Threads:
		return Threads(lists.Map(r.Threads.GetRows(), threadFromWire))
	case *pb.Record_Blocks:
		return Blocks(lists.Map(r.Blocks.GetRows(), blockFromWire))
	case *pb.Record_Links:
		return Links(lists.Map(r.Links.GetRows(), linkFromWire))
	case *pb.Record_Roots:
		return Roots(lists.Map(r.Roots.GetRows(), rootFromWire))
	case *pb.Record_Pins:
		return Pins(lists.Map(r.Pins.GetRows(), pinFromWire))
	case *pb.Record_Annotations:
		return Annotations(lists.Map(r.Annotations.GetRows(), annotationFromWire))
	case *pb.Record_Figures:
		return Figures(lists.Map(r.Figures.GetRows(), figureFromWire))
	case *pb.Record_Problems:
		return Problems(lists.Map(r.Problems.GetRows(), problemFromWire))
	}
	return nil
}

// A codec converts records to and from their encoding, in buffers that it reuses.
type codec struct {
	objects objectCodec
	events  eventCodec
	columns columnWriter
}

// appendRecord appends a record that is valid and within the limits of a batch.
func (c *codec) appendRecord(file []byte, record Record) ([]byte, error) {
	c.columns.message = c.columns.message[:0]
	switch r := record.(type) {
	case Objects:
		c.objects.encode(&c.columns, &r)
		return appendEncodedRecord(file, objectsField, c.columns.message), nil
	case Events:
		c.events.encode(&c.columns, r)
		return appendEncodedRecord(file, eventsField, c.columns.message), nil
	}
	return appendRecord(file, recordToWire(record))
}

func (e envelope) hasColumns() bool { return e.kind == objectsField || e.kind == eventsField }

// decodeColumns decodes and checks Objects or Events. They are valid until the
// next call.
func (c *codec) decodeColumns(record envelope) (Record, error) {
	var fields columnFields
	if err := fields.split(record.message); err != nil {
		return nil, err
	}
	if record.kind == objectsField {
		return c.objects.decode(&fields)
	}
	return c.events.decode(&fields)
}
