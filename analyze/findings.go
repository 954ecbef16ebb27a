package analyze

import (
	"cmp"
	"slices"
	"time"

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

	pins []*pin
}

// Findings is a heap's trouble, the worst first.
type Findings struct {
	Subject
	Findings []Finding `json:"findings"`
	Notes    []string  `json:"notes"`
}

// Findings looks for trouble among the pins that a selector chooses. A partial
// snapshot has none. Growth shows only if Load was asked for history.
func (h *Heap) Findings(where Selector) Findings {
	result := Findings{Subject: h.Subject()}
	pins := h.selected(where, &result.Status)
	if _, warned := h.unrecordedKey(where); !warned && h.whole() && len(pins) == 0 && !where.choosesAll() {
		result.warn("no pin matches %q, so none was examined", where.String())
	}
	result.Findings, result.Notes = h.findings(pins, where.choosesAll()), h.pinNotes(filter(pins, (*pin).lasting))
	return result
}

func (h *Heap) findings(pins []*pin, wholeHeap bool) []Finding {
	findings := []Finding{}
	if !h.whole() {
		return findings
	}
	lasting := filter(pins, (*pin).lasting)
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
			f.RecoveredBytes = new(h.recoveredWithout(f.pins))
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

func (h *Heap) newFinding(kind FindingKind, severity Severity, selector string, pins []*pin) Finding {
	f := Finding{
		Kind: kind, Severity: severity, Tally: h.tally(pins), Selector: selector,
		Methods: []string{}, Sources: []Source{}, Examples: h.describeAll(pins, examples), pins: pins,
	}
	f.Oldest, f.AgeAtLeast = h.oldest(pins)
	for _, suspect := range h.suspects(pins) {
		f.Sources = append(f.Sources, suspect.Source)
	}
	if len(f.Sources) == 1 && f.Sources[0].Key == KeySite {
		f.Site = &f.Sources[0].Name
	}
	return f
}

// costSeverity grades pins by what they trap.
func (h *Heap) costSeverity(pins []*pin, least Severity) Severity {
	switch trapped := trappedBy(pins); {
	case trapped < seriousBytes:
		return least
	case trapped >= h.layout().footprint/10:
		return SeverityError
	}
	return SeverityWarning
}

func (h *Heap) growingPins(pins []*pin) (findings []Finding) {
	if len(h.history) <= minRises {
		return nil
	}
	suspects := h.suspects(pins)
	all := h.seriesOf(suspects)
	for _, suspect := range suspects {
		if s, ok := all[suspect.Source]; ok && s.growing() {
			f := h.newFinding(GrowingPins, SeverityError, suspect.Selector(), suspect.pins)
			f.Growth = s.held
			findings = append(findings, f)
		}
	}
	return findings
}

func (h *Heap) pinnedLiterals(pins []*pin) (findings []Finding) {
	literals := filter(pins, func(p *pin) bool { return h.isLiteral(p.on) })
	sites, parts := partition(literals, func(p *pin) string { return h.names.site(p.Stack) })
	for i, part := range parts {
		selector := string(keyLiteral)
		if sites[i] != "" {
			selector += " and " + equals(KeySite, sites[i])
		}
		f := h.newFinding(PinnedLiteral, h.costSeverity(part, SeverityWarning), selector, part)
		f.MaybeInterned, f.Methods = h.has(snapshot.InternedAsLiterals), methodsOf(part)
		findings = append(findings, f)
	}
	return findings
}

func methodsOf(literals []*pin) []string {
	methods := []string{}
	blame := make(map[string]uint64)
	for _, p := range literals {
		for _, method := range p.on.literalOf {
			if _, seen := blame[method]; !seen {
				methods = append(methods, method)
			}
			blame[method] += p.trapped
		}
	}
	slices.SortFunc(methods, func(a, b string) int { return cmp.Or(cmp.Compare(blame[b], blame[a]), cmp.Compare(a, b)) })
	return methods
}

func (h *Heap) orphanPins(pins []*pin) (findings []Finding) {
	for _, suspect := range h.suspects(filter(pins, func(p *pin) bool { return h.isOrphan(p.on) })) {
		selector := string(keyOrphan) + " and " + equals(suspect.Key, suspect.Name)
		findings = append(findings, h.newFinding(OrphanPin, SeverityWarning, selector, suspect.pins))
	}
	return findings
}

// scatteredPins gives each source that traps much a finding of its own, and the
// others one together. Literals and the nursery have their own findings.
func (h *Heap) scatteredPins(pins []*pin) (findings []Finding) {
	add := func(selector string, pins []*pin, pooled bool) {
		f := h.newFinding(ScatteredPins, h.costSeverity(pins, SeverityInfo), selector, pins)
		if f.Holes = holesOf(pins); pooled {
			f.Severity = SeverityInfo
		}
		findings = append(findings, f)
	}
	var minor []Suspect
	for _, s := range h.suspects(filter(pins, func(p *pin) bool { return !h.isLiteral(p.on) && !h.inNursery(p) })) {
		pooled := s.Objects >= poolObjects*max(holesOf(s.pins), 1) && s.Trapped() <= poolSlack*s.Bytes
		switch {
		case pooled && s.Trapped() <= max(s.Bytes, seriousBytes), s.Trapped() == 0:
		case s.Trapped() >= seriousBytes:
			add(s.Selector(), s.pins, pooled)
		default:
			minor = append(minor, s)
		}
	}
	var rest []*pin
	for _, s := range minor {
		rest = append(rest, s.pins...)
	}
	if trappedBy(rest) >= noticeableBytes {
		slices.SortStableFunc(rest, func(a, b *pin) int { return cmp.Compare(a.on.object, b.on.object) })
		selector := string(KeyKind) + "!=" + snapshot.PinStack.String()
		if len(minor) == 1 {
			selector = minor[0].Selector()
		}
		add(selector, rest, false)
	}
	return findings
}

func holesOf(pins []*pin) (holes uint64) {
	for same := range byObject(pins) {
		if trappedBy(same) > 0 {
			holes++
		}
	}
	return holes
}
