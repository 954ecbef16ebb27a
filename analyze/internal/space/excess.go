package space

import "github.com/heapsnap/heapsnap/snapshot"

// The causes that only an Account can tell.
const (
	EmptyBlocks Cause = "empty-blocks" // committed, beyond what the allocation budget explains
	Native      Cause = "native"
	Stacks      Cause = "stacks"
	Code        Cause = "code"
)

// Every process has some memory outside its objects. Less than this is no cause.
const (
	usualBytes     = 32 << 20
	usualCodeBytes = 128 << 20
)

// A collector keeps room for its allocation budget, and is slow to give back the room for an
// earlier, larger budget. Healthy services keep up to almost twice the budget.
const budgetsKept = 3

// A burst of work raises the budget, and only later collections lower it. An idle program
// has none of those, so its budget may be stale. It may then keep only a fixed amount for
// each of the collector's heaps, plus a multiple of its live bytes.
const (
	idleBytesPerHeap = 48 << 20
	idleLiveFactor   = 4
	// Less than this in the refilled spaces may be the recorder's own doing.
	idleNewObjects = 2 << 20
)

// UnusedIsNormal reports whether the allocation budget explains the unused bytes.
func (a *Account) UnusedIsNormal() bool {
	var heaps uint32
	for i := range a.layout.Blocks {
		heaps = max(heaps, a.layout.Blocks[i].Heap)
	}
	allowed := uint64(max(heaps, 1))*idleBytesPerHeap + idleLiveFactor*a.Live
	switch budget, known := a.Figure(snapshot.FigureAllocationBudget); {
	case !known: // the budget is at least what the program has allocated since it last collected
		allowed = max(allowed, budgetsKept*a.newObjects)
	case a.newObjects >= idleNewObjects:
		allowed = budgetsKept * budget
	default:
		allowed = min(allowed, budgetsKept*budget)
	}
	return a.Unused <= max(allowed, usualBytes)
}

// NewGarbage is the garbage that the next young collection frees.
func (a *Account) NewGarbage() uint64 { return min(a.Garbage, a.newObjects) }

// Whole is all the memory that the account covers.
func (a *Account) Whole() uint64 {
	// The heap is measured a moment after the process, so this much may only seem not to be resident.
	const grownMeanwhile = 2 << 20
	whole := a.figure(snapshot.FigureResident)
	if a.NotResident >= grownMeanwhile {
		whole += a.NotResident
	}
	return max(whole, a.Footprint+a.Unused)
}

// Excess lists the memory that is neither alive, nor trapped, nor normal.
func (a *Account) Excess() []Unused {
	var parts []Unused
	add := func(cause Cause, space string, bytes, usual uint64) {
		if bytes > usual {
			parts = append(parts, Unused{cause, space, bytes})
		}
	}
	if a.HasBefore() {
		parts = a.gapsBefore()
		// A collector lets its old objects double before it looks for the dead among them.
		add(Garbage, "", a.Garbage-a.NewGarbage(), max(a.Live, usualBytes))
	} else {
		parts = a.layout.Unused()
	}
	if !a.UnusedIsNormal() {
		add(EmptyBlocks, "", a.Unused, 0)
	}
	add(Native, "", a.Native, usualBytes)
	add(Stacks, "", a.figure(snapshot.FigureResidentStacks), usualBytes)
	add(Code, "", a.figure(snapshot.FigureResidentCode), usualCodeBytes)
	return parts
}

// gapsBefore shares the lasting gaps among the spaces. Those that never move come
// first, since no pin traps any of theirs.
func (a *Account) gapsBefore() (parts []Unused) {
	rest, spaces := a.Gaps, a.spacesBefore()
	for _, cause := range []Cause{SweptHoles, NotCompacted} {
		for _, s := range spaces {
			bytes := min(s.free, rest)
			if bytes > 0 && !isRefilled(s.Space) && (s.Policy == snapshot.NeverMoves) == (cause == SweptHoles) {
				parts, rest = append(parts, Unused{cause, s.Name, bytes}), rest-bytes
			}
		}
	}
	return parts
}
