package graph

import (
	"iter"
	"math/bits"
	"slices"
	"sort"

	"github.com/heapsnap/heapsnap/internal/bulk"
	"github.com/heapsnap/heapsnap/snapshot"
)

// An addressTable turns objects into addresses, and addresses into objects.
//
// It divides the address space into zones of 64 KiB, and lists those in which an object
// starts. An object then needs only its offset in its zone. A crowded zone also has a
// bitmap of its objects' starts, in which a look-up is one cache miss and no search.
// BenchmarkAt compares that with a search.
type addressTable struct {
	offsets []uint16
	// zones is in address order, and ends with one that only marks the end of the objects.
	zones []zone
	// hashed finds most zones by their address in one step. Where two share a slot,
	// the other is searched for.
	hashed    []uint32
	hashShift uint8
	// hints has the zone of the first of every hintEvery objects.
	hints   []uint32
	bitmaps []bitmap
}

type zone struct {
	start  snapshot.Address
	first  Object
	bitmap int32 // noBitmap if it has none
}

const (
	zoneBytes = 1 << 16
	hintEvery = 32
	noBitmap  = -1
	// A bitmap takes 2 KiB, so this many objects keep its cost to 16 bytes for each.
	crowded = 128
	// A bit stands for this many bytes. A zone with an object that starts between two
	// bits, or with two at one address, gets no bitmap.
	grain     = 8
	wordBytes = 32 * grain
)

type bitmap [zoneBytes / wordBytes]struct {
	starts uint32
	first  Object // the object of the lowest bit that is set
}

func newAddressTable(objects int) addressTable {
	return addressTable{offsets: bulk.Make[uint16](objects)}
}

// add takes the objects in order.
func (t *addressTable) add(o Object, address snapshot.Address) {
	t.offsets[o] = uint16(address)
	if start := address &^ (zoneBytes - 1); o == 0 || t.zones[len(t.zones)-1].start != start {
		t.zones = append(t.zones, zone{start, o, noBitmap})
	}
}

// finish makes the indexes, once all objects have been added.
func (t *addressTable) finish() {
	zones := len(t.zones)
	// No zone can start at an odd address, so no look-up finds this one.
	t.zones = append(t.zones, zone{^snapshot.Address(0), Object(len(t.offsets)), noBitmap})

	hashBits := bits.Len(uint(zones)) + 2
	t.hashed, t.hashShift = make([]uint32, 1<<hashBits), uint8(64-hashBits)
	t.hints = make([]uint32, 0, len(t.offsets)/hintEvery+1)
	crowdedZones := 0
	for z := range uint32(zones) {
		if slot := t.slot(t.zones[z].start); len(t.offsetsIn(z)) > len(t.offsetsIn(*slot)) || *slot == 0 {
			*slot = z
		}
		for len(t.hints)*hintEvery < int(t.zones[z+1].first) {
			t.hints = append(t.hints, z)
		}
		if len(t.offsetsIn(z)) >= crowded {
			t.zones[z].bitmap = int32(crowdedZones)
			crowdedZones++
		}
	}
	t.bitmaps = bulk.Make[bitmap](crowdedZones)
	inParallel(zones, zonesPerPart, func(first, end int) {
		for z := first; z < end; z++ {
			if in := &t.zones[z]; in.bitmap != noBitmap && !t.bitmaps[in.bitmap].fill(in.first, t.offsetsIn(uint32(z))) {
				in.bitmap = noBitmap
			}
		}
	})
}

const zonesPerPart = 256

// fill reports whether a bitmap can stand for the offsets.
func (b *bitmap) fill(first Object, offsets []uint16) bool {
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

func (t *addressTable) slot(start snapshot.Address) *uint32 {
	return &t.hashed[uint64(start/zoneBytes)*goldenRatio>>(t.hashShift%64)]
}

func (t *addressTable) offsetsIn(z uint32) []uint16 {
	return t.offsets[t.zones[z].first:t.zones[z+1].first]
}

func (t *addressTable) zoneOf(o Object) uint32 {
	z := t.hints[o/hintEvery]
	for t.zones[z+1].first <= o {
		z++
	}
	return z
}

func (t *addressTable) start(o Object) snapshot.Address {
	return t.zones[t.zoneOf(o)].start + snapshot.Address(t.offsets[o])
}

func (t *addressTable) starts(first, end Object) iter.Seq2[Object, snapshot.Address] {
	return func(yield func(Object, snapshot.Address) bool) {
		for o := first; o < end; {
			z := t.zoneOf(o)
			for start, last := t.zones[z].start, min(end, t.zones[z+1].first); o < last; o++ {
				if !yield(o, start+snapshot.Address(t.offsets[o])) {
					return
				}
			}
		}
	}
}

// zoneFrom returns an address's zone or, if no object starts in that, the next one.
func (t *addressTable) zoneFrom(address snapshot.Address) (z uint32, isOwn bool) {
	start := address &^ (zoneBytes - 1)
	if z := *t.slot(start); t.zones[z].start == start {
		return z, true
	}
	next := sort.Search(len(t.zones), func(i int) bool { return t.zones[i].start >= start })
	return uint32(next), t.zones[next].start == start
}

func (t *addressTable) at(address snapshot.Address) Object {
	in := &t.zones[*t.slot(address)]
	if in.start != address&^(zoneBytes-1) {
		z, isOwn := t.zoneFrom(address)
		if !isOwn {
			return None
		}
		in = &t.zones[z]
	}
	if in.bitmap == noBitmap {
		return t.search(address)
	}
	word, bit := t.bitmaps[in.bitmap][uint16(address)/wordBytes], uint32(1)<<(address%wordBytes/grain)
	if word.starts&bit == 0 || address%grain != 0 {
		return None
	}
	return word.first + Object(bits.OnesCount32(word.starts&(bit-1)))
}

// search is at, without the bitmaps.
func (t *addressTable) search(address snapshot.Address) Object {
	if z, isOwn := t.zoneFrom(address); isOwn {
		if i, found := slices.BinarySearch(t.offsetsIn(z), uint16(address)); found {
			return t.zones[z].first + Object(i)
		}
	}
	return None
}

func (t *addressTable) rank(address snapshot.Address) Object {
	z, isOwn := t.zoneFrom(address)
	if !isOwn {
		return t.zones[z].first
	}
	i, _ := slices.BinarySearch(t.offsetsIn(z), uint16(address))
	return t.zones[z].first + Object(i)
}
