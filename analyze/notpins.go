package analyze

import (
	"cmp"
	"slices"

	"github.com/heapsnap/heapsnap/snapshot"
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
	for _, u := range l.units {
		u.explain(func(kind CauseKind, bytes uint64) { evidence.add(kind, bytes, u.space.Name) })
	}
	if evidence.Bytes < max(seriousBytes, l.footprint/4) || evidence.Bytes <= l.trapped {
		return nil
	}
	slices.SortStableFunc(evidence.Causes, func(a, b Cause) int { return cmp.Compare(b.Bytes, a.Bytes) })
	severity := SeverityInfo
	if evidence.Bytes >= max(wastefulBytes, l.footprint/2) {
		severity = SeverityWarning
	}
	f := h.newFinding(NotPins, severity, "", nil)
	f.Unexplained = evidence
	return []Finding{f}
}

// explain sorts a unit's unused bytes, less the trapped ones, by their cause. A
// nursery is meant to be empty, so it has none.
func (u *unit) explain(add func(CauseKind, uint64)) {
	if u.space.Policy == snapshot.Copies {
		return
	}
	var used, free, garbage uint64
	for _, b := range u.blocks {
		used, free, garbage = used+b.Used, free+b.free(), garbage+b.garbageBytes
	}
	rest := free + garbage - min(u.trapped(), free+garbage)
	take := func(kind CauseKind, bytes uint64) {
		bytes = min(bytes, rest)
		rest -= bytes
		add(kind, bytes)
	}
	take(CauseGarbage, garbage)
	switch {
	case u.slides():
		live := used - min(free+garbage, used)
		take(CauseRuntimePins, u.withoutPins.footprint-min(live, u.withoutPins.footprint))
		take(CauseNotCompacted, rest)
	case u.space.Policy == snapshot.SizeClasses:
		take(CauseSparseBlocks, rest)
	default:
		take(CauseSweptHoles, rest)
	}
}

func (e *Unexplained) add(kind CauseKind, bytes uint64, space string) {
	if bytes == 0 {
		return
	}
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
