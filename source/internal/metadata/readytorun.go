package metadata

import "math/bits"

// A Bound is where the machine code for an offset of a method's IL starts. The
// offset -1 stands for code of no statement, -2 for a prolog and -3 for an epilog.
type Bound struct {
	Native uint32
	IL     int32
}

// Precompiled holds the maps from a ReadyToRun image's machine code to its IL. It
// follows the ReadyToRun format of dotnet/runtime: one sparse array leads from a
// method to the number of its code, and another from that to its map.
type Precompiled struct {
	version             uint16
	entryPoints, bounds []byte
}

const (
	// The maps are packed by bits from this version on, and by nibbles before it.
	bitPackedVersion = 16
	// lastKnownVersion is that of .NET 10.
	lastKnownVersion = 16
)

// Precompiled returns the image's maps. It has none if the image holds only IL, or
// is from a later .NET, whose maps may have another form.
func (im *Image) Precompiled() Precompiled {
	const headerBytes, sectionBytes, mostSections = 16, 12, 256
	const entryPointsSection, debugInfoSection = 103, 105
	data, _ := im.read(extent{im.native.rva, min(im.native.size, headerBytes+mostSections*sectionBytes)})
	c := cursor{data: data}
	signature, p := string(c.bytes(4)), Precompiled{version: c.u16()}
	if signature != "RTR\x00" || p.version > lastKnownVersion {
		return Precompiled{}
	}
	c.bytes(2 + 4) // the minor version, and flags
	var entryPoints, debugInfo extent
	for range min(c.u32(), mostSections) {
		switch kind, where := c.u32(), readExtent(&c); kind {
		case entryPointsSection:
			entryPoints = where
		case debugInfoSection:
			debugInfo = where
		}
	}
	// What cannot be read holds no maps.
	p.entryPoints, _ = im.read(entryPoints)
	p.bounds, _ = im.read(debugInfo)
	return p
}

// Bounds returns the map of a method that is not generic, or nil if it has none.
func (p Precompiled) Bounds(method Token) []Bound {
	at, found := sparseElement(p.entryPoints, method.Row()-1)
	if !found || method.Table() != MethodDefTable {
		return nil
	}
	code, _ := nativeNumber(p.entryPoints, at)
	if hasFixups := code&1 != 0; hasFixups {
		code >>= 1
	}
	if at, found = sparseElement(p.bounds, code>>1); !found {
		return nil
	}
	// Equal maps are stored once, and a later one says how far back the first lies.
	back, start := nativeNumber(p.bounds, at)
	if back != 0 {
		start = at - back
	}
	r := bitReader{data: from(p.bounds, start)}
	size := r.nibbles()
	r.nibbles() // the size of what follows the map
	r.align()
	r.data, r.at = (&cursor{data: from(r.data, r.at/8)}).bytes(size), 0
	return r.bounds(p.version >= bitPackedVersion)
}

func from(data []byte, offset uint32) []byte { return data[min(uint64(offset), uint64(len(data))):] }

// nativeNumber decodes a number of 1 to 5 bytes, whose low bits count the further
// bytes, and returns the offset after it.
func nativeNumber(data []byte, at uint32) (value, next uint32) {
	c := cursor{data: from(data, at)}
	first := c.u8()
	more := uint32(bits.TrailingZeros8(^first))
	if more >= 4 {
		return c.u32(), at + 5
	}
	return (uint32(first) | uint32(c.number(more))<<8) >> (more + 1), at + 1 + more
}

// sparseElement finds the offset of an element in a sparse array. Each block of 16
// elements is a binary tree over the low bits of their indexes.
func sparseElement(array []byte, index uint32) (at uint32, found bool) {
	const block, hasLeft, hasRight = 16, 1, 2
	header, base := nativeNumber(array, 0)
	if index >= header>>2 || header&3 == 3 {
		return 0, false
	}
	width := uint32(1) << (header & 3)
	at = base + uint32((&cursor{data: from(array, base+index/block*width)}).number(width))
	for bit := uint32(block / 2); bit > 0; bit >>= 1 {
		node, next := nativeNumber(array, at)
		switch {
		case index&bit != 0 && node&hasRight != 0:
			at += node >> 2
		case index&bit == 0 && node&hasLeft != 0:
			at = next
		default: // a leaf names the one element below it
			return next, node == index%block<<2
		}
	}
	return at, true
}

// A bitReader reads numbers that do not fill whole bytes, lowest bit first.
type bitReader struct {
	data   []byte
	at     uint32
	failed bool
}

func (r *bitReader) bits(count uint32) (value uint32) {
	if count > 32 || uint64(r.at)+uint64(count) > 8*uint64(len(r.data)) {
		r.failed = true
		return 0
	}
	for i := range count {
		value |= uint32(r.data[r.at/8]>>(r.at%8)&1) << i
		r.at++
	}
	return value
}

// nibbles reads a number in groups of three bits, the highest first. A fourth bit says that more follow.
func (r *bitReader) nibbles() (value uint32) {
	for more := true; more; {
		nibble := r.bits(4)
		value, more = value<<3|nibble&7, nibble&8 != 0
	}
	return value
}

func (r *bitReader) align() { r.at = (r.at + 7) &^ 7 }

// bounds reads a map. Each entry has the distance from the one before, an offset of
// IL plus 3, and a kind that is of no use here.
func (r *bitReader) bounds(bitPacked bool) (bounds []Bound) {
	const mostBounds, kindBits = 1 << 16, 2
	count := r.nibbles()
	var stepBits, offsetBits uint32
	if bitPacked {
		stepBits, offsetBits = r.nibbles()+1, r.nibbles()+1
		r.align()
	}
	var native, step, offset uint32
	for range min(count, mostBounds) {
		if bitPacked {
			_, step, offset = r.bits(kindBits), r.bits(stepBits), r.bits(offsetBits)
		} else {
			step, offset, _ = r.nibbles(), r.nibbles(), r.nibbles()
		}
		if r.failed || count > mostBounds {
			return nil
		}
		native += step
		bounds = append(bounds, Bound{native, int32(offset) - 3})
	}
	return bounds
}
