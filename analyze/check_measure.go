package analyze

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/heapsnap/heapsnap/snapshot"
)

// A Measurement is what a budget needs to know of a heap, and is far smaller.
type Measurement struct {
	Subject
	readings map[Metric]reading
	ignored  []Ignored
	findings []Finding
	notes    []string
}

// A reading is the range that a metric lies in.
type reading struct {
	low, high uint64
	doubt     string // why they differ
	sources   []Culprit
}

func unknownReading(why string) reading { return reading{high: unbounded, doubt: why} }

// A Culprit is one source's part in a metric.
type Culprit struct {
	Source
	Value uint64 `json:"value"`
	// Baseline is set under a limit on growth.
	Baseline *uint64  `json:"baseline"`
	Types    []string `json:"types"`
	// Methods are those whose literals are pinned; under a limit on growth, the new ones if any.
	Methods []string `json:"methods"`
}

// Measure reads the metrics that a budget limits. Any loss in the input makes the
// measurement incomplete. Without limits, Load must have been asked for history.
func (h *Heap) Measure(b Budget) *Measurement {
	s := h.scope(b)
	m := &Measurement{Subject: h.Subject(), readings: make(map[Metric]reading), findings: []Finding{}, notes: h.pinNotes(s.possible)}
	m.Complete = m.Complete && len(h.summary.Losses) == 0
	if h.exists() {
		m.ignored = s.ignored
	}
	for _, limit := range b.limits() {
		m.readings[limit.Metric] = h.read(limit.Metric, s)
	}
	if len(b.Limits) == 0 && h.whole() {
		m.findings, m.notes = h.errorFindings(s.sure), append(m.notes, h.unseenErrors()...)
	}
	return m
}

func (h *Heap) read(metric Metric, s scope) reading {
	const partial = "the snapshot is incomplete"
	switch {
	case !h.exists():
		return unknownReading("the input has no heap snapshot")
	case !h.whole() && (metric == MetricTrappedBytes || metric == MetricOrphanPins || metric == MetricErrorFindings):
		return unknownReading(partial)
	case s.blind:
		return unknownReading(s.doubt)
	case metric == MetricTrappedBytes && !h.hasBlocks():
		return unknownReading("the heap's blocks were not recorded")
	case metric == MetricPinAge && !h.recordsAges():
		return unknownReading("pin ages were not recorded")
	}
	r := reading{low: h.valueOf(metric, s.sure), doubt: s.doubt, sources: h.culprits(metric, s.sure)}
	if r.high = r.low; s.doubt != "" {
		r.high = max(r.low, h.valueOf(metric, s.possible))
	}
	if !h.whole() {
		r.high, r.doubt = unbounded, partial
	} else if doubt := ageDoubt(s.possible); metric == MetricPinAge && doubt != "" {
		r.high, r.doubt = unbounded, doubt
	}
	return r
}

func (h *Heap) recordsAges() bool {
	return h.has(snapshot.HasClock|snapshot.HasPinEvents) ||
		slices.ContainsFunc(h.diagnosed(), func(p *pin) bool { return p.lasting() && p.Timing != snapshot.StartUnknown })
}

// ageDoubt says why the oldest of some pins may be older than it seems.
func ageDoubt(pins []*pin) string {
	inexact := filter(pins, func(p *pin) bool { return p.Timing != snapshot.StartExact })
	switch {
	case len(inexact) == 0:
		return ""
	case !slices.ContainsFunc(inexact, func(p *pin) bool { return p.Kind != snapshot.PinHeap }):
		return "objects in the pinned heap have no recorded age; leave them out with kind!=pinned-heap"
	}
	return fmt.Sprintf("the start of %d of the pins was not recorded; record from the start of the process", len(inexact))
}

// counted returns the pins that add to a metric.
func (h *Heap) counted(metric Metric, pins []*pin) []*pin {
	switch metric {
	case MetricPinnedLiterals:
		return filter(pins, func(p *pin) bool { return h.isLiteral(p.on) })
	case MetricOrphanPins:
		return filter(pins, func(p *pin) bool { return h.isOrphan(p.on) })
	}
	return pins
}

func (h *Heap) valueOf(metric Metric, pins []*pin) uint64 {
	switch pins = h.counted(metric, pins); metric {
	case MetricPinnedBytes:
		return h.tally(pins).Bytes
	case MetricTrappedBytes:
		return trappedBy(pins)
	case MetricOrphanPins:
		return uint64(len(pins))
	case MetricErrorFindings:
		return uint64(len(h.errorFindings(pins)))
	case MetricPinAge:
		if age, _ := h.oldest(pins); age != nil {
			return uint64(*age)
		}
		return 0
	}
	return h.tally(pins).Objects
}

// culprits splits a metric by source, the largest part first. Findings name their own.
func (h *Heap) culprits(metric Metric, pins []*pin) (culprits []Culprit) {
	if metric == MetricErrorFindings {
		return nil
	}
	for _, s := range h.suspects(h.counted(metric, pins)) {
		if value := h.valueOf(metric, s.pins); value > 0 {
			culprits = append(culprits, Culprit{Source: s.Source, Value: value, Types: s.Types, Methods: methodsOf(s.pins)})
		}
	}
	slices.SortStableFunc(culprits, func(a, b Culprit) int { return cmp.Compare(b.Value, a.Value) })
	return culprits
}

func (h *Heap) errorFindings(pins []*pin) []Finding {
	return slices.DeleteFunc(h.findings(pins, false), func(f Finding) bool { return f.Severity != SeverityError })
}

// unseenErrors says which errors this input could not show.
func (h *Heap) unseenErrors() (notes []string) {
	if !h.hasBlocks() {
		notes = append(notes, "The heap's blocks were not recorded, so what the pins trap was not checked.")
	}
	if h.has(snapshot.HasClock) && len(h.history) <= minRises {
		notes = append(notes, fmt.Sprintf("Growing pins were not checked: that takes %d snapshots.", minRises+1))
	}
	return notes
}
