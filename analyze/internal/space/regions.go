package space

import (
	"sort"

	"github.com/heapsnap/heapsnap/analyze/internal/graph"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A Region is a stretch of a block, for drawing. Its five sizes add up to its length.
type Region struct {
	Offset                               uint64
	Live, Pinned, Trapped, Garbage, Free uint64
	// Pin is the index of the Immovable that holds the region open, or else of one
	// that lies in it: the costliest, if there are several. It may be NoPin.
	Pin int
}

// NoPin is the Pin of a region that has none of the application's.
const NoPin = -1

func (r *Region) size() uint64 { return r.Live + r.Pinned + r.Trapped + r.Garbage + r.Free }

// BlockAt returns the block that starts at an address, or nil.
func (l *Layout) BlockAt(address snapshot.Address) *Block {
	i := sort.Search(len(l.Blocks), func(i int) bool { return l.Blocks[i].Address > address }) - 1
	if i < 0 || l.Blocks[i].Address != address {
		return nil
	}
	return &l.Blocks[i]
}

// Regions divides the used extent of a block. Anything smaller than the extent
// divided by detail shares its region with its neighbours, and so do pinned objects
// that touch. With pinsApart, each pinned object has a region to itself.
//
// A pin's blame is drawn on the unused bytes nearest below it, or anywhere in its
// size-class block.
func (l *Layout) Regions(b *Block, detail int, pinsApart bool) []Region {
	m := mapper{Layout: l, block: b, grain: max(b.Used/uint64(max(detail, 1)), 1), pinsApart: pinsApart}
	next := b.First
	if b.space.Policy == snapshot.SizeClasses {
		for i := range b.pinned {
			p := &b.pinned[i]
			m.culprit, m.blame = l.costlier(m.culprit, p), m.blame+l.Blame[p.index]
		}
	} else {
		for i := range b.pinned {
			p := &b.pinned[i]
			m.culprit, m.blame = p, l.Blame[p.index]
			m.stretch(next, p.Object+1, uint64(l.graph.End(p.Object)-b.Address))
			next = p.Object + 1
		}
		m.culprit, m.blame = nil, 0
	}
	m.stretch(next, b.End, b.Used)
	m.closeRegion()
	return m.regions
}

// A mapper walks a block in address order, and adds each object and gap to the current region.
type mapper struct {
	*Layout
	block     *Block
	grain     uint64
	pinsApart bool

	culprit   *pinned // of the stretch being drawn
	blame     uint64
	untrapped uint64 // unused bytes that come before the trapped ones

	offset  uint64
	region  Region
	pin     *pinned
	regions []Region
}

// stretch draws some objects, and the free space up to an offset.
func (m *mapper) stretch(first, end graph.Object, until uint64) {
	unused := until - min(m.offset, until)
	for o := first; o < end; o++ {
		if m.forest.Survives(o) {
			unused -= min(m.graph.Size(o), unused)
		}
	}
	m.untrapped = unused - min(m.blame, unused)
	pins := m.block.pinned[firstFrom(m.block.pinned, first):]
	for o := first; o < end; o++ {
		start := uint64(m.graph.Start(o) - m.block.Address)
		m.unusedUpTo(start, &m.region.Free)
		var on *pinned
		if len(pins) > 0 && pins[0].Object == o {
			on, pins = &pins[0], pins[1:]
		}
		switch {
		case on != nil && on.ByApplication:
			m.fillUpTo(start+m.graph.Size(o), &m.region.Pinned, on)
		case m.forest.Survives(o):
			m.fillUpTo(start+m.graph.Size(o), &m.region.Live, nil)
		default:
			m.unusedUpTo(start+m.graph.Size(o), &m.region.Garbage)
		}
	}
	m.unusedUpTo(until, &m.region.Free)
}

func (m *mapper) unusedUpTo(offset uint64, kind *uint64) {
	untrapped := min(offset-min(m.offset, offset), m.untrapped)
	m.untrapped -= untrapped
	if m.blame == 0 {
		m.fillUpTo(offset, kind, nil)
		return
	}
	m.fillUpTo(m.offset+untrapped, kind, nil)
	m.fillUpTo(offset, &m.region.Trapped, m.culprit)
}

// fillUpTo adds bytes to one of the open region's sizes.
func (m *mapper) fillUpTo(offset uint64, kind *uint64, by *pinned) {
	offset = min(offset, m.block.Used)
	if offset <= m.offset {
		return
	}
	length, size := offset-m.offset, m.region.size()
	// The bytes start a new region unless they continue one that has only their kind, or both
	// they and the region are too small to draw apart.
	isPinned := kind == &m.region.Pinned
	continues := *kind == size && (by == m.pin || isPinned)
	standsAlone := m.pinsApart && (isPinned || m.region.Pinned > 0)
	if standsAlone || !continues && (size >= m.grain || length >= m.grain) {
		m.closeRegion()
	}
	*kind += length
	m.offset, m.pin = offset, m.costlier(m.pin, by)
}

func (m *mapper) closeRegion() {
	m.region.Pin = NoPin
	if m.pin != nil {
		m.region.Pin = m.pin.index
	}
	if m.region.size() > 0 {
		m.regions = append(m.regions, m.region)
	}
	m.region, m.pin = Region{Offset: m.offset}, nil
}

// costlier returns whichever has more blame. Either may be nil, and b counts only if the
// application pins it.
func (l *Layout) costlier(a, b *pinned) *pinned {
	if b == nil || !b.ByApplication || a != nil && l.Blame[a.index] >= l.Blame[b.index] {
		return a
	}
	return b
}
