package analyze

import (
	"cmp"
	"slices"

	"github.com/heapsnap/heapsnap/analyze/internal/space"
	"github.com/heapsnap/heapsnap/snapshot"
)

// Memory is where a process's memory was before a snapshot disturbed it. A
// figure that was not recorded is nil.
type Memory struct {
	// ResidentBytes is what the system says that the process occupies.
	ResidentBytes *uint64 `json:"resident_bytes"`
	// LimitBytes is the container's limit, or the heap's if there is no other or
	// if it is far lower. It is also nil if there is none.
	LimitBytes          *uint64 `json:"limit_bytes"`
	HeapLimitBytes      *uint64 `json:"heap_limit_bytes"`
	ContainerLimitBytes *uint64 `json:"container_limit_bytes"`
	// ContainerUsageBytes counts the container's other processes too.
	ContainerUsageBytes *uint64 `json:"container_usage_bytes"`
	// CommittedBytes is what the collector has taken from the system, used or not.
	CommittedBytes *uint64 `json:"committed_bytes"`
	// HeapBeforeBytes and FreeBeforeBytes are the footprint and its free bytes
	// before the snapshot's collection. Without a snapshot they and CommittedBytes
	// are those after the last collection.
	HeapBeforeBytes *uint64 `json:"heap_before_bytes"`
	FreeBeforeBytes *uint64 `json:"free_before_bytes"`
	// BudgetBytes is what the program may allocate between two collections.
	BudgetBytes *uint64 `json:"budget_bytes"`

	// Parts add up to the resident bytes; failing those, to the committed bytes;
	// failing those, to the footprint. The largest is first, and none is empty.
	Parts []MemoryPart `json:"parts"`
	// NotResidentBytes of the heap were never written, or are swapped out. Nothing
	// tells which, so they are taken off its parts, the emptiest first.
	NotResidentBytes *uint64 `json:"not_resident_bytes"`
	// NormalBytes is the parts that the allocation budget explains: new garbage,
	// refilled gaps, and the unused bytes unless they are too many.
	NormalBytes *uint64 `json:"normal_bytes"`

	// These are of the snapshot itself. Some of its free bytes, trapped or not, lie
	// where new objects go, and so get reused. Some of its objects lie in no block.
	RefilledFreeBytes    *uint64 `json:"refilled_free_bytes"`
	RefilledTrappedBytes *uint64 `json:"refilled_trapped_bytes"`
	OutsideBlocksBytes   *uint64 `json:"outside_blocks_bytes"`
}

// A MemoryPart is how much of a process's memory has one use.
type MemoryPart struct {
	Name  PartName `json:"name"`
	Bytes uint64   `json:"bytes"`
}

// A PartName is a use of memory.
type PartName string

// The parts of the heap, and those outside it.
const (
	PartLive     PartName = "live"
	PartTrapped  PartName = "trapped"
	PartGarbage  PartName = "garbage"
	PartFree     PartName = "free"          // gaps that no pin traps, and that stay until a compaction
	PartRefilled PartName = "free-refilled" // gaps that no pin traps, where new objects go
	PartUnused   PartName = "unused"        // committed, and outside the footprint

	PartBookkeeping PartName = "bookkeeping" // the collector's own tables
	PartNative      PartName = "native"
	PartCode        PartName = "code"
	PartStacks      PartName = "stacks"
	PartFiles       PartName = "files"
)

// InHeap reports whether the part lies in the collector's blocks.
func (p PartName) InHeap() bool {
	return slices.Contains([]PartName{PartLive, PartTrapped, PartGarbage, PartFree, PartRefilled, PartUnused}, p)
}

func (h *Heap) account() *space.Account {
	return space.NewAccount(h.snapshot.Figures, h.layout(), h.names)
}

