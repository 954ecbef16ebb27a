package analyze

import (
	"cmp"
	"slices"
	"time"

	"github.com/heapsnap/heapsnap/analyze/internal/group"
	"github.com/heapsnap/heapsnap/analyze/internal/pins"
	"github.com/heapsnap/heapsnap/analyze/internal/selector"
	"github.com/heapsnap/heapsnap/snapshot"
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

// The thresholds of findings. docs/findings.md explains them.
const (
	// Pins that trap this much are a warning, and an error if it is also a tenth
	// of the footprint. It is also the least that not-pins reports.
	seriousBytes = 1 << 20
	// Pins that trap less are not worth a finding.
	noticeableBytes = 64 << 10
	// Pins sit together if there are this many objects for each hole...
	poolObjects = 8
	// ...and they trap no more than this many times their own size.
	poolSlack = 10
)

const (
	examples  = 3 // how many objects a finding describes
	predicted = 8 // how many findings get a what-if
)

// A Finding is one piece of trouble, with its evidence.
type Finding struct {
	Kind     FindingKind `json:"kind"`
	Severity Severity    `json:"severity"`
	Tally
	// RecoveredBytes predicts the gain from releasing these pins alone. Only the
	// worst findings that trap something have it.
	RecoveredBytes *uint64 `json:"recovered_bytes"`
	// Site is nil unless all the pins have the same.
	Site *string `json:"site"`
	// Methods are those whose literals are pinned, the costliest first.
	Methods []string `json:"methods"`
	// Sources are where the pins come from, the costliest first.
	Sources []Source `json:"sources"`
	// Selector chooses the pins, and perhaps more.
	Selector   string         `json:"selector"`
	Examples   []PinnedObject `json:"examples"`
	Oldest     *time.Duration `json:"oldest"`
	AgeAtLeast bool           `json:"oldest_at_least"`

	// MaybeInterned says that the input cannot tell literals from interned strings.
	MaybeInterned bool `json:"maybe_interned,omitempty"`
	// Holes is how many holes scattered pins end.
	Holes uint64 `json:"holes,omitempty"`
	// Growth is the number of growing pins in each snapshot.
	Growth      []uint64     `json:"growth,omitempty"`
	Nursery     *Nursery     `json:"nursery,omitempty"`
	Unexplained *Unexplained `json:"unexplained,omitempty"`

	list pins.List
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
	result.Findings, result.Notes = h.findings(list, where.parsed.ChoosesAll()), h.pinNotes(list.Lasting())
	return result
}

func (h *Heap) findings(list pins.List, wholeHeap bool) []Finding {
	findings := []Finding{}
	if !h.snapshot.Whole() {
		return findings
	}
	lasting := list.Lasting()
	findings = append(findings, h.growingPins(lasting)...)
	findings = append(findings, h.pinnedLiterals(lasting)...)
	findings = append(findings, h.scatteredPins(lasting)...)
	findings = append(findings, h.nurseryPressure(lasting)...)
	findings = append(findings, h.orphanPins(lasting)...)
	if wholeHeap {
		findings = append(findings, h.notPins()...)
	}
	slices.SortStableFunc(findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(b.Severity.rank(), a.Severity.rank()), cmp.Compare(b.atStake(), a.atStake()))
	})
	for i := range findings[:min(len(findings), predicted)] {
		if f := &findings[i]; f.Trapped() > 0 {
			f.RecoveredBytes = new(h.layout().Recovered(h.table().Without(f.list)))
		}
	}
	return findings
}

func (f Finding) atStake() uint64 {
	switch {
	case f.Unexplained != nil:
		return f.Unexplained.Bytes
	case f.Nursery != nil:
		return f.Nursery.TakenBytes
	}
	return f.Trapped()
}

func (h *Heap) newFinding(kind FindingKind, severity Severity, where string, list pins.List) Finding {
	f := Finding{
		Kind: kind, Severity: severity, Tally: h.tally(list), Selector: where,
		Methods: []string{}, Sources: []Source{}, Examples: h.describeAll(list, examples), list: list,
	}
	f.Oldest, f.AgeAtLeast = list.Oldest()
	for _, suspect := range h.suspects(list) {
		f.Sources = append(f.Sources, suspect.Source)
	}
	if len(f.Sources) == 1 && f.Sources[0].Key == KeySite {
		f.Site = &f.Sources[0].Name
	}
	return f
}

// costSeverity grades pins by what they trap.
func (h *Heap) costSeverity(list pins.List, least Severity) Severity {
	switch trapped := list.Trapped(); {
	case trapped < seriousBytes:
		return least
	case trapped >= h.layout().Footprint/10:
		return SeverityError
	}
	return SeverityWarning
}

func (h *Heap) growingPins(list pins.List) (findings []Finding) {
	if len(h.history) <= minRises {
		return nil
	}
	suspects := h.suspects(list)
	all := h.seriesOf(suspects)
	for _, suspect := range suspects {
		if s, ok := all[*suspect.list[0].Source]; ok && s.growing() {
			f := h.newFinding(GrowingPins, SeverityError, suspect.Selector(), suspect.list)
			f.Growth = s.held
			findings = append(findings, f)
		}
	}
	return findings
}

func (h *Heap) pinnedLiterals(list pins.List) (findings []Finding) {
	sites, parts := group.By(list.Literals(), (*pins.Pin).Site)
	for i, part := range parts {
		where := string(selector.Literal)
		if sites[i] != "" {
			where += " and " + equals(KeySite, sites[i])
		}
		f := h.newFinding(PinnedLiteral, h.costSeverity(part, SeverityWarning), where, part)
		f.MaybeInterned, f.Methods = h.has(snapshot.InternedAsLiterals), part.Methods()
		findings = append(findings, f)
	}
	return findings
}

func (h *Heap) orphanPins(list pins.List) (findings []Finding) {
	for _, suspect := range h.suspects(list.Orphans()) {
		where := string(selector.Orphan) + " and " + equals(suspect.Key, suspect.Name)
		findings = append(findings, h.newFinding(OrphanPin, SeverityWarning, where, suspect.list))
	}
	return findings
}

// scatteredPins gives each source that traps much a finding of its own, and the
// others one together. Literals and the nursery have their own findings.
func (h *Heap) scatteredPins(list pins.List) (findings []Finding) {
	add := func(where string, list pins.List, pooled bool) {
		f := h.newFinding(ScatteredPins, h.costSeverity(list, SeverityInfo), where, list)
		f.Holes = list.Holes()
		if pooled {
			f.Severity = SeverityInfo
		}
		findings = append(findings, f)
	}
	var minor []Suspect
	for _, s := range h.suspects(list.Where(func(p *pins.Pin) bool { return !p.On.Literal() && !p.On.InNursery() })) {
		pooled := s.Objects >= poolObjects*max(s.list.Holes(), 1) && s.Trapped() <= poolSlack*s.Bytes
		switch {
		case pooled && s.Trapped() <= max(s.Bytes, seriousBytes), s.Trapped() == 0:
		case s.Trapped() >= seriousBytes:
			add(s.Selector(), s.list, pooled)
		default:
			minor = append(minor, s)
		}
	}
	var rest pins.List
	for _, s := range minor {
		rest = append(rest, s.list...)
	}
	if rest.Trapped() >= noticeableBytes {
		rest = pins.Join(rest)
		where := string(KeyKind) + "!=" + snapshot.PinStack.String()
		if len(minor) == 1 {
			where = minor[0].Selector()
		}
		add(where, rest, false)
	}
	return findings
}
