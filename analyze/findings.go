package analyze

import (
	"cmp"
	"slices"
	"time"

	"github.com/heapsnap/heapsnap/analyze/internal/pins"
)

// A FindingKind is a sort of trouble.
type FindingKind string

// The kinds of finding.
const (
	// PinnedLiteral is a constant of the program's code that stays pinned.
	PinnedLiteral FindingKind = "pinned-literal"
	// OrphanPin is an object that nothing but its own pinned handle keeps alive.
	OrphanPin FindingKind = "orphan-pin"
	// GrowingPins is a source whose pins rise across snapshots and are not released.
	GrowingPins FindingKind = "growing-pins"
	// ScatteredPins is lasting pins that hold free space open.
	ScatteredPins FindingKind = "scattered-pins"
	// NurseryPressure is pins that take room from a copying space.
	NurseryPressure FindingKind = "nursery-pressure"
	// FinalizerPins is pins that only a finalizer releases, since nobody disposed their holders.
	FinalizerPins FindingKind = "finalizer-pins"
	// LargePool is a pool of pinned buffers that is much of the heap.
	LargePool FindingKind = "large-pool"
	// GrowingHeap is a type whose objects, which are not pinned, grow steadily across snapshots.
	GrowingHeap FindingKind = "growing-heap"
	// NotPins is much free space or garbage that pins do not explain.
	NotPins FindingKind = "not-pins"
)

// A Severity says how much a finding matters.
type Severity string

// The severities.
const (
	SeverityInfo    Severity = "info"
	SeverityWarning Severity = "warning"
	SeverityError   Severity = "error"
)

// rank is -1 for no severity.
func (s Severity) rank() int {
	return slices.Index([]Severity{SeverityInfo, SeverityWarning, SeverityError}, s)
}

// A Finding is one piece of trouble, with its evidence. No pin is in two findings.
type Finding struct {
	Kind     FindingKind `json:"kind"`
	Severity Severity    `json:"severity"`
	// Also is the other kinds of trouble that the same pins make.
	Also []FindingKind `json:"also"`
	Tally
	// RecoveredBytes predicts the gain from releasing these pins alone. Only the
	// worst findings that trap something have it.
	RecoveredBytes *uint64 `json:"recovered_bytes"`
	// Blockers is set if that gain is less than half of what they trap.
	Blockers *Blockers `json:"blockers,omitempty"`
	// Site is nil unless all the pins have the same.
	Site *string `json:"site"`
	// Stack is where most of the pins were made, from the site outward.
	Stack []Frame `json:"stack"`
	// Holders are those that most of the pins have, nearest first. EachHeld means that
	// every pin has the first two.
	Holders  []Holder `json:"holders"`
	EachHeld bool     `json:"-"`
	// Methods are those whose literals are pinned, the costliest first.
	Methods []string `json:"methods"`
	// Sources are where the pins come from, the costliest first. Parts has them again,
	// each with its objects.
	Sources []Source      `json:"sources"`
	Parts   []SourceCount `json:"parts"`
	// Selector chooses exactly the pins. WrittenSelector does too, with names as the
	// programmer wrote them.
	Selector        string         `json:"selector"`
	WrittenSelector string         `json:"-"`
	Examples        []PinnedObject `json:"examples"`
	Oldest          *time.Duration `json:"oldest"`
	AgeAtLeast      bool           `json:"oldest_at_least"`

	// MaybeInterned says that the input cannot tell literals from interned strings.
	MaybeInterned bool `json:"maybe_interned,omitempty"`
	// Holes is how many holes scattered pins end.
	Holes uint64 `json:"holes,omitempty"`
	// Orphans is how many of the objects only their own handles keep alive.
	Orphans uint64 `json:"orphans,omitempty"`
	// OrphanType is the type of orphans that share a site and a type. They have no holders
	// to say what they are for.
	OrphanType string `json:"-"`
	// Sizes has the commonest sizes of orphans that have no site, which may be their only clue.
	Sizes []SizeCount `json:"sizes,omitempty"`
	// Turnover means that the pins are released in turn, while their number stays level.
	Turnover bool `json:"turnover,omitempty"`
	// Brief means that the pins are only those that were in use at the snapshot.
	Brief bool `json:"brief,omitempty"`
	// Steady means that the pins are few and were there all along, so their cost is fixed.
	Steady bool `json:"steady,omitempty"`
	// PendingIO is the type of the I/O operations that most of the pins are for.
	PendingIO string `json:"pending_io,omitempty"`
	// Operation says more of that I/O, where the input tells. OperationPins are for it.
	Operation     *Operation `json:"operation,omitempty"`
	OperationPins uint64     `json:"operation_pins,omitempty"`
	// Growth is the number of the pins in each snapshot.
	Growth      []uint64     `json:"growth,omitempty"`
	Finalizer   *Finalizer   `json:"finalizer,omitempty"`
	Pool        *Pool        `json:"pool,omitempty"`
	Nursery     *Nursery     `json:"nursery,omitempty"`
	Unexplained *Unexplained `json:"unexplained,omitempty"`
	HeapGrowth  *HeapGrowth  `json:"heap_growth,omitempty"`

	list pins.List
}

