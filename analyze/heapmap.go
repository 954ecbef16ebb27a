package analyze

import (
	"sort"

	"github.com/heapsnap/heapsnap/snapshot"
)

// A Region is a stretch of a block, for drawing. Its five sizes add up to its length.
type Region struct {
	Offset       uint64 `json:"offset"`
	LiveBytes    uint64 `json:"live_bytes"` // the runtime's pinned objects too
	PinnedBytes  uint64 `json:"pinned_bytes"`
	TrappedBytes uint64 `json:"trapped_bytes"`
	GarbageBytes uint64 `json:"garbage_bytes"`
	FreeBytes    uint64 `json:"free_bytes"`
	// Pin is the pinned object that holds the region open, or else one that lies
	// in it: the costliest, if there are several.
	Pin *PinnedObject `json:"pin"`
}

// Size returns the region's length.
func (r *Region) Size() uint64 {
	return r.LiveBytes + r.PinnedBytes + r.TrappedBytes + r.GarbageBytes + r.FreeBytes
}

// MapBlock divides the used extent of the block at an address into regions.
// Anything smaller than the extent divided by detail shares its region with its
// neighbours, so there are at most about twice that many.
//
// A pin's blame is drawn on the unused bytes nearest below it, or anywhere in its
// size-class block.
func (h *Heap) MapBlock(address snapshot.Address, detail int) []Region {
	l := h.layout()
	if l == nil {
		return nil
	}
	h.diagnosed()
	i := sort.Search(len(l.blocks), func(i int) bool { return l.blocks[i].Address > address }) - 1
	if i < 0 || l.blocks[i].Address != address {
		return nil
	}
	b := &l.blocks[i]
	m := mapper{Heap: h, block: b, grain: max(b.Used/uint64(max(detail, 1)), 1)}
	next := b.first
	if h.names.spaces[b.Space].Policy == snapshot.SizeClasses {
		for i := range b.pinned {
			m.holder, m.blame = costlierPin(m.holder, &b.pinned[i]), m.blame+b.pinned[i].trapped
		}
	} else {
		for i := range b.pinned {
			p := &b.pinned[i]
			m.holder, m.blame = p, p.trapped
			m.stretch(next, p.object+1, uint64(h.endOf(p.object)-b.Address))
			next = p.object + 1
		}
		m.holder, m.blame = nil, 0
	}
	m.stretch(next, b.end, b.Used)
	m.closeRegion()
	return m.regions
}

type mapper struct {
	*Heap
	block *block
	grain uint64

	holder   *pinned // of the stretch being drawn
	blame    uint64
	innocent uint64 // unused bytes that come before the trapped ones

	offset  uint64
	region  Region
	pin     *pinned
	regions []Region
}

// stretch draws some objects, and the free space up to an offset.
func (m *mapper) stretch(first, end object, until uint64) {
	unused := until - min(m.offset, until)
	for o := first; o < end; o++ {
		if m.survives(o) {
			unused -= min(m.size(o), unused)
		}
	}
	m.innocent = unused - min(m.blame, unused)
	pins := m.block.pinned[sort.Search(len(m.block.pinned), func(i int) bool { return m.block.pinned[i].object >= first }):]
	for o := first; o < end; o++ {
		start := uint64(m.addresses[o] - m.block.Address)
		m.unusedUpTo(start, &m.region.FreeBytes)
		var on *pinned
		if len(pins) > 0 && pins[0].object == o {
			on, pins = &pins[0], pins[1:]
		}
		switch {
		case on != nil && len(on.pins) > 0:
			m.fillUpTo(start+m.size(o), &m.region.PinnedBytes, on)
		case m.survives(o):
			m.fillUpTo(start+m.size(o), &m.region.LiveBytes, nil)
		default:
			m.unusedUpTo(start+m.size(o), &m.region.GarbageBytes)
		}
	}
	m.unusedUpTo(until, &m.region.FreeBytes)
}

func (m *mapper) unusedUpTo(offset uint64, kind *uint64) {
	innocent := min(offset-min(m.offset, offset), m.innocent)
	m.innocent -= innocent
	if m.blame == 0 {
		m.fillUpTo(offset, kind, nil)
		return
	}
	m.fillUpTo(m.offset+innocent, kind, nil)
	m.fillUpTo(offset, &m.region.TrappedBytes, m.holder)
}

// fillUpTo adds bytes to one of the open region's sizes.
func (m *mapper) fillUpTo(offset uint64, kind *uint64, by *pinned) {
	offset = min(offset, m.block.Used)
	if offset <= m.offset {
		return
	}
	length, size := offset-m.offset, m.region.Size()
	continues := *kind == size && (by == m.pin || kind == &m.region.PinnedBytes)
	if !continues && (size >= m.grain || length >= m.grain) {
		m.closeRegion()
	}
	*kind += length
	m.offset, m.pin = offset, costlierPin(m.pin, by)
}

func (m *mapper) closeRegion() {
	if m.pin != nil {
		m.region.Pin = new(m.describe(m.pin.pins))
	}
	if m.region.Size() > 0 {
		m.regions = append(m.regions, m.region)
	}
	m.region, m.pin = Region{Offset: m.offset}, nil
}

// costlierPin passes over nil and the runtime's own pinned objects.
func costlierPin(a, b *pinned) *pinned {
	if b == nil || len(b.pins) == 0 || a != nil && a.trapped >= b.trapped {
		return a
	}
	return b
}
