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
// starts. An object then needs only its offset in its zone, and a look-up searches one zone.
type addressTable struct {
	offsets []uint16
	// zones is in address order, and ends with one that only marks the end of the objects.
	zones []zone
	// hashed finds nearly all zones by their address. One that found no free slot among
	// mostProbes is searched for, so that no set of addresses can make a look-up slow.
	hashed    []uint32
	hashShift uint8
	// hints has the zone of the first of every hintEvery objects.
	hints []uint32
}

type zone struct {
	start snapshot.Address
	first Object
}

const (
	zoneBytes  = 1 << 16
	hintEvery  = 32
	mostProbes = 4
)

func newAddressTable(objects int) addressTable {
	return addressTable{offsets: bulk.Make[uint16](objects)}
}

func zoneStart(address snapshot.Address) snapshot.Address { return address &^ (zoneBytes - 1) }

// enterZone notes the zone that the objects from a first one lie in. It takes them in order.
func (t *addressTable) enterZone(start snapshot.Address, first Object) {
	if len(t.zones) == 0 || t.zones[len(t.zones)-1].start != start {
		t.zones = append(t.zones, zone{start, first})
	}
}

// finish makes the indexes, once all objects have been added.
func (t *addressTable) finish() {
	zones := len(t.zones)
	// No zone can start at an odd address, so no look-up finds this one.
	t.zones = append(t.zones, zone{^snapshot.Address(0), Object(len(t.offsets))})

	hashBits, free := bits.Len(uint(zones))+2, uint32(zones)
	t.hashed, t.hashShift = slices.Repeat([]uint32{free}, 1<<hashBits+mostProbes), uint8(64-hashBits)
	t.hints = make([]uint32, 0, len(t.offsets)/hintEvery+1)
	for z := range uint32(zones) {
		slots := t.hashed[t.hash(t.zones[z].start):][:mostProbes]
		if i := slices.Index(slots, free); i >= 0 {
			slots[i] = z
		}
		for len(t.hints)*hintEvery < int(t.zones[z+1].first) {
			t.hints = append(t.hints, z)
		}
	}
}

func (t *addressTable) hash(address snapshot.Address) uint64 {
	return uint64(address/zoneBytes) * goldenRatio >> (t.hashShift % 64)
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
	start := zoneStart(address)
	for _, z := range t.hashed[t.hash(start):][:mostProbes] {
		if t.zones[z].start == start {
			return z, true
		}
	}
	next := sort.Search(len(t.zones), func(i int) bool { return t.zones[i].start >= start })
	return uint32(next), t.zones[next].start == start
}

func (t *addressTable) at(address snapshot.Address) Object {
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
