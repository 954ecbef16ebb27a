package analyze

import (
	"slices"

	"github.com/heapsnap/heapsnap/analyze/internal/space"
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
// predicts the heap without the pins that any of them chooses, which costs one
// compaction on paper.
func (h *Heap) Fragmentation(unpin ...Selector) Fragmentation {
	result := Fragmentation{Subject: h.Subject(), Notes: notesOn(h.summary, snapshot.TopicBlocks)}
	if !h.hasLayout {
		return result
	}
	result.Usage, result.Spaces = usageOf(h.layout()), spaceUsages(h.layout())
	result.Blame = slices.DeleteFunc(h.suspects(h.table().Pins), func(s Suspect) bool { return s.Trapped() == 0 })
	if len(unpin) > 0 {
		result.WhatIf = h.whatIf(unpin, &result.Status)
	}
	return result
}

// usageOf returns nil for a layout that is not known.
func usageOf(l *space.Layout) *Usage {
	if l == nil {
		return nil
	}
	total := new(Usage)
	for i := range l.Blocks {
		total.add(blockUsage(&l.Blocks[i]))
	}
	total.GarbageBytes, total.TrappedBytes = l.Garbage, l.Trapped
	return total
}

func blockUsage(b *space.Block) Usage {
	return Usage{
		FootprintBytes: b.Used, FreeBytes: b.Free(), GarbageBytes: b.GarbageBytes, TrappedBytes: b.TrappedBytes,
		PinnedBytes: b.PinnedBytes, Holes: b.Holes, LargestHoleBytes: b.LargestHole,
	}
}

func spaceUsages(l *space.Layout) []SpaceUsage {
	usages := []SpaceUsage{}
	for _, s := range l.Spaces() {
		usage := SpaceUsage{Name: s.Name, Policy: s.Policy.String(), Estimated: s.Estimated}
		for _, b := range s.Blocks {
			inBlock := blockUsage(b)
			usage.add(inBlock)
			usage.Blocks = append(usage.Blocks, BlockUsage{b.Address, b.Reserved, inBlock})
		}
		usages = append(usages, usage)
	}
	return usages
}
