package analyze

import (
	"slices"

	"github.com/heapsnap/heapsnap/analyze/internal/space"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A SpaceMap is a space's blocks in address order, for drawing.
type SpaceMap struct {
	Name string
	Usage
	Blocks int
	// Grain is the size under which neighbours share a region.
	Grain     uint64
	Stretches []Stretch
}

// A Stretch is one block, or several small ones that are summed up in one region.
type Stretch struct {
	Address snapshot.Address
	Blocks  int
	Regions []Region
}

// leastDetail keeps a small space from being drawn as one region beside a large one.
const leastDetail = 256

// MapSpaces divides the footprint into regions, a few times detail of them at
// most, however many blocks there are. If there are no more pinned objects than
// detail, each has a region to itself. It returns nil if blocks are unknown.
// It costs a pass over the objects.
func (h *Heap) MapSpaces(detail int) (maps []SpaceMap) {
	l := h.layout()
	if l == nil {
		return nil
	}
	pinsApart := len(h.placement().Objects()) <= detail
	for _, s := range l.Spaces() {
		m := SpaceMap{Name: s.Name, Blocks: len(s.Blocks)}
		for _, b := range s.Blocks {
			m.add(blockUsage(b))
		}
		if m.FootprintBytes == 0 {
			continue
		}
		m.Grain = max(min(l.Footprint/uint64(max(detail, 1)), m.FootprintBytes/leastDetail), 1)
		m.Stretches = h.stretches(s.Blocks, m.Grain, pinsApart)
		maps = append(maps, m)
	}
	return maps
}

func (h *Heap) stretches(blocks []*space.Block, grain uint64, pinsApart bool) (all []Stretch) {
	gathering := false
	for _, b := range blocks {
		regions := h.regions(b, int(min(b.Used/grain, 1<<30)), pinsApart)
		if len(regions) == 0 {
			continue
		}
		if b.Used >= grain || pinsApart && slices.ContainsFunc(regions, func(r Region) bool { return r.PinnedBytes > 0 }) {
			all, gathering = append(all, Stretch{b.Address, 1, regions}), false
			continue
		}
		if !gathering {
			all = append(all, Stretch{Address: b.Address, Regions: []Region{{}}})
		}
		last := &all[len(all)-1]
		last.Blocks++
		for _, r := range regions {
			last.Regions[0].absorb(r)
		}
		gathering = last.Regions[0].Size() < grain
	}
	return all
}

func (r *Region) absorb(other Region) {
	r.LiveBytes += other.LiveBytes
	r.PinnedBytes += other.PinnedBytes
	r.TrappedBytes += other.TrappedBytes
	r.GarbageBytes += other.GarbageBytes
	r.FreeBytes += other.FreeBytes
	if r.Pin == nil || other.Pin != nil && *other.Pin.TrappedBytes > *r.Pin.TrappedBytes {
		r.Pin = other.Pin
	}
}
