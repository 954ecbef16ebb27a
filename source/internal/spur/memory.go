package spur

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sort"

	"github.com/heapsnap/heapsnap/snapshot"
)

// unit is the size of an object's header, and divides every size and address.
const unit = 8

// A memory is the bytes of an image, and the objects in them.
type memory struct {
	fileHeader
	composed bool
	data     []byte
	files    []storedFile
	segments []segment // in the order of data

	byAddress []segment
	objects   []object // in the order of data, without free chunks
	chunks    []object
	starts    objectSet // of objects and free chunks
	forwarded map[object]pointer

	losses     []snapshot.Loss
	incomplete string // why a part of the file is missing
	problems   problemList
	// beforeWalk is what had been found before the walk, which a survey does again.
	beforeWalk struct {
		problems problemList
		losses   int
	}
	gaps []gap // in the order of data; only a survey leaves any
}

// A storedFile is the part of a memory's data that one file gave.
type storedFile struct {
	name       string // empty unless the image is composed
	start, end int
}

// A segment is a run of objects. Its size leaves out the bridge.
type segment struct {
	address, size uint64
	start, end    int // in data; closer than size if the file is cut off
	unreadable    int // bytes before end in which no objects could be found
	permanent     bool
	file          string // in a composed image
}

func bySegmentAddress(a, b segment) int { return cmp.Compare(a.address, b.address) }

func (s segment) addressOf(offset int) uint64 { return s.address + uint64(offset-s.start) }

// An objectSet has a bit for each place where an object can start.
type objectSet []uint64

func (m *memory) newSet() objectSet { return make(objectSet, len(m.data)/unit/64+1) }

func (s objectSet) has(o object) bool { return s[o/unit/64]&(1<<(o/unit%64)) != 0 }

// add reports whether the object is new to the set.
func (s objectSet) add(o object) bool {
	if s.has(o) {
		return false
	}
	s[o/unit/64] |= 1 << (o / unit % 64)
	return true
}

func (s objectSet) remove(o object) { s[o/unit/64] &^= 1 << (o / unit % 64) }

// lose records that a part of the file is missing, so that the heap cannot be judged.
func (m *memory) lose(kind snapshot.LossKind, format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	m.losses = append(m.losses, snapshot.Loss{Kind: kind, Text: text})
	m.incomplete = cmp.Or(m.incomplete, text)
}

// skip records, once, that the file is whole but too corrupt to be read in full.
func (m *memory) skip(format string, args ...any) {
	if len(m.losses) == 0 {
		m.losses = append(m.losses, snapshot.Loss{Kind: snapshot.LossDamaged, Text: fmt.Sprintf(format, args...)})
	}
}

func (m *memory) whole() bool { return m.incomplete == "" }

// findObjects walks every segment.
func (m *memory) findObjects(ctx context.Context) error {
	m.starts = m.newSet()
	m.beforeWalk.problems, m.beforeWalk.losses = m.problems.clone(), len(m.losses)
	for i := range m.segments {
		if err := ctx.Err(); err != nil {
			return err
		}
		m.walk(&m.segments[i])
	}
	m.byAddress = slices.SortedStableFunc(slices.Values(m.segments), bySegmentAddress)
	m.followForwarders()
	return nil
}

func (m *memory) walk(s *segment) {
	for offset := s.start; offset < s.end; {
		o, size, fault := m.objectFrom(offset, s.end)
		if fault != "" {
			s.unreadable = s.end - offset
			m.problems.add(badExtent, s.addressOf(offset), "%s, so the last %d bytes of the segment cannot be read", fault, s.unreadable)
			m.skip("%d bytes of the image could not be read, because the object at %#x is corrupt; heapsnap verify says more", s.unreadable, s.addressOf(offset))
			return
		}
		m.addObject(o)
		offset += size
	}
}

func (m *memory) addObject(o object) {
	m.starts.add(o)
	if m.header(o).classIndex() == freeChunkIndex {
		m.chunks = append(m.chunks, o)
	} else {
		m.objects = append(m.objects, o)
	}
}

// objectFrom returns the object whose first byte is at offset, or what is wrong with it.
func (m *memory) objectFrom(offset, end int) (o object, size int, fault string) {
	const overrun = "an object runs past the end of its segment"
	if end-offset < 2*unit {
		return none, 0, overrun
	}
	o = object(offset)
	if m.header(o).overflows() {
		o += unit
		if !m.header(o).overflows() {
			return none, 0, "an overflow word is not followed by the header of a large object"
		}
		if wordAt(m.data, offset, 8)&overflowMask > uint64(end-offset) {
			return none, 0, overrun
		}
	}
	if size = m.size(o); size > end-offset {
		return none, 0, overrun
	}
	return o, size, ""
}

// at returns the object or free chunk with exactly this address.
func (m *memory) at(p pointer) object {
	if o := m.place(p); m.starts.has(o) {
		return o
	}
	return none
}

// place returns where in data a pointer leads, whether or not an object is there.
func (m *memory) place(p pointer) object {
	address := uint64(p)
	i := sort.Search(len(m.byAddress), func(i int) bool { return m.byAddress[i].address > address }) - 1
	if i < 0 || address%unit != 0 {
		return none
	}
	s := &m.byAddress[i]
	if address-s.address >= uint64(s.end-s.start) {
		return none
	}
	return object(s.start) + object(address-s.address)
}

func (m *memory) segmentOf(o object) *segment {
	return &m.segments[sort.Search(len(m.segments), func(i int) bool { return m.segments[i].end > int(o) })]
}

func (m *memory) address(o object) uint64 { return m.segmentOf(o).addressOf(int(o)) }

// follow returns where a pointer leads once forwarders are passed, and the
// object there, if there is one.
func (m *memory) follow(p pointer) (pointer, object) {
	o := m.at(p)
	if m.isForwarder(o) {
		p = m.forwarded[o]
		o = m.at(p)
	}
	if m.header(o).classIndex() == freeChunkIndex {
		return p, none
	}
	return p, o
}

// followForwarders finds the end of each chain of forwarders, visiting each once.
func (m *memory) followForwarders() {
	m.forwarded = make(map[object]pointer)
	seen := m.newSet()
	var chain []object
	for _, o := range m.objects {
		var target pointer
		for chain = chain[:0]; m.isForwarder(o) && seen.add(o); o = m.at(target) {
			chain = append(chain, o)
			target = pointer(wordAt(m.data, int(o)+unit, m.wordSize))
		}
		if len(chain) == 0 {
			continue
		}
		if end, known := m.forwarded[o]; known {
			target = end
		} else if m.isForwarder(o) {
			m.problems.add(badForwarder, uint64(target), "the forwarder leads back to itself")
		}
		for _, forwarder := range chain {
			m.forwarded[forwarder] = target
		}
	}
}
