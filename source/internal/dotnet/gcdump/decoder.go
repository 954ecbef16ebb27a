package gcdump

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"unicode/utf16"
)

var le = binary.LittleEndian

// The tags of the FastSerialization container.
const (
	tagNull      = 0x01
	tagReference = 0x02
	tagBegin     = 0x04
	tagEnd       = 0x06
	tagByte      = 0x08
	tagInt16     = 0x09
	tagInt32     = 0x0a
	tagInt64     = 0x0b
	tagSkippable = 0x0c
	tagString    = 0x0d
	tagBlob      = 0x0e
)

// A decoder reads the values of a FastSerialization container. After its first
// failure it has no bytes left, and every value is zero.
type decoder struct {
	file     []byte // without the skip table
	position int
	err      error

	labelBytes int    // the size of a position in the file
	skipTable  []byte // labels of the ends of optional fields
	// types and objects hold what a later reference may name, by position.
	types   map[uint64]objectType
	objects map[uint64]string
}

// An objectType is the class of a serialized object, not of one in the heap.
type objectType struct {
	name             string
	version, minimum int32 // of the writer, and of a reader that can follow it
}

// newDecoder finds the size of labels and the skip table. A file ends with a label
// of the label before it, which is the only sign of their size, and of a whole file.
func newDecoder(file []byte) (*decoder, error) {
	d := &decoder{file: file, position: len(signature), types: make(map[uint64]objectType), objects: make(map[uint64]string)}
	switch size := uint64(len(file)); {
	case size > 16 && uint64(le.Uint32(file[size-4:])) == size-8:
		d.labelBytes = 4
	case size > 16 && le.Uint64(file[size-8:]) == size-16:
		d.labelBytes = 8
	default:
		return nil, fmt.Errorf("is a .gcdump that was cut off, after %d bytes; copy or take it again", size)
	}
	end := len(file) - 2*d.labelBytes
	start := d.labelIn(file[end:])
	if start > uint64(end-4) || uint64(le.Uint32(file[start:]))*uint64(d.labelBytes) != uint64(end-4)-start {
		return nil, damaged(end, "the table at its end is wrong")
	}
	d.file, d.skipTable = file[:start], file[start+4:end]
	return d, nil
}

func damaged(position int, what string) error {
	return fmt.Errorf("is a .gcdump that is damaged near byte %d: %s; copy or take it again", position, what)
}

func (d *decoder) fail(what string) { d.refuse(damaged(d.position, what)) }

func (d *decoder) refuse(err error) {
	if d.err == nil {
		d.err, d.file = err, nil
	}
}

var zeros [16]byte

// take returns the next n bytes. If there are fewer it fails, and returns enough
// zeros for any number.
func (d *decoder) take(n int) []byte {
	if n < 0 || n > len(d.file)-d.position {
		d.fail("a value runs past the end")
		return zeros[:]
	}
	d.position += n
	return d.file[d.position-n : d.position]
}

func (d *decoder) u8() byte     { return d.take(1)[0] }
func (d *decoder) i32() int32   { return int32(le.Uint32(d.take(4))) }
func (d *decoder) i64() int64   { return int64(le.Uint64(d.take(8))) }
func (d *decoder) f32() float64 { return float64(math.Float32frombits(le.Uint32(d.take(4)))) }

func (d *decoder) labelIn(data []byte) uint64 {
	if d.labelBytes == 4 {
		return uint64(le.Uint32(data))
	}
	return le.Uint64(data)
}

func (d *decoder) label() uint64 { return d.labelIn(d.take(d.labelBytes)) }

// fitting returns a count of items, if the bytes that are left could hold so many.
func (d *decoder) fitting(count int64, smallestItem int) int {
	if count < 0 || count > int64((len(d.file)-d.position)/smallestItem) {
		d.fail("a count is larger than the file")
		return 0
	}
	return int(count)
}

func (d *decoder) count(smallestItem int) int { return d.fitting(int64(d.i32()), smallestItem) }

// text reads a number of UTF-16 units, and then each as UTF-8 would write it alone.
// It reports false for a null string.
func (d *decoder) text() (text string, present bool) {
	length := d.i32()
	if length == -1 {
		return "", false
	}
	units := make([]uint16, d.fitting(int64(length), 1))
	for i := range units {
		switch first := uint16(d.u8()); {
		case first < 0x80:
			units[i] = first
		case first < 0xe0:
			units[i] = first&0x1f<<6 | uint16(d.u8()&0x3f)
		default:
			units[i] = first<<12 | uint16(d.u8()&0x3f)<<6 | uint16(d.u8()&0x3f)
		}
	}
	return string(utf16.Decode(units)), true
}

func (d *decoder) string() string {
	text, _ := d.text()
	return text
}

func (d *decoder) expect(tags ...byte) {
	if !bytes.HasPrefix(d.take(len(tags)), tags) {
		d.fail("a tag is wrong")
	}
}

// begin opens an object of the one type that may stand here, so that nothing can
// recurse. It reports false for null, and for a reference to an earlier object.
func (d *decoder) begin(name string) (typ objectType, hasFields bool) {
	start := uint64(d.position)
	switch d.u8() {
	case tagNull:
		return typ, false
	case tagReference:
		typ.name = d.objects[d.label()]
	case tagBegin:
		typ, hasFields = d.objectType(), true
		d.objects[start] = typ.name
	}
	if typ.name != name {
		d.fail("there is no " + name)
	}
	return typ, hasFields && d.err == nil
}

func (d *decoder) objectType() (typ objectType) {
	start := uint64(d.position)
	switch d.u8() {
	case tagReference:
		return d.types[d.label()]
	case tagBegin:
		d.expect(tagNull)
		typ.version, typ.minimum, typ.name = d.i32(), d.i32(), d.string()
		d.expect(tagEnd)
		d.types[start] = typ
	}
	return typ
}

// end closes an object, passing over its optional fields. It returns the first
// of them that is a string.
func (d *decoder) end() (firstString string) {
	for d.err == nil {
		switch d.u8() {
		case tagEnd:
			return firstString
		case tagByte:
			d.take(1)
		case tagInt16:
			d.take(2)
		case tagInt32:
			d.take(4)
		case tagInt64:
			d.take(8)
		case tagBlob:
			d.take(d.count(1))
		case tagSkippable:
			d.skip()
		case tagString:
			if text := d.string(); firstString == "" {
				firstString = text
			}
		default:
			d.fail("an object does not end")
		}
	}
	return ""
}

// skip goes to the end of a field, which the skip table knows.
func (d *decoder) skip() {
	index := int(d.i32())
	if index < 0 || index >= len(d.skipTable)/d.labelBytes {
		d.fail("a field has no end")
		return
	}
	end := d.labelIn(d.skipTable[index*d.labelBytes:])
	if end < uint64(d.position) || end > uint64(len(d.file)) {
		d.fail("a field ends outside the file")
		return
	}
	d.position = int(end)
}
