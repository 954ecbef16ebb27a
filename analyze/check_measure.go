package analyze

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/heapsnap/heapsnap/analyze/internal/pins"
	"github.com/heapsnap/heapsnap/analyze/internal/space"
	"github.com/heapsnap/heapsnap/internal/spelling"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A Measurement is what a budget needs to know of a heap, and is far smaller.
type Measurement struct {
	Subject
	readings       map[Metric]reading
	ignored        []Ignored
	findings       []Finding
	notes, unseen  []string
	matched, total *uint64
}

// A reading is the range that a metric lies in.
type reading struct {
	low, high uint64
	doubt     string // why they differ
	sources   []Culprit
	atEnd     bool // low is from the recording's end, where it is higher than in the snapshot
}

func unknownReading(why string) reading { return reading{high: unbounded, doubt: why} }

// reading returns a metric's range, which is unbounded if it was not measured.
func (m *Measurement) reading(metric Metric) reading {
	if r, measured := m.readings[metric]; measured {
		return r
	}
	return unknownReading("it was not measured; measure the heap with the budget that it is checked against")
}

// A Culprit is one source's part in a metric.
type Culprit struct {
	Source
	// Late marks the pins that a site made after the snapshot. Its Name may be empty.
	Late  bool   `json:"late"`
	Value uint64 `json:"value"`
	// Baseline is set under a limit on growth.
	Baseline *uint64  `json:"baseline"`
	Types    []string `json:"types"`
	// Methods are those whose literals are pinned; under a limit on growth, the new ones if any.
	Methods []string `json:"methods"`
}

// Measure reads the metrics that a budget limits. Any loss in the input makes the
// measurement incomplete. Without limits, Load must have been asked for history,
// and it costs what Findings does.
//
// Unless Load was asked for a snapshot by its number, the pins that were made after
// the snapshot count too. Load sees those only if it reads the events, as it does
// from a stream that has no index.
func (h *Heap) Measure(b Budget) *Measurement {
	s := h.scope(b)
	m := &Measurement{Subject: h.Subject(), readings: make(map[Metric]reading), findings: []Finding{}, notes: h.pinNotes(s.possible)}
	m.unseen = notesOn(h.summary, snapshot.TopicPins)
	m.Complete = m.Complete && len(h.summary.Losses) == 0
	if h.snapshot.Exists() {
		m.ignored, m.matched, m.total = s.ignored, &s.matched, &s.total
	}
	if h.snapshot.Exists() && !b.Where.parsed.ChoosesAll() && s.matched == 0 && s.doubt == "" && !s.late.anyMatched && !s.stray.anyMatched {
		m.warn("%s", h.whyNoMatch(b.Where, s))
	}
	for _, limit := range b.limits() {
		if limit.Metric.ofWholeHeap() {
			m.readings[limit.Metric] = h.readWholeHeap(limit.Metric)
			if note := string(limit.Metric) + " is of the whole heap: only pins are chosen or ignored."; b.narrows() && !slices.Contains(m.notes, note) {
				m.notes, m.unseen = append(m.notes, note), append(m.unseen, note)
			}
			continue
		}
		m.readings[limit.Metric] = h.withStrayPins(limit.Metric, s, h.withTail(limit.Metric, s, h.read(limit.Metric, s)))
	}
	if len(b.Limits) == 0 && h.snapshot.Whole() {
		m.findings, m.notes = h.errorFindings(s.sure, b.Where), append(m.notes, h.unseenErrors()...)
	}
	return m
}

func (h *Heap) read(metric Metric, s scope) reading {
	const partial = "the snapshot is incomplete"
	switch {
	case !h.snapshot.Exists():
		return unknownReading("the input has no heap snapshot")
	case !h.snapshot.Whole() && (metric == MetricTrappedBytes || metric == MetricOrphanPins || metric == MetricErrorFindings):
		return unknownReading(partial)
	case s.blind:
		return unknownReading(s.doubt)
	case metric == MetricTrappedBytes && !h.hasLayout:
		return unknownReading(h.whyNoLayout())
	case metric == MetricPinAge && !h.recordsAges():
		return unknownReading("pin ages were not recorded")
	}
	r := reading{low: h.valueOf(metric, s.sure), doubt: s.doubt, sources: h.culprits(metric, s.sure)}
	r.high = r.low
	if s.doubt != "" {
		r.high = max(r.low, h.valueOf(metric, s.possible))
	}
	if !h.snapshot.Whole() {
		r.high, r.doubt = unbounded, partial
	} else if h.has(snapshot.Sampled) {
		r.high, r.doubt = unbounded, "the snapshot is only a sample"
	} else if doubt := ageDoubt(s.possible); metric == MetricPinAge && doubt != "" {
		r.high, r.doubt = unbounded, doubt
	}
	return r
}

