package graph

import (
	"math/bits"
	"sort"

	"github.com/heapsnap/heapsnap/internal/bulk"
	"github.com/heapsnap/heapsnap/snapshot"
)

// An addressIndex finds the object at an address with one table look-up and a
// short search. Address spaces are sparse, so each dense stretch has a page
// table of its own, with pages sized to hold a few objects.
type addressIndex struct {
	addresses []snapshot.Address
	stretches []stretch
	pages     []Object // the first object at or after each page's start
}

type stretch struct {
	start     snapshot.Address
	span      uint64 // to the start of its last object
	firstPage uint32
	pageBits  uint8
}

func (s *stretch) covers(address snapshot.Address) bool { return uint64(address-s.start) <= s.span }

const (
	stretchGap     = 16 << 20
	objectsPerPage = 4
)

func newAddressIndex(addresses []snapshot.Address) addressIndex {
	index := addressIndex{addresses: addresses, pages: bulk.Make[Object](len(addresses)/objectsPerPage + 2)[:0]}
	first := 0
	for i := 1; i <= len(addresses); i++ {
		if i == len(addresses) || addresses[i]-addresses[i-1] > stretchGap {
			index.addStretch(first, i)
			first = i
		}
	}
	index.pages = append(index.pages, Object(len(addresses)))
	return index
}

func (x *addressIndex) addStretch(first, end int) {
	s := stretch{start: x.addresses[first], firstPage: uint32(len(x.pages))}
	s.span = uint64(x.addresses[end-1] - s.start)
	s.pageBits = uint8(bits.Len64(s.span / uint64((end-first)/objectsPerPage+1)))
	x.stretches = append(x.stretches, s)
	for o := first; o < end; o++ {
		page := int(s.firstPage) + int(uint64(x.addresses[o]-s.start)>>s.pageBits)
		for len(x.pages) <= page {
			x.pages = append(x.pages, Object(o))
		}
	}
}

// A finder looks addresses up, and remembers the stretch of the last one.
type finder struct {
	*addressIndex
	last stretch
}

func (x *addressIndex) finder() finder {
	f := finder{addressIndex: x}
	if len(x.stretches) > 0 {
		f.last = x.stretches[0]
	}
	return f
}

func (f *finder) at(address snapshot.Address) Object {
	low, high := f.page(address)
	return f.search(low, high, address)
}

// lookupBatch is how many addresses atAll takes at a time.
const lookupBatch = 128

// atAll is at for several addresses. It takes each step for all of them before
// the next, so that their cache misses overlap.
func (f *finder) atAll(addresses []snapshot.Address, found []Object) {
	var highs [lookupBatch]Object
	var firsts [lookupBatch]snapshot.Address
	for i, address := range addresses {
		found[i], highs[i] = f.page(address)
	}
	for i, low := range found[:len(addresses)] {
		firsts[i] = f.addresses[low]
	}
	for i, address := range addresses {
		if firsts[i] != address {
			found[i] = f.search(found[i], highs[i], address)
		}
	}
}

// page returns the objects that start in an address's page.
func (f *finder) page(address snapshot.Address) (low, high Object) {
	if !f.last.covers(address) {
		f.seek(address)
	}
	if len(f.stretches) == 0 || !f.last.covers(address) {
		return 0, 0
	}
	page := f.last.firstPage + uint32(uint64(address-f.last.start)>>f.last.pageBits)
	return f.pages[page], f.pages[page+1]
}

func (f *finder) search(low, high Object, address snapshot.Address) Object {
	for high-low > 4*objectsPerPage {
		if middle := low + (high-low)/2; f.addresses[middle] < address {
			low = middle + 1
		} else {
			high = middle + 1
		}
	}
	// Counting has no branch to mispredict, as stopping at the match would.
	o := low
	for _, start := range f.addresses[low:high] {
		_, below := bits.Sub64(uint64(start), uint64(address), 0)
		o += Object(below)
	}
	if o < high && f.addresses[o] == address {
		return o
	}
	return None
}

// seek moves to the last stretch that starts at or below an address, if there is one.
func (f *finder) seek(address snapshot.Address) {
	after := sort.Search(len(f.stretches), func(i int) bool { return f.stretches[i].start > address })
	if after > 0 {
		f.last = f.stretches[after-1]
	}
}
