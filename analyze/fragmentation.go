package analyze

import (
	"cmp"
	"slices"

	"github.com/heapsnap/heapsnap/snapshot"
)

// Usage is how the memory of some blocks is spent.
type Usage struct {
	FootprintBytes uint64 `json:"footprint_bytes"`
	FreeBytes      uint64 `json:"free_bytes"`
	GarbageBytes   uint64 `json:"garbage_bytes"`
	// TrappedBytes is what a compaction would give back if the application pinned nothing.
	TrappedBytes uint64 `json:"trapped_bytes"`
	// PinnedBytes is the size of the application's live pinned objects.
	PinnedBytes      uint64 `json:"pinned_bytes"`
	Holes            uint64 `json:"holes"`
	LargestHoleBytes uint64 `json:"largest_hole_bytes"`
}

func (u *Usage) add(other Usage) {
	u.FootprintBytes += other.FootprintBytes
	u.FreeBytes += other.FreeBytes
	u.GarbageBytes += other.GarbageBytes
	u.TrappedBytes += other.TrappedBytes
	u.PinnedBytes += other.PinnedBytes
	u.Holes += other.Holes
	u.LargestHoleBytes = max(u.LargestHoleBytes, other.LargestHoleBytes)
}

// Fragmentation is where a heap's free space is, and whose fault it is.
type Fragmentation struct {
	Subject
	// Usage is nil if blocks were not recorded, or the snapshot is partial.
	Usage  *Usage       `json:"-"`
	Spaces []SpaceUsage `json:"spaces"`
	// Blame is the sources whose pins trap something, the costliest first.
	Blame  []Suspect `json:"blame"`
	WhatIf *WhatIf   `json:"what_if"`
	Notes  []string  `json:"notes"`
}

// SpaceUsage is the usage of one space.
type SpaceUsage struct {
	Name      string `json:"name"`
	Policy    string `json:"policy"`
	Estimated bool   `json:"estimated"`
	Usage
	Blocks []BlockUsage `json:"blocks"` // in address order
}

// BlockUsage is the usage of one block.
type BlockUsage struct {
	Address       snapshot.Address `json:"address"`
	ReservedBytes uint64           `json:"reserved_bytes"`
	Usage
}

// Fragmentation measures the heap's free space. Given selectors, it also
// predicts the heap without the pins that any of them chooses.
func (h *Heap) Fragmentation(unpin ...Selector) Fragmentation {
	result := Fragmentation{Subject: h.Subject(), Notes: notesOn(h.summary, snapshot.TopicBlocks)}
	if !h.hasBlocks() {
		return result
	}
	result.Usage, result.Spaces = h.usage(), h.spaceUsage()
	result.Blame = slices.DeleteFunc(h.suspects(h.diagnosed()), func(s Suspect) bool { return s.Trapped() == 0 })
	if len(unpin) > 0 {
		result.WhatIf = h.whatIf(unpin, &result.Status)
	}
	return result
}

func (h *Heap) usage() *Usage {
	l := h.layout()
	if l == nil {
		return nil
	}
	total := new(Usage)
	for i := range l.blocks {
		total.add(h.blockUsage(&l.blocks[i]))
	}
	total.GarbageBytes, total.TrappedBytes = l.garbage, l.trapped
	return total
}

func (h *Heap) blockUsage(b *block) Usage {
	usage := Usage{FootprintBytes: b.Used, FreeBytes: b.free(), GarbageBytes: b.garbageBytes, Holes: b.holes, LargestHoleBytes: b.largestHole}
	for _, p := range b.pinned {
		if len(p.pins) > 0 {
			usage.PinnedBytes += h.size(p.object)
			usage.TrappedBytes += p.trapped
		}
	}
	return usage
}

// blocksBySpace returns each space's blocks, in the order of the spaces' ids.
func (l *layout) blocksBySpace() [][]*block {
	blocks := make([]*block, len(l.blocks))
	for i := range l.blocks {
		blocks[i] = &l.blocks[i]
	}
	slices.SortStableFunc(blocks, func(a, b *block) int { return cmp.Compare(a.Space, b.Space) })
	return slices.Collect(runsOf(blocks, func(b *block) snapshot.SpaceID { return b.Space }))
}

func (h *Heap) spaceUsage() []SpaceUsage {
	spaces := []SpaceUsage{}
	for _, blocks := range h.layout().blocksBySpace() {
		space := h.names.spaces[blocks[0].Space]
		usage := SpaceUsage{Name: h.names.spaceName(blocks[0].Space), Policy: space.Policy.String(), Estimated: space.Estimated}
		for _, b := range blocks {
			inBlock := h.blockUsage(b)
			usage.add(inBlock)
			usage.Blocks = append(usage.Blocks, BlockUsage{b.Address, b.Reserved, inBlock})
		}
		spaces = append(spaces, usage)
	}
	return spaces
}
