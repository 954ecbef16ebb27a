package mono

import (
	"bytes"
	"encoding/binary"

	"github.com/heapsnap/heapsnap/snapshot"
)

// A buffer is a run of one thread's events, and a position in it. A read past
// its end gives zeros and sets broken. All arithmetic wraps, as the writer's does.
type buffer struct {
	data   []byte
	pos    int
	broken bool
	offset int64 // of data in the file

	thread      uint64
	clock       uint64 // adds up over the events
	lastMethod  uint64 // adds up over every method in the buffer
	pointerBase uint64
	objectBase  uint64
	addressMask uint64
}

func newBuffer(whole []byte, offset int64) buffer {
	word := func(i int) uint64 { return binary.LittleEndian.Uint64(whole[8*i:]) }
	return buffer{
		data: whole[bufferHeaderBytes:], offset: offset + bufferHeaderBytes,
		clock: word(1), pointerBase: word(2), objectBase: word(3), thread: word(4), lastMethod: word(5),
	}
}

func (b *buffer) fail() { b.pos, b.broken = len(b.data), true }

func (b *buffer) byte() byte {
	if b.pos >= len(b.data) {
		b.fail()
		return 0
	}
	b.pos++
	return b.data[b.pos-1]
}

// unsignedAt and signedAt read a LEB128 number, and return the position after it,
// which is past the data's end if the number is cut off. They are small enough to
// be inlined, so that a caller can keep its position in a register.
func unsignedAt(data []byte, pos int) (value uint64, next int) {
	for shift := 0; pos < len(data); shift += 7 {
		digit := data[pos]
		value |= uint64(digit&0x7f) << (shift & 63)
		pos++
		if digit < 0x80 {
			return value, pos
		}
	}
	return 0, len(data) + 1
}

func signedAt(data []byte, pos int) (value uint64, next int) {
	for shift := 0; pos < len(data); shift += 7 {
		digit := data[pos]
		pos++
		if digit < 0x80 {
			return value + uint64(int8(digit<<1)>>1)<<(shift&63), pos
		}
		value |= uint64(digit&0x7f) << (shift & 63)
	}
	return 0, len(data) + 1
}

// moveTo takes what unsignedAt or signedAt returned.
func (b *buffer) moveTo(value uint64, next int) uint64 {
	if b.pos = next; next > len(b.data) {
		b.fail()
	}
	return value
}

func (b *buffer) unsigned() uint64 { return b.moveTo(unsignedAt(b.data, b.pos)) }
func (b *buffer) signed() uint64   { return b.moveTo(signedAt(b.data, b.pos)) }

// count reads the length of a list, whose items take a byte or more each.
func (b *buffer) count() int {
	n := b.unsigned()
	if n > uint64(len(b.data)-b.pos) {
		b.fail()
		return 0
	}
	return int(n)
}

func (b *buffer) pointer() uint64 { return (b.pointerBase + b.signed()) & b.addressMask }

func (b *buffer) object() snapshot.Address { return b.objectAt(b.signed()) }

func (b *buffer) objectAt(distance uint64) snapshot.Address {
	return snapshot.Address((b.objectBase + distance) << 3 & b.addressMask)
}

func (b *buffer) method() uint64 {
	b.lastMethod += b.signed()
	return b.lastMethod & b.addressMask
}

func (b *buffer) text() []byte {
	text, _, ended := bytes.Cut(b.data[b.pos:], []byte{0})
	if !ended {
		b.fail()
		return nil
	}
	b.pos += len(text) + 1
	return text
}

// skip steps over fields, a letter for each: b is a byte, n a number (pointers
// and objects too), z a text, m a method, and N and M are counted lists of those.
// A dash is no field.
func (b *buffer) skip(fields string) {
	for _, field := range fields {
		switch field {
		case 'b':
			b.byte()
		case 'n':
			b.unsigned()
		case 'z':
			b.text()
		case 'm':
			b.method()
		case 'N':
			for range b.count() {
				b.unsigned()
			}
		case 'M':
			for range b.count() {
				b.method()
			}
		}
	}
}
