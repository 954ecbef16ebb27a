package snapshot

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/heapsnap/heapsnap/internal/limit"
	pb "github.com/heapsnap/heapsnap/proto/heapsnap/v1"
)

// The fields that are read and written without generated code.
const (
	recordTag = 1<<3 | byte(protowire.BytesType) // File.records

	sectionField protowire.Number = 2
	eventsField  protowire.Number = 12
	objectsField protowire.Number = 15
)

var (
	errMalformed = errors.New("a record is not valid protobuf")
	errColumn    = errors.New("a column is not packed in one piece")
)

// appendRecord appends a record as a field of a File.
func appendRecord(file []byte, record *pb.Record) ([]byte, error) {
	file = protowire.AppendVarint(append(file, recordTag), uint64(proto.Size(record)))
	return proto.MarshalOptions{UseCachedSize: true}.MarshalAppend(file, record)
}

// appendEncodedRecord is appendRecord for a message that is already encoded.
func appendEncodedRecord(file []byte, kind protowire.Number, message []byte) []byte {
	size := protowire.SizeTag(kind) + protowire.SizeBytes(len(message))
	file = protowire.AppendVarint(append(file, recordTag), uint64(size))
	return protowire.AppendBytes(protowire.AppendTag(file, kind, protowire.BytesType), message)
}

// A field is one field of an encoded message.
type field struct {
	number   protowire.Number
	wireType protowire.Type
	value    uint64 // of a varint
	bytes    []byte // of a string, a message or a packed column
}

func cutField(message []byte) (f field, rest []byte, err error) {
	var n int
	if f.number, f.wireType, n = protowire.ConsumeTag(message); n < 0 {
		return f, nil, errMalformed
	}
	message = message[n:]
	switch f.wireType {
	case protowire.VarintType:
		f.value, n = protowire.ConsumeVarint(message)
	case protowire.BytesType:
		f.bytes, n = protowire.ConsumeBytes(message)
	case protowire.Fixed32Type, protowire.Fixed64Type:
		n = protowire.ConsumeFieldValue(f.number, f.wireType, message)
	default:
		n = -1
	}
	if n < 0 {
		return f, nil, errMalformed
	}
	return f, message[n:], nil
}

// An envelope is an encoded Record. Its kind is 0 if this release knows none.
type envelope struct {
	kind    protowire.Number
	message []byte // of that kind
	whole   []byte
}

// cutRecord splits the first record from a File.
func cutRecord(file []byte) (record envelope, rest []byte, err error) {
	outer, rest, err := cutField(file)
	if err != nil || file[0] != recordTag {
		return record, nil, errMalformed
	}
	record.whole = outer.bytes
	kinds := (*pb.Record)(nil).ProtoReflect().Descriptor().Fields()
	for fields := outer.bytes; len(fields) > 0; {
		var f field
		if f, fields, err = cutField(fields); err != nil {
			return record, nil, err
		}
		if kinds.ByNumber(f.number) == nil {
			continue
		}
		if record.kind != 0 || f.wireType != protowire.BytesType {
			return record, nil, errMalformed
		}
		record.kind, record.message = f.number, f.bytes
	}
	return record, rest, nil
}

func (e envelope) unmarshal() (*pb.Record, error) {
	record := new(pb.Record)
	return record, unmarshal(e.whole, record, limit.BatchRows)
}

