package analyze

import (
	"cmp"
	"slices"
)

// A Budget is what a heap's pins may cost. Every limit must hold; without any,
// no finding may be an error.
type Budget struct {
	Limits []Limit
	// Where and Ignores narrow the pins, in a baseline too.
	Where   Selector
	Ignores []Ignore
	// Library has prefixes for LoadOptions.Library, with which the heaps must be loaded.
	Library []string
}

func (b Budget) limits() []Limit {
	if len(b.Limits) == 0 {
		return []Limit{{Metric: MetricErrorFindings, Text: "0"}}
	}
	return b.Limits
}

// A Check is a heap held against a budget.
type Check struct {
	Subject
	Passed  bool          `json:"passed"`
	Results []LimitResult `json:"results"`
	// MatchedPins is how many of the snapshot's TotalPins the budget's Where chooses.
	// Stack pins count in neither. Both are nil if there is no snapshot.
	MatchedPins *uint64 `json:"matched_pins"`
	TotalPins   *uint64 `json:"total_pins"`
	// Ignored is nil if there is no snapshot.
	Ignored []Ignored `json:"ignored"`
	// Findings are the errors, for a budget without limits.
	Findings []Finding `json:"findings"`
	Notes    []string  `json:"notes"`
	// Unseen are those of the notes that matter even on a pass: which pins the input
	// cannot show, and which limits the selectors do not narrow.
	Unseen []string `json:"-"`
}

// An Outcome is how a limit fared.
type Outcome string

// The outcomes. Only the first passes.
const (
	OutcomeWithin Outcome = "within"
	OutcomeOver   Outcome = "over"
	// OutcomeUndecided means that the input did not record enough to tell.
	OutcomeUndecided Outcome = "undecided"
	// OutcomeIncomplete is within the limit, as far as incomplete input shows.
	OutcomeIncomplete Outcome = "incomplete"
)

// A LimitResult is one limit, and how it fared.
type LimitResult struct {
	Metric Metric `json:"metric"`
	// Limit is the highest value that passes. For growth, it is nil if the
	// baseline's value is unknown.
	Limit     *uint64 `json:"limit"`
	LimitText string  `json:"limit_text"`
	// Growth means that the limit is on the rise over the baseline.
	Growth bool `json:"-"`
	// Value is nil if it was not recorded, and a lower bound if AtLeast.
	Value   *uint64 `json:"value"`
	AtLeast bool    `json:"value_at_least"`
	// AtEnd means that Value is from the recording's end, after its snapshot.
	AtEnd    bool    `json:"value_at_end"`
	Baseline *uint64 `json:"baseline"`
	Passed   bool    `json:"passed"`
	Outcome  Outcome `json:"outcome"`
	// Reason says why the outcome is Undecided.
	Reason *string `json:"reason"`
	// Culprits are the sources that broke the limit, the worst first.
	Culprits []Culprit `json:"culprits"`
}

// Check holds a measurement against the budget that it was made with. Without a
// baseline, no limit on growth passes. Nor does one on a metric that was not measured.
func (b Budget) Check(now, baseline *Measurement) Check {
	c := Check{Subject: now.Subject, Passed: true, Ignored: now.ignored, Findings: now.findings, Notes: now.notes, Unseen: now.unseen}
	c.MatchedPins, c.TotalPins = now.matched, now.total
	if baseline != nil {
		c.Complete = c.Complete && baseline.Complete
		for _, warning := range baseline.Warnings {
			c.warn("baseline: %s", warning)
		}
		if baseline.Runtime != now.Runtime {
			c.warn("the baseline is from another runtime (%s, not %s), so its figures may not compare", baseline.Runtime, now.Runtime)
		}
	}
	for _, limit := range b.limits() {
		before := unknownReading("there is none for this capture")
		if baseline != nil {
			before = baseline.reading(limit.Metric)
		}
		result := limit.judge(now.reading(limit.Metric), before)
		if result.Outcome == OutcomeWithin && !c.Complete {
			result.Outcome = OutcomeIncomplete
		}
		result.Passed = result.Outcome == OutcomeWithin
		c.Results, c.Passed = append(c.Results, result), c.Passed && result.Passed
	}
	return c
}

// judge decides only what holds wherever in their ranges the two values lie.
func (l Limit) judge(now, before reading) LimitResult {
	r := LimitResult{Metric: l.Metric, LimitText: l.Text, Growth: l.Growth, Culprits: []Culprit{}}
	if before.high != unbounded {
		r.Baseline = &before.low
	}
	if !l.Growth || r.Baseline != nil {
		r.Limit = new(l.allows(before.low))
	}
	switch {
	case r.Limit != nil && now.high != unbounded && now.high <= *r.Limit:
		r.Outcome = OutcomeWithin
	case r.Limit != nil && now.low > l.allows(before.high):
		r.Outcome, r.Culprits = OutcomeOver, l.blame(now, before)
	case now.low < now.high:
		r.Outcome, r.Reason = OutcomeUndecided, &now.doubt
		return r
	default:
		r.Outcome, r.Reason = OutcomeUndecided, new("baseline: "+before.doubt)
	}
	r.Value, r.AtLeast, r.AtEnd = &now.low, now.low < now.high, now.atEnd
	return r
}

// blame picks the sources that broke a limit: those too old, or that grew, or else all.
func (l Limit) blame(now, before reading) []Culprit {
	culprits := append([]Culprit{}, now.sources...)
	if l.Metric == MetricPinAge {
		return slices.DeleteFunc(culprits, func(c Culprit) bool { return c.Value <= l.allows(before.high) })
	}
	if !l.Growth {
		return culprits
	}
	earlier := make(map[Source]Culprit)
	for _, c := range before.sources {
		c.Value += earlier[c.stable()].Value
		earlier[c.stable()] = c
	}
	for i := range culprits {
		c, was := &culprits[i], earlier[culprits[i].stable()]
		c.Baseline, c.Methods = &was.Value, newAmong(c.Methods, was.Methods)
	}
	grew := slices.DeleteFunc(slices.Clone(culprits), func(c Culprit) bool { return c.Value <= *c.Baseline })
	if len(grew) == 0 { // objects that several sources shared have parted
		return culprits
	}
	slices.SortStableFunc(grew, func(a, b Culprit) int { return cmp.Compare(b.Value-*b.Baseline, a.Value-*a.Baseline) })
	return grew
}

// newAmong returns the names that are not old, or all if none is new.
func newAmong(names, old []string) []string {
	old = slices.Sorted(slices.Values(old))
	fresh := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		_, found := slices.BinarySearch(old, name)
		return found
	})
	if len(fresh) == 0 {
		return names
	}
	return fresh
}
