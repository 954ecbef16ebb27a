package analyze

import (
	"cmp"
	"slices"

	"github.com/heapsnap/heapsnap/internal/lists"
)

// not-pins needs a quarter of the footprint. From this size and half of the
// footprint it is a warning. Where the whole process is known, it needs this size
// and two fifths of that.
const wastefulBytes = 8 << 20

// Unexplained is the evidence for not-pins: the memory that holds no live object,
// and that neither the application's pins nor an allocation budget explain.
type Unexplained struct {
	Bytes  uint64  `json:"bytes"`
	Causes []Cause `json:"causes"` // the largest first
	// OfBytes is the whole that Bytes is part of, if more than the heap was recorded.
	// Both are then from before the snapshot's collection.
	OfBytes *uint64 `json:"of_bytes"`
}

// A CauseKind is a reason for unused memory other than the application's pins.
type CauseKind string

// The kinds of cause.
const (
	CauseGarbage      CauseKind = "garbage"
	CauseSweptHoles   CauseKind = "swept-holes"   // in a space that never moves objects
	CauseNotCompacted CauseKind = "not-compacted" // a compaction would give it back
	CauseSparseBlocks CauseKind = "sparse-blocks" // free slots in size-class blocks
	CauseRuntimePins  CauseKind = "runtime-pins"
	CauseEmptyBlocks  CauseKind = "empty-blocks" // committed, beyond what the allocation budget explains
	CauseNative       CauseKind = "native"
	CauseStacks       CauseKind = "stacks"
	CauseCode         CauseKind = "code"
)

// A Cause is how much unused memory has one reason.
type Cause struct {
	Kind   CauseKind `json:"kind"`
	Bytes  uint64    `json:"bytes"`
	Spaces []string  `json:"spaces"`
	// Growth is the bytes in each snapshot. Only native memory has it.
	Growth []uint64 `json:"growth,omitempty"`
}

func (h *Heap) notPins() []Finding {
	l := h.layout()
	if l == nil {
		return nil
	}
	evidence := new(Unexplained)
	parts, whole, least := l.Unused(), l.Footprint, max(seriousBytes, l.Footprint/4)
	if account := h.account(); account.KnowsProcess() {
		parts, whole = account.Excess(), account.Whole()
		evidence.OfBytes, least = &whole, max(wastefulBytes, whole/5*2)
	}
	for _, part := range parts {
		evidence.add(CauseKind(part.Cause), part.Bytes, part.Space)
	}
	if evidence.Bytes < least || evidence.Bytes <= l.Trapped {
		return nil
	}
	slices.SortStableFunc(evidence.Causes, func(a, b Cause) int { return cmp.Compare(b.Bytes, a.Bytes) })
	if evidence.Causes[0].Kind == CauseNative {
		evidence.Causes[0].Growth = h.nativeGrowth()
	}
	severity := SeverityInfo
	if evidence.Bytes >= max(wastefulBytes, whole/2) {
		severity = SeverityWarning
	}
	f := h.newFinding(NotPins, severity)
	f.Unexplained = evidence
	return []Finding{f}
}

// nativeGrowth is nil unless there are several snapshots, and each has the figure.
func (h *Heap) nativeGrowth() []uint64 {
	if len(h.history) < 2 || slices.ContainsFunc(h.history, func(c census) bool { return c.native == nil }) {
		return nil
	}
	return lists.Map(h.history, func(c census) uint64 { return *c.native })
}

// dwarfsPins reports whether most of the process is not the pins' doing, while the
// worst that is said of them is that they trap a share of a small heap.
func (d *Diagnosis) dwarfsPins() bool {
	f := d.Finding(NotPins)
	return f != nil && f.Severity == SeverityWarning && f.Unexplained.OfBytes != nil && d.Findings[0].Kind == ScatteredPins
}

func (e *Unexplained) add(kind CauseKind, bytes uint64, space string) {
	i := slices.IndexFunc(e.Causes, func(c Cause) bool { return c.Kind == kind })
	if i < 0 {
		i, e.Causes = len(e.Causes), append(e.Causes, Cause{Kind: kind, Spaces: []string{}})
	}
	cause := &e.Causes[i]
	e.Bytes, cause.Bytes = e.Bytes+bytes, cause.Bytes+bytes
	if space != "" && !slices.Contains(cause.Spaces, space) {
		cause.Spaces = append(cause.Spaces, space)
	}
}