// memory is nil if the input tells nothing of it.
func (h *Heap) memory() *Memory {
	if !h.snapshot.Exists() {
		return h.memoryByEvents()
	}
	account := h.account()
	figure := func(kind snapshot.FigureKind) *uint64 {
		value, recorded := account.Figure(kind)
		return onlyIf(recorded, value)
	}
	m := &Memory{
		ResidentBytes: figure(snapshot.FigureResident), CommittedBytes: figure(snapshot.FigureCommitted),
		ContainerLimitBytes: figure(snapshot.FigureContainerLimit), ContainerUsageBytes: figure(snapshot.FigureContainerUsage),
		HeapBeforeBytes: figure(snapshot.FigureFootprintBefore), FreeBeforeBytes: figure(snapshot.FigureFreeBytesBefore),
		BudgetBytes: figure(snapshot.FigureAllocationBudget),
	}
	m.setLimit(h.summary.Origin.HeapLimit)
	if layout := h.layout(); layout != nil {
		m.divide(account)
		free, trapped := layout.Refilled()
		m.RefilledFreeBytes, m.RefilledTrappedBytes, m.OutsideBlocksBytes = &free, &trapped, new(layout.OutsideBlocks())
	}
	return m
}

// setLimit prefers the container's limit, which is the one on a dashboard. A
// collector sets its own at three quarters of that, so only a lower one was chosen.
func (m *Memory) setLimit(heapLimit uint64) {
	m.HeapLimitBytes, m.LimitBytes = onlyIf(heapLimit > 0, heapLimit), m.ContainerLimitBytes
	if heapLimit > 0 && (m.LimitBytes == nil || heapLimit < *m.LimitBytes/10*7) {
		m.LimitBytes = m.HeapLimitBytes
	}
}

func (m *Memory) divide(a *space.Account) {
	m.Parts = []MemoryPart{
		{PartRefilled, a.RefilledGaps}, {PartFree, a.Gaps}, {PartGarbage, a.Garbage}, {PartTrapped, a.Trapped}, {PartLive, a.Live},
	}
	notResident := a.NotResident
	for i := range m.Parts {
		taken := min(m.Parts[i].Bytes, notResident)
		m.Parts[i].Bytes, notResident = m.Parts[i].Bytes-taken, notResident-taken
	}
	normal := m.Bytes(PartRefilled) + min(m.Bytes(PartGarbage), a.NewGarbage())
	if a.UnusedIsNormal() {
		normal += a.Unused
	}
	m.NormalBytes, m.NotResidentBytes = onlyIf(m.BudgetBytes != nil, normal), onlyIf(m.ResidentBytes != nil, a.NotResident)

	figure := func(kind snapshot.FigureKind) uint64 {
		value, _ := a.Figure(kind)
		return value
	}
	m.Parts = append(m.Parts, []MemoryPart{
		{PartUnused, a.Unused}, {PartBookkeeping, figure(snapshot.FigureResidentBookkeeping)}, {PartNative, a.Native},
		{PartCode, figure(snapshot.FigureResidentCode)}, {PartStacks, figure(snapshot.FigureResidentStacks)},
		{PartFiles, figure(snapshot.FigureResidentFiles)},
	}...)
	m.Parts = slices.DeleteFunc(m.Parts, func(p MemoryPart) bool { return p.Bytes == 0 })
	slices.SortStableFunc(m.Parts, func(a, b MemoryPart) int { return cmp.Compare(b.Bytes, a.Bytes) })
}

// Bytes returns the size of a part, or 0 if Parts does not list it.
func (m *Memory) Bytes(name PartName) uint64 {
	if i := slices.IndexFunc(m.Parts, func(p MemoryPart) bool { return p.Name == name }); i >= 0 {
		return m.Parts[i].Bytes
	}
	return 0
}

func (h *Heap) memoryByEvents() *Memory {
	m := new(Memory)
	m.setLimit(h.summary.Origin.HeapLimit)
	if h.events != nil {
		for _, c := range h.events.Collections {
			if c.HasFootprint {
				m.HeapBeforeBytes, m.FreeBeforeBytes = new(c.Footprint), onlyIf(c.HasFree, c.Free)
			}
			m.CommittedBytes = cmp.Or(onlyIf(c.HasCommitted, c.Committed), m.CommittedBytes)
		}
	}
	if m.LimitBytes == nil && m.HeapBeforeBytes == nil && m.CommittedBytes == nil {
		return nil
	}
	return m
}
