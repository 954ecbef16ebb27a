package analyze

import (
	"cmp"
	"slices"
)

// not-pins needs a quarter of the footprint. From this size and half of the
// footprint it is a warning.
const wastefulBytes = 8 << 20

// Unexplained is the evidence for not-pins: the free space and garbage that the
// application's pins do not trap.
type Unexplained struct {
	Bytes  uint64  `json:"bytes"`
	Causes []Cause `json:"causes"` // the largest first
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
)

// A Cause is how much unused memory has one reason.
type Cause struct {
	Kind   CauseKind `json:"kind"`
	Bytes  uint64    `json:"bytes"`
	Spaces []string  `json:"spaces"`
}

func (h *Heap) notPins() []Finding {
	l := h.layout()
	if l == nil {
		return nil
	}
	evidence := new(Unexplained)
	for _, part := range l.Unused() {
		evidence.add(CauseKind(part.Cause), part.Bytes, part.Space)
	}
	if evidence.Bytes < max(seriousBytes, l.Footprint/4) || evidence.Bytes <= l.Trapped {
		return nil
	}
	slices.SortStableFunc(evidence.Causes, func(a, b Cause) int { return cmp.Compare(b.Bytes, a.Bytes) })
	severity := SeverityInfo
	if evidence.Bytes >= max(wastefulBytes, l.Footprint/2) {
		severity = SeverityWarning
	}
	f := h.newFinding(NotPins, severity)
	f.Unexplained = evidence
	return []Finding{f}
}

func (e *Unexplained) add(kind CauseKind, bytes uint64, space string) {
	i := slices.IndexFunc(e.Causes, func(c Cause) bool { return c.Kind == kind })
	if i < 0 {
		i, e.Causes = len(e.Causes), append(e.Causes, Cause{Kind: kind})
	}
	cause := &e.Causes[i]
	e.Bytes, cause.Bytes = e.Bytes+bytes, cause.Bytes+bytes
	if !slices.Contains(cause.Spaces, space) {
		cause.Spaces = append(cause.Spaces, space)
	}
}