// unmarshal decodes a message whose lists have at most maxRows rows. Generated
// code alone would allocate a struct for each two bytes, and copy a column anew
// for each of its pieces.
func unmarshal(data []byte, into proto.Message, maxRows int) error {
	if err := prescan(data, into.ProtoReflect().Descriptor(), maxRows); err != nil {
		return err
	}
	if err := (proto.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(data, into); err != nil {
		return fmt.Errorf("%w, or has text that is not UTF-8", errMalformed)
	}
	return nil
}

// prescan recurses only as deep as the schema nests.
func prescan(data []byte, message protoreflect.MessageDescriptor, maxRows int) error {
	var seen uint64 // by field index; no message has 64 fields
	// A record's rows are one field again and again, so that is looked up only once.
	var number protowire.Number
	var described protoreflect.FieldDescriptor
	var isFlat bool
	for rows := 0; len(data) > 0; {
		f, rest, err := cutField(data)
		if err != nil {
			return err
		}
		data = rest
		if f.number != number {
			number, described = f.number, message.Fields().ByNumber(f.number)
			isFlat = described != nil && described.IsList() && hasOnlyScalars(described.Message())
		}
		if described == nil {
			continue
		}
		again := seen&(1<<described.Index()) != 0
		seen |= 1 << described.Index()
		switch {
		case described.IsPacked():
			if again || f.wireType != protowire.BytesType {
				return errColumn
			}
			rows += countVarints(f.bytes)
		case described.IsList():
			rows++
		case again && described.Message() != nil:
			return errMalformed
		}
		if rows > maxRows {
			return overLimit("the number of rows in a record", uint64(rows), uint64(maxRows))
		}
		if isFlat {
			err = checkFields(f.bytes)
		} else if nested := described.Message(); nested != nil {
			err = prescan(f.bytes, nested, maxRows)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// hasOnlyScalars reports whether a message, which may be nil, has no rows to count.
func hasOnlyScalars(message protoreflect.MessageDescriptor) bool {
	if message == nil {
		return false
	}
	for i := range message.Fields().Len() {
		if field := message.Fields().Get(i); field.IsList() || field.Message() != nil {
			return false
		}
	}
	return true
}

// checkFields is prescan for a message that has only scalars.
func checkFields(data []byte) (err error) {
	for len(data) > 0 && err == nil {
		_, data, err = cutField(data)
	}
	return err
}

func countVarints(packed []byte) (count int) {
	for _, b := range packed {
		count += int(^b >> 7)
	}
	return count
}

// Objects and Events are nearly all of a file. Generated code would allocate
// each of their columns anew, so they go straight to and from reused slices.

// columnFields holds the fields of such a message, by number.
type columnFields [16]field

func (c *columnFields) split(message []byte) error {
	*c = columnFields{}
	for len(message) > 0 {
		f, rest, err := cutField(message)
		if err != nil {
			return err
		}
		if message = rest; int(f.number) < len(c) {
			if c[f.number].number != 0 {
				f.wireType = protowire.VarintType // readColumn refuses it
			}
			c[f.number] = f
		}
	}
	return nil
}

const (
	oneByte  = 1 << 7 // varints below these take so many bytes
	twoBytes = 1 << 14
)

type unsigned interface{ ~uint8 | ~uint32 | ~uint64 }

// readColumn decodes a packed column of at most maxRows rows.
func readColumn[T ~uint32 | ~uint64](into []T, f field, maxRows int) ([]T, error) {
	if f.number != 0 && f.wireType != protowire.BytesType {
		return nil, errColumn
	}
	packed := f.bytes
	into = resize(into, min(len(packed), maxRows))
	rows, at := 0, 0
	for rows < len(into) && at < len(packed) {
		// Most columns have long runs of numbers below 128, each of which is its own byte.
		if rows+8 <= len(into) && at+8 <= len(packed) && binary.LittleEndian.Uint64(packed[at:])&0x80808080_80808080 == 0 {
			to, from := (*[8]T)(into[rows:]), (*[8]byte)(packed[at:])
			to[0], to[1], to[2], to[3] = T(from[0]), T(from[1]), T(from[2]), T(from[3])
			to[4], to[5], to[6], to[7] = T(from[4]), T(from[5]), T(from[6]), T(from[7])
			rows, at = rows+8, at+8
			continue
		}
		for end := min(rows+8, len(into)); rows < end && at < len(packed); rows++ {
			value, n := uint64(packed[at]), 1
			switch {
			case value < oneByte:
			case at+1 < len(packed) && packed[at+1] < oneByte:
				value, n = value-oneByte+uint64(packed[at+1])<<7, 2
			default:
				if value, n = protowire.ConsumeVarint(packed[at:]); n < 0 || uint64(T(value)) != value {
					return nil, errors.New("a column holds a number that is out of range")
				}
			}
			into[rows] = T(value)
			at += n
		}
	}
	if at < len(packed) {
		return nil, overLimit("the number of rows in a record", uint64(countVarints(packed)), uint64(maxRows))
	}
	return into[:rows], nil
}

// A columnWriter encodes a message of columns.
type columnWriter struct {
	message, packed []byte
}

func (w *columnWriter) number(number protowire.Number, value uint64) {
	if value != 0 {
		w.message = protowire.AppendVarint(protowire.AppendTag(w.message, number, protowire.VarintType), value)
	}
}

func writeColumn[T unsigned](w *columnWriter, number protowire.Number, column []T) {
	packed := w.packed[:0]
	for _, value := range column {
		packed = binary.AppendUvarint(packed, uint64(value))
	}
	w.packed = packed
	w.writePacked(number)
}

func (w *columnWriter) writePacked(number protowire.Number) {
	if len(w.packed) > 0 {
		w.message = protowire.AppendBytes(protowire.AppendTag(w.message, number, protowire.BytesType), w.packed)
	}
}

func writeOptionalColumn[T unsigned](w *columnWriter, number protowire.Number, column []T) {
	if slices.ContainsFunc(column, func(value T) bool { return value != 0 }) {
		writeColumn(w, number, column)
	}
}

// resize returns a slice of the given length, whose contents are arbitrary.
func resize[T any](buffer []T, length int) []T { return slices.Grow(buffer[:0], length)[:length] }

// zigzag and unzigzag convert a wrapping difference to and from a sint64.
func zigzag(difference uint64) uint64 { return protowire.EncodeZigZag(int64(difference)) }
func unzigzag(encoded uint64) uint64  { return encoded>>1 ^ -(encoded & 1) }

// unknownValue stands for an enum value that is unspecified or does not fit.
const unknownValue = 255

// The schema keeps an enum's 0 for "unspecified". Where Go has a use for 0, the
// value on the wire is one higher.
func kindToWire[W ~int32 | ~uint64, E ~uint8](kind E) W { return W(kind) + 1 }

func kindFromWire[E ~uint8, W ~int32 | ~uint64](kind W) E { return enumFromWire[E](kind - 1) }

func enumFromWire[E ~uint8, W ~int32 | ~uint64](value W) E {
	return E(min(uint64(value), unknownValue))
}