// A SizeCount is how many objects have one size.
type SizeCount struct {
	Size    uint64 `json:"size"`
	Objects uint64 `json:"objects"`
}

// Finalizer is the evidence for finalizer-pins. In a finding of another kind, it may
// account for some of the orphans.
type Finalizer struct {
	// Type is the one to dispose, and Waiting how many of it are in the finalizer queue.
	Type    string `json:"type"`
	Waiting uint64 `json:"waiting"`
}

// Findings is a heap's trouble, the worst first.
type Findings struct {
	Subject
	Findings []Finding `json:"findings"`
	Notes    []string  `json:"notes"`
}

// Findings looks for trouble among the pins that a selector chooses. A partial
// snapshot has none. Growth shows only if Load was asked for history. It tries a
// few compactions on paper.
func (h *Heap) Findings(where Selector) Findings {
	result := Findings{Subject: h.Subject()}
	list, warned := where.choose(h.table().Pins, &result.Status)
	if !warned && h.snapshot.Whole() && len(list) == 0 && !where.parsed.ChoosesAll() {
		result.warn("no pin matches %q, so none was examined", where.String())
	}
	result.Findings, result.Notes = h.findings(list, where, where.parsed.ChoosesAll()), h.pinNotes(list.Lasting())
	return result
}

// predicted is how many findings get a what-if.
const predicted = 8

// findings looks among some pins, which are those that a selector chooses or fewer.
func (h *Heap) findings(list pins.List, within Selector, wholeHeap bool) []Finding {
	findings := []Finding{}
	if !h.snapshot.Whole() {
		return findings
	}
	f := finder{h, within}
	for _, t := range f.troubles(list.Lasting()) {
		findings = append(findings, f.finding(t))
	}
	if wholeHeap {
		findings = append(findings, h.growingHeap(findings)...)
		findings = append(findings, h.notPins()...)
	}
	slices.SortStableFunc(findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(b.Severity.rank(), a.Severity.rank()), cmp.Compare(b.atStake(), a.atStake()))
	})
	for i := range findings[:min(len(findings), predicted)] {
		f.predict(&findings[i])
	}
	return findings
}

func (f Finding) atStake() uint64 {
	switch {
	case f.Unexplained != nil:
		return f.Unexplained.Bytes
	case f.HeapGrowth != nil:
		return f.HeapGrowth.rise()
	case f.Pool != nil:
		return f.Bytes
	}
	return f.Trapped() + f.NurseryBytes
}

// newFinding returns a finding that is about no pins.
func (h *Heap) newFinding(kind FindingKind, severity Severity) Finding {
	return Finding{
		Kind: kind, Severity: severity, Tally: h.tally(nil), Also: []FindingKind{}, Stack: []Frame{}, Holders: []Holder{},
		Methods: []string{}, Sources: []Source{}, Parts: []SourceCount{}, Examples: []PinnedObject{},
	}
}