func (h *Heap) recordsAges() bool {
	return h.has(snapshot.HasClock|snapshot.HasPinEvents) ||
		h.table().Pins.Any(func(p *pins.Pin) bool { return p.Lasting() && p.Timing != snapshot.StartUnknown })
}

// ageDoubt says why the oldest of some pins may be older than it seems.
func ageDoubt(list pins.List) string {
	inexact := list.Where(func(p *pins.Pin) bool { return p.Timing != snapshot.StartExact })
	switch {
	case len(inexact) == 0:
		return ""
	case !inexact.Any(func(p *pins.Pin) bool { return p.Kind != snapshot.PinHeap }):
		return "objects in the pinned heap have no recorded age; leave them out with kind!=pinned-heap"
	}
	return fmt.Sprintf("the start of %d of the pins was not recorded; record from the start of the process", len(inexact))
}

// counted returns the pins that add to a metric.
func counted(metric Metric, list pins.List) pins.List {
	switch metric {
	case MetricPinnedLiterals:
		return list.Literals()
	case MetricOrphanPins:
		return list.Orphans()
	}
	return list
}

func (h *Heap) valueOf(metric Metric, list pins.List) uint64 {
	list = counted(metric, list)
	switch metric {
	case MetricPinnedBytes:
		return h.tally(list).Bytes
	case MetricTrappedBytes:
		return list.Trapped()
	case MetricOrphanPins:
		return uint64(len(list))
	case MetricErrorFindings:
		return uint64(len(h.errorFindings(list, Selector{})))
	case MetricPinAge:
		if age, _ := list.Oldest(); age != nil {
			return uint64(*age)
		}
		return 0
	}
	return h.tally(list).Objects
}

// culprits splits a metric by source, the largest part first. Findings name their own.
func (h *Heap) culprits(metric Metric, list pins.List) (culprits []Culprit) {
	if metric == MetricErrorFindings {
		return nil
	}
	for _, s := range h.suspects(counted(metric, list)) {
		if value := h.valueOf(metric, s.list); value > 0 {
			culprits = append(culprits, Culprit{Source: s.Source, Value: value, Types: s.Types, Methods: s.list.Methods()})
		}
	}
	slices.SortStableFunc(culprits, func(a, b Culprit) int { return cmp.Compare(b.Value, a.Value) })
	return culprits
}

func (h *Heap) errorFindings(list pins.List, within Selector) []Finding {
	return slices.DeleteFunc(h.findings(list, within, false), func(f Finding) bool { return f.Severity != SeverityError })
}

func (h *Heap) whyNoLayout() string {
	if id, unknown := space.UnknownSpace(h.snapshot.Blocks, h.names); unknown && h.snapshot.HasBlocks() {
		return whyUnknown(id, h.names)
	}
	return "the heap's blocks were not recorded"
}

// unseenErrors says which errors this input could not show.
func (h *Heap) unseenErrors() (notes []string) {
	if !h.hasLayout {
		why := h.whyNoLayout()
		notes = append(notes, strings.ToUpper(why[:1])+why[1:]+", so what the pins trap was not checked.")
	}
	if h.has(snapshot.HasClock) && len(h.history) <= minRises {
		notes = append(notes, fmt.Sprintf("Growing pins were not checked: that takes %d snapshots.", minRises+1))
	}
	if growing := h.typeLog.growing(h.names); len(growing) > 0 && h.typeLog.warrantsWarning(growing[0]) {
		notes = append(notes, spelling.Type(growing[0].Type)+" objects grow steadily. They are not pinned, so that is no error: "+
			"analyze says who holds them, and a limit on object_bytes makes it fail.")
	}
	return notes
}
