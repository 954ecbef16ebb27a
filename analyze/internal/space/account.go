package space

import (
	"cmp"
	"slices"

	"github.com/heapsnap/heapsnap/analyze/internal/names"
	"github.com/heapsnap/heapsnap/snapshot"
)

// An Account divides up the memory of a process as it was before a snapshot's collection.
// The snapshot tells what is alive and what the pins trap. The recorded figures tell how
// large everything was, and the rest follows by subtraction. Without figures, it divides
// up the snapshot's own heap.
type Account struct {
	// Footprint is Live + Trapped + Gaps + RefilledGaps + Garbage. Free is the part of it
	// that was in no object.
	Footprint, Free uint64
	Live, Trapped   uint64
	// Gaps last until a compaction, and RefilledGaps until the program allocates there.
	Gaps, RefilledGaps, Garbage uint64
	// Unused is committed, and outside the footprint.
	Unused uint64
	// Native is resident memory that no file backs, apart from the heap.
	Native uint64
	// NotResident is how much of the footprint was never written, or is swapped out.
	NotResident uint64

	figures    map[figureKey]uint64
	layout     *Layout
	names      *names.Table
	newObjects uint64 // in the refilled spaces, dead or alive
}

type figureKey struct {
	kind  snapshot.FigureKind
	space snapshot.SpaceID
}

// NewAccount takes a nil layout if the blocks are unknown. It then has only its figures.
func NewAccount(figures snapshot.Figures, layout *Layout, table *names.Table) *Account {
	a := &Account{figures: make(map[figureKey]uint64), layout: layout, names: table}
	for _, f := range figures {
		a.figures[figureKey{f.Kind, f.Space}] = f.Value
	}
	if layout != nil {
		a.divideHeap()
		a.placeInProcess()
	}
	return a
}

// Figure returns a figure of the whole heap or process, and false if it was not recorded.
func (a *Account) Figure(kind snapshot.FigureKind) (uint64, bool) {
	value, recorded := a.figures[figureKey{kind: kind}]
	return value, recorded
}

func (a *Account) figure(kind snapshot.FigureKind) uint64 { return a.figures[figureKey{kind: kind}] }

// HasBefore reports whether the sizes from before a forced collection were recorded.
func (a *Account) HasBefore() bool {
	_, footprint := a.Figure(snapshot.FigureFootprintBefore)
	_, free := a.Figure(snapshot.FigureFreeBytesBefore)
	return footprint && free
}

// KnowsProcess reports whether anything beyond the heap's blocks was recorded.
func (a *Account) KnowsProcess() bool {
	return a.figure(snapshot.FigureResident) > 0 || a.figure(snapshot.FigureCommitted) > 0
}

// isRefilled reports whether new objects go into a space's gaps. Release 1.0 had
// no mark for that, and gave such a space one name.
func isRefilled(space snapshot.Space) bool {
	return space.Refilled || space.Policy == snapshot.Copies || space.Name == "gen0"
}

// Refilled returns the free bytes in the spaces where new objects go, and how
// many bytes the pins there trap.
func (l *Layout) Refilled() (free, trapped uint64) {
	for i := range l.Blocks {
		if b := &l.Blocks[i]; isRefilled(*b.space) {
			free, trapped = free+b.Free(), trapped+b.TrappedBytes
		}
	}
	return free, trapped
}

// less subtracts, and stops at 0.
func less(a, b uint64) uint64 { return a - min(a, b) }

// divideHeap gives each part at most what the earlier parts leave, so they add up even if
// the figures and the snapshot disagree.
func (a *Account) divideHeap() {
	a.Footprint = a.layout.Footprint
	for i := range a.layout.Blocks {
		b := &a.layout.Blocks[i]
		a.Free, a.Live = a.Free+b.Free(), a.Live+less(b.Used, b.Free()+b.GarbageBytes)
		if isRefilled(*b.space) {
			a.newObjects += b.Used - b.Free()
		}
	}
	refilledFree, refilledTrapped := a.layout.Refilled()
	if a.HasBefore() {
		a.Footprint, a.Free = a.figure(snapshot.FigureFootprintBefore), a.figure(snapshot.FigureFreeBytesBefore)
		refilledFree, a.newObjects = 0, 0
		for _, s := range a.spacesBefore() {
			if isRefilled(s.Space) {
				refilledFree, a.newObjects = refilledFree+s.free, a.newObjects+less(s.footprint, s.free)
			}
		}
	}
	// What the pins trap now was free then, or else garbage.
	a.Live = min(a.Live, a.Footprint)
	a.Trapped = min(a.layout.Trapped, a.Footprint-a.Live)
	gaps := min(less(a.Free, a.Trapped), a.Footprint-a.Live-a.Trapped)
	a.RefilledGaps = min(less(refilledFree, refilledTrapped), gaps)
	a.Gaps, a.Garbage = gaps-a.RefilledGaps, a.Footprint-a.Live-a.Trapped-gaps
}

type spaceBefore struct {
	snapshot.Space
	footprint, free uint64
}

// spacesBefore returns the spaces that have figures from before, in the order of their ids.
func (a *Account) spacesBefore() (spaces []spaceBefore) {
	for key, free := range a.figures {
		if space, defined := a.names.Space(key.space); defined && key.kind == snapshot.FigureFreeBytesBefore {
			spaces = append(spaces, spaceBefore{space, a.figures[figureKey{snapshot.FigureFootprintBefore, key.space}], free})
		}
	}
	slices.SortFunc(spaces, func(a, b spaceBefore) int { return cmp.Compare(a.ID, b.ID) })
	return spaces
}

// placeInProcess finds how much of the process the heap takes. Where the producer could not
// tell the heap from native memory, the footprint is taken out of that.
func (a *Account) placeInProcess() {
	a.Native = a.figure(snapshot.FigureResidentNative)
	heap, toldApart := a.Figure(snapshot.FigureResidentHeap)
	switch {
	case toldApart:
	case a.figure(snapshot.FigureResident) > 0:
		heap = min(a.Footprint, a.Native)
		a.Native -= heap
	default:
		heap = max(a.Footprint, a.figure(snapshot.FigureCommitted))
	}
	a.Unused, a.NotResident = less(heap, a.Footprint), less(a.Footprint, heap)
}
