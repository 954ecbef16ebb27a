package mono

import (
	"bytes"
	"encoding/binary"
	"math/bits"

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

// leb128 returns a number and how many bits of it were written. It takes up to
// eight bytes at once, since the lengths in a heapshot defeat branch prediction.
func (b *buffer) leb128() (value uint64, width uint) {
	if len(b.data)-b.pos < 8 {
		return b.slowLEB128()
	}
	word := binary.LittleEndian.Uint64(b.data[b.pos:])
	stops := ^word & 0x8080808080808080
	if stops == 0 {
		return b.slowLEB128()
	}
	length := uint(bits.TrailingZeros64(stops)+1) / 8
	b.pos += int(length)
	word &= stops ^ (stops - 1)
	word = word&0x007f007f007f007f | word&0x7f007f007f007f00>>1
	word = word&0x00003fff00003fff | word&0x3fff00003fff0000>>2
	return word&0x0fffffff | word>>32<<28, 7 * length
}

func (b *buffer) slowLEB128() (value uint64, width uint) {
	for width < 64 {
		next := b.byte()
		value |= uint64(next&0x7f) << width
		if width += 7; next < 0x80 {
			return value, min(width, 64)
		}
	}
	b.fail()
	return 0, 64
}

func (b *buffer) unsigned() uint64 {
	value, _ := b.leb128()
	return value
}

func (b *buffer) signed() uint64 { return signExtend(b.leb128()) }

func signExtend(value uint64, width uint) uint64 {
	spare := (64 - width) & 63
	return uint64(int64(value<<spare) >> spare)
}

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

func (b *buffer) object() snapshot.Address {
	return snapshot.Address((b.objectBase + b.signed()) << 3 & b.addressMask)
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
