package analyze

import (
	"runtime"
	"slices"
	"sync"

	"github.com/heapsnap/heapsnap/snapshot"
)

// A Diagnosis is the whole answer for one heap.
type Diagnosis struct {
	Subject
	// Verdict is "incomplete", "allocation-failed", "lasting-pins", "undecided", "healthy", or the
	// kind of the finding that matters most, which is then Findings[0] unless it is "not-pins".
	Verdict       string     `json:"verdict"`
	Heap          *Totals    `json:"heap"`
	Pins          *PinCounts `json:"pins"`
	Fragmentation *Usage     `json:"fragmentation"`
	// StackTrappedBytes is the part of trapped that stack pins are blamed for.
	StackTrappedBytes *uint64            `json:"stack_trapped_bytes"`
	AllocationFailure *AllocationFailure `json:"allocation_failure"`
	Findings          []Finding          `json:"findings"`
	// MainHolders says what the heap is, the largest first. It is nil if the verdict is
	// about pins, or the snapshot is incomplete.
	MainHolders []MainHolder `json:"main_holders"`
	// Plan is what to fix, in order. Its gains are predictions.
	Plan []Fix `json:"plan"`
	// AfterPlan is who holds what stays trapped once the plan is carried out. If
	// stack pins would hold most of that by themselves, it lists only them.
	AfterPlan []Heir    `json:"after_plan"`
	Suspects  []Suspect `json:"suspects"`
	Notes     []string  `json:"notes"`

	Memory *Memory `json:"memory"`
	// WorstSnapshot is the number of an earlier snapshot that is clearly worse than
	// this one, and Worst tells of it. They and Events need history.
	WorstSnapshot *int           `json:"worst_snapshot"`
	Worst         *WorseSnapshot `json:"worst"`
	Events        *EventSummary  `json:"events"`
}

// The verdicts that are not a finding's kind.
const (
	VerdictHealthy = "healthy"
	// VerdictUndecided is a heap that shows no trouble, in an input that cannot show all pins.
	VerdictUndecided        = "undecided"
	VerdictIncomplete       = "incomplete"
	VerdictAllocationFailed = "allocation-failed"
	// VerdictLastingPins is many pins that only the events show.
	VerdictLastingPins = "lasting-pins"
)

// An AllocationFailure is a request that the heap could not meet, just before
// the snapshot.
type AllocationFailure struct {
	// Size is that of the request. A dump does not tell it, nor how long ago the request
	// was made. Bytes is the same, with 0 for a size that was not recorded.
	Size  *uint64 `json:"bytes"`
	Bytes uint64  `json:"-"`
	Site  *string `json:"site"`
	// Space is the one that was asked, if only that lacked a large enough hole.
	Space *string `json:"space"`
	// These count the unused ends of blocks too. The hole is Space's, if that is set.
	FreeBytes        *uint64 `json:"free_bytes"`
	LargestHoleBytes *uint64 `json:"largest_hole_bytes"`
}

// Diagnose answers all the main questions at once. Growth and failed allocations
// show only if Load was asked for history. The plan and the findings each try a
// bounded number of compactions on paper.
func (h *Heap) Diagnose() Diagnosis {
	// Most heaps turn out to need their largest holders, which another core can find
	// while this one works on the pins.
	var ahead sync.WaitGroup
	defer ahead.Wait()
	if h.snapshot.Whole() && runtime.GOMAXPROCS(0) > 1 {
		ahead.Go(func() { h.accumulations() })
	}
	list := h.table().Pins
	d := Diagnosis{
		Subject: h.Subject(), Heap: totalsOf(h.snapshot), Pins: h.pinCounts(list), Fragmentation: usageOf(h.layout()),
		AllocationFailure: h.allocationFailure(), Notes: h.pinNotes(list),
	}
	sideBySide(func() { d.Findings = h.findings(list, Selector{}, true) }, func() {
		if h.snapshot.Exists() {
			d.Suspects = h.suspects(list)
		}
		if h.hasLayout {
			d.Plan, d.AfterPlan = h.plan()
			d.StackTrappedBytes = new(list.Passing().Trapped())
		}
	})
	if h.snapshot.Whole() && (!h.hasLayout || d.Finding(NurseryPressure) != nil) {
		d.Notes = append(d.Notes, notesOn(h.summary, snapshot.TopicBlocks)...)
	}
	d.Notes = append(d.Notes, h.possibleNotes()...)
	d.Memory, d.Worst, d.Events = h.memory(), h.worseSnapshot(), h.eventSummary()
	if d.Worst != nil {
		d.WorstSnapshot = &d.Worst.Number
	}
	d.Verdict = d.verdict(h.snapshot.Whole())
	if d.Verdict == VerdictHealthy && len(notesOn(h.summary, snapshot.TopicPins)) > 0 {
		d.Verdict = VerdictUndecided
	}
	if slices.Contains([]string{VerdictHealthy, VerdictUndecided, VerdictAllocationFailed, string(NotPins), string(GrowingHeap)}, d.Verdict) {
		d.MainHolders = h.mainHolders()
	}
	return d
}

// Finding returns the worst finding of a kind, or else the worst that is also of that
// kind, or nil.
func (d *Diagnosis) Finding(kind FindingKind) *Finding {
	for i := range d.Findings {
		if d.Findings[i].Kind == kind {
			return &d.Findings[i]
		}
	}
	for i := range d.Findings {
		if slices.Contains(d.Findings[i].Also, kind) {
			return &d.Findings[i]
		}
	}
	return nil
}

// verdict puts not-pins before warnings about pins: whoever looks at a heap that
// is mostly unused wants to know why, and those pins are not the reason.
func (d *Diagnosis) verdict(whole bool) string {
	worst := SeverityInfo
	if len(d.Findings) > 0 {
		worst = d.Findings[0].Severity
	}
	switch {
	case !whole:
		return VerdictIncomplete
	case d.AllocationFailure != nil:
		return VerdictAllocationFailed
	case d.dwarfsPins():
		return string(NotPins)
	case worst == SeverityError, worst == SeverityWarning && (d.Findings[0].Nursery != nil || d.Findings[0].Pool != nil):
		return string(d.Findings[0].Kind)
	case d.Finding(NotPins) != nil:
		return string(NotPins)
	case worst == SeverityWarning:
		return string(d.Findings[0].Kind)
	case d.Events.hasManyLasting():
		return VerdictLastingPins
	}
	return VerdictHealthy
}

func (h *Heap) allocationFailure() *AllocationFailure {
	request := h.snapshot.Failure
	if request == nil {
		return nil
	}
	failure := &AllocationFailure{Bytes: request.Size, Size: onlyIf(request.Size > 0, request.Size), Site: optional(h.names.Site(request.Stack))}
	if !h.hasLayout {
		return failure
	}
	var free, largest, largestInSpace uint64
	for i := range h.layout().Blocks {
		b := &h.layout().Blocks[i]
		unused := b.Unused()
		free += b.Free() + unused
		largest = max(largest, b.LargestHole, unused)
		if b.Space == request.Space {
			largestInSpace = max(largestInSpace, b.LargestHole, unused)
		}
	}
	if largest >= failure.Bytes && request.Space != 0 {
		largest, failure.Space = largestInSpace, new(h.names.SpaceName(request.Space))
	}
	failure.FreeBytes, failure.LargestHoleBytes = &free, &largest
	return failure
}
