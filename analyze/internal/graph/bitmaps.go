package graph

import (
	"math/bits"
	"slices"

	"github.com/heapsnap/heapsnap/internal/bulk"
	"github.com/heapsnap/heapsnap/snapshot"
)

// startBitmaps speed up an addressTable for as long as all edges are looked up in it. Each
// crowded zone gets a bitmap of its objects' starts, in which a look-up is one cache miss
// and no search. BenchmarkAt compares the two.
type startBitmaps struct {
	table   *addressTable
	ofZone  []int32 // noBitmap if it has none
	bitmaps []bitmap
}

const (
	noBitmap = -1
	// A bitmap takes 2 KiB, so this many objects keep its cost to 16 bytes for each.
	crowded = 128
	// A bit stands for this many bytes. A zone with an object that starts between two
	// bits, or with two at one address, gets no bitmap.
	grain     = 8
	wordBytes = 32 * grain

	zonesPerPart = 256
)

type bitmap [zoneBytes / wordBytes]struct {
	starts uint32
	first  Object // the object of the lowest bit that is set
}

func newStartBitmaps(t *addressTable) *startBitmaps {
	s := &startBitmaps{table: t, ofZone: slices.Repeat([]int32{noBitmap}, len(t.zones))}
	zones, count := len(t.zones)-1, int32(0)
	for z := range uint32(zones) {
		if len(t.offsetsIn(z)) >= crowded {
			s.ofZone[z] = count
			count++
		}
	}
	s.bitmaps = bulk.Make[bitmap](int(count))
	bulk.InPartsOf(zonesPerPart, zones, func(first, end int) {
		for z := first; z < end; z++ {
			if i := s.ofZone[z]; i != noBitmap && !s.bitmaps[i].fill(t.zones[z].first, t.offsetsIn(uint32(z))) {
				s.ofZone[z] = noBitmap
			}
		}
	})
	return s
}

// fill reports whether a bitmap can stand for the offsets.
func (b *bitmap) fill(first Object, offsets []uint16) bool {
	// A fresh page that is read before it is written costs the system two faults.
	clear(b[:])
	// Going backwards leaves each word with the lowest of its objects.
	for i, offset := range slices.Backward(offsets) {
		if offset%grain != 0 || i > 0 && offsets[i-1] == offset {
			return false
		}
		word := &b[offset/wordBytes]
		word.starts |= 1 << (offset % wordBytes / grain)
		word.first = first + Object(i)
	}
	return true
}

// atAll finds the objects at up to groupEdges addresses. It loads the words of all
// before it looks at any, so that their cache misses overlap.
func (s *startBitmaps) atAll(addresses []snapshot.Address, found []Object) {
	var starts [groupEdges]uint32
	t := s.table
	for i, address := range addresses {
		z, isOwn := t.hashed[t.hash(address)], true
		if t.zones[z].start != zoneStart(address) {
			z, isOwn = t.zoneFrom(address)
		}
		if b := s.ofZone[z]; isOwn && b != noBitmap {
			word := s.bitmaps[b][uint16(address)/wordBytes]
			starts[i], found[i] = word.starts, word.first
		}
	}
	for i, address := range addresses {
		if bit := uint32(1) << (address % wordBytes / grain); starts[i]&bit != 0 && address%grain == 0 {
			found[i] += Object(bits.OnesCount32(starts[i] & (bit - 1)))
		} else {
			found[i] = t.at(address)
		}
	}
}

func (s *startBitmaps) release() { bulk.Release(s.bitmaps) }
