package nettrace

import (
	"encoding/binary"
	"unicode/utf16"
)

// A Decoder reads the packed little-endian fields of a payload. Past the end it
// returns zeros, and OK turns false.
type Decoder struct {
	rest        []byte
	pointerSize int
	short       bool
}

// Fields returns a Decoder for data, whose pointers have the given size.
func Fields(data []byte, pointerSize int) *Decoder {
	return &Decoder{rest: data, pointerSize: pointerSize}
}

// OK reports whether every field so far was there.
func (d *Decoder) OK() bool { return !d.short }

// Len returns the number of bytes that are left.
func (d *Decoder) Len() int { return len(d.rest) }

// Bytes returns the next n bytes, or nil if there are fewer.
func (d *Decoder) Bytes(n uint64) []byte {
	if n > uint64(len(d.rest)) {
		d.fail()
		return nil
	}
	field := d.rest[:n]
	d.rest = d.rest[n:]
	return field
}

func (d *Decoder) fail() { d.rest, d.short = nil, true }

// U8 reads a byte.
func (d *Decoder) U8() uint8 {
	if field := d.Bytes(1); len(field) == 1 {
		return field[0]
	}
	return 0
}

// U16 reads two bytes.
func (d *Decoder) U16() uint16 {
	if field := d.Bytes(2); len(field) == 2 {
		return binary.LittleEndian.Uint16(field)
	}
	return 0
}

// U32 reads four bytes.
func (d *Decoder) U32() uint32 {
	if field := d.Bytes(4); len(field) == 4 {
		return binary.LittleEndian.Uint32(field)
	}
	return 0
}

// U64 reads eight bytes.
func (d *Decoder) U64() uint64 {
	if field := d.Bytes(8); len(field) == 8 {
		return binary.LittleEndian.Uint64(field)
	}
	return 0
}

// Pointer reads a pointer of the traced process.
func (d *Decoder) Pointer() uint64 {
	if d.pointerSize == 4 {
		return uint64(d.U32())
	}
	return d.U64()
}

// Count reads a 32-bit number of items, and checks that so many, each of at
// least itemSize bytes, can follow.
func (d *Decoder) Count(itemSize int) int {
	count := d.U32()
	if uint64(count)*uint64(itemSize) > uint64(len(d.rest)) {
		d.fail()
		return 0
	}
	return int(count)
}

// String reads UTF-16 text that ends with a zero.
func (d *Decoder) String() string {
	for end := 0; end+1 < len(d.rest); end += 2 {
		if d.rest[end] == 0 && d.rest[end+1] == 0 {
			return UTF16(d.Bytes(uint64(end) + 2)[:end])
		}
	}
	d.fail()
	return ""
}

func (d *Decoder) varint() uint64 {
	value, n := binary.Uvarint(d.rest)
	if n <= 0 {
		d.fail()
		return 0
	}
	d.rest = d.rest[n:]
	return value
}

// UTF16 decodes little-endian UTF-16.
func UTF16(data []byte) string {
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = binary.LittleEndian.Uint16(data[2*i:])
	}
	return string(utf16.Decode(units))
}
