package report

import (
	"fmt"
	"slices"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/phrase"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
)

const defaultCulprits = 10

// A Gate is the result of check: some captures, each checked against one budget.
type Gate struct {
	analyze.Status
	Budget analyze.Budget

	captures   []Checked
	unreadable []string
	remarks    []string // the warnings that are about no one capture
}

// Checked is the check of one capture.
type Checked struct {
	analyze.Check
	Name         string
	BaselineName string // "" if there is none
}

// Add adds a capture. One of several has its name put before its warnings.
func (g *Gate) Add(c Checked, oneOfSeveral bool) {
	g.captures = append(g.captures, c)
	g.Complete = g.Complete && c.Complete
	for _, warning := range c.Warnings {
		if oneOfSeveral {
			warning = c.Name + ": " + warning
		}
		g.Warnings = append(g.Warnings, warning)
	}
}

// AddUnreadable adds a file that may hide a capture.
func (g *Gate) AddUnreadable(message string) {
	g.unreadable = append(g.unreadable, message)
	g.Warnings = append(g.Warnings, message)
	g.Complete = false
}

// Warn adds a warning that is about no one capture.
func (g *Gate) Warn(message string) {
	g.remarks = append(g.remarks, message)
	g.Warnings = append(g.Warnings, message)
}

// Passed reports whether all was read, and every limit holds for every capture.
func (g *Gate) Passed() bool {
	return g.Complete && !slices.ContainsFunc(g.captures, func(c Checked) bool { return !c.Passed })
}

type gateJSON struct {
	analyze.Status
	Passed   bool          `json:"passed"`
	Results  []resultJSON  `json:"results"`
	Captures []checkedJSON `json:"captures"`
}

type resultJSON struct {
	Capture string `json:"capture"`
	analyze.LimitResult
}

type checkedJSON struct {
	Name string `json:"name"`
	analyze.Subject
	Baseline    *string           `json:"baseline"`
	Passed      bool              `json:"passed"`
	MatchedPins *uint64           `json:"matched_pins"`
	TotalPins   *uint64           `json:"total_pins"`
	Ignored     []analyze.Ignored `json:"ignored"`
	Findings    []phrase.Finding  `json:"findings"`
	Notes       []string          `json:"notes"`
}

func (g *Gate) asJSON(out render.Output) gateJSON {
	j := gateJSON{Status: g.Status, Passed: g.Passed()}
	for _, c := range g.captures {
		for _, r := range c.Results {
			r.Culprits, _ = render.Top(out, r.Culprits, defaultCulprits)
			j.Results = append(j.Results, resultJSON{c.Name, r})
		}
		checked := checkedJSON{
			Name: c.Name, Subject: c.Subject, Passed: c.Passed, MatchedPins: c.MatchedPins, TotalPins: c.TotalPins,
			Ignored: c.Ignored, Findings: phrase.Findings(c.Findings, c.Subject, c.Name), Notes: c.Notes,
		}
		if c.BaselineName != "" {
			checked.Baseline = &c.BaselineName
		}
		j.Captures = append(j.Captures, checked)
	}
	return j
}

// Check shows whether a gate is passed and, if not, who is to blame.
func Check(out render.Output, g Gate) error {
	if out.Format == render.JUnit {
		return writeJUnit(out, g)
	}
	return show(out, g.asJSON(out), func(p *page) {
		p.Lead(g.verdict())
		if out.Format == render.Markdown { // a job's summary does not show standard error
			p.notes(phrase.Warnings(g.Status))
		}
		for _, c := range g.captures {
			p.checked(c, g.Budget)
		}
	})
}

func (g *Gate) verdict() (render.Tone, string) {
	outcomes := make(map[analyze.Outcome]uint64)
	var results, failed uint64
	for _, c := range g.captures {
		for _, r := range c.Results {
			outcomes[r.Outcome]++
			results++
		}
		if !c.Passed {
			failed++
		}
	}
	over, undecided := outcomes[analyze.OutcomeOver], outcomes[analyze.OutcomeUndecided]
	switch several := len(g.captures) > 1; {
	case !g.Complete:
		return render.Bad, "Failed: the input is incomplete, and incomplete input never passes."
	case several && failed > 0:
		return render.Bad, fmt.Sprintf("Failed: %s of %s did not pass.", phrase.Count(failed), phrase.Plural(len(g.captures), "capture"))
	case several:
		return render.Good, "Passed: all " + phrase.Plural(len(g.captures), "capture") + " are within budget."
	case len(g.Budget.Limits) == 0 && over > 0:
		errors := *g.captures[0].Results[0].Value
		return render.Bad, "Failed: " + phrase.Plural(errors, "finding") + phrase.Verb(errors, " is an error.", " are errors.")
	case len(g.Budget.Limits) == 0 && failed == 0:
		return render.Good, "Passed: no finding is an error."
	case over > 0:
		return render.Bad, fmt.Sprintf("Failed: %s of %s %s broken.",
			phrase.Count(over), phrase.Plural(results, "limit"), phrase.Verb(over, "is", "are"))
	case undecided > 0:
		return render.Bad, fmt.Sprintf("Failed: too little was recorded to check %s of %s.",
			phrase.Count(undecided), phrase.Plural(results, "limit"))
	}
	return render.Good, "Passed: " + phrase.Verb(results, "the limit holds.", "all "+phrase.Plural(results, "limit")+" hold.")
}

func (p *page) checked(c Checked, b analyze.Budget) {
	p.Heading(c.Name)
	fields := []render.Field{{Name: "Runtime", Value: phrase.Subject(c.Subject)}}
	if c.BaselineName != "" {
		fields = append(fields, render.Field{Name: "Baseline", Value: c.BaselineName})
	}
	p.Fields(append(fields, narrowing(c, b)...)...)
	p.Table(resultTable(c))
	for _, r := range c.Results {
		p.failure(c, r)
	}
	p.ignored(c.Ignored)
	if !c.Passed || len(b.Limits) == 0 {
		p.notes(c.Notes)
	} else {
		p.notes(c.Unseen)
	}
}

// narrowing says which pins a check was about, unless that was all of them.
func narrowing(c Checked, b analyze.Budget) []render.Field {
	where := phrase.Narrowing(b.Where)
	if where == "" {
		return nil
	}
	fields := []render.Field{{Name: "Where", Value: where}}
	if c.MatchedPins != nil {
		matched := fmt.Sprintf("matched %s of %s", phrase.Count(*c.MatchedPins), phrase.Plural(*c.TotalPins, "pin"))
		fields = append(fields, render.Field{Name: "Pins", Value: matched})
	}
	return fields
}
