package report

import (
	"fmt"
	"slices"

	"github.com/heapsnap/heapsnap/analyze"
)

const defaultCulprits = 10

// A Gate is some captures held against one budget.
type Gate struct {
	analyze.Status
	Budget analyze.Budget

	captures   []Checked
	unreadable []string
}

// Checked is the check of one capture.
type Checked struct {
	analyze.Check
	Name         string
	BaselineName string // "" if there is none
}

// Add adds a capture. One of several has its name put before its warnings.
func (g *Gate) Add(c Checked, oneOfSeveral bool) {
	g.captures, g.Complete = append(g.captures, c), g.Complete && c.Complete
	for _, warning := range c.Warnings {
		if oneOfSeveral {
			warning = c.Name + ": " + warning
		}
		g.Warnings = append(g.Warnings, warning)
	}
}

// AddUnreadable adds a file that may hide a capture.
func (g *Gate) AddUnreadable(message string) {
	g.unreadable, g.Warnings, g.Complete = append(g.unreadable, message), append(g.Warnings, message), false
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
	Baseline *string           `json:"baseline"`
	Passed   bool              `json:"passed"`
	Ignored  []analyze.Ignored `json:"ignored"`
	Findings []finding         `json:"findings"`
	Notes    []string          `json:"notes"`
}

func (g *Gate) asJSON(out Output) gateJSON {
	j := gateJSON{Status: g.Status, Passed: g.Passed()}
	for _, c := range g.captures {
		for _, r := range c.Results {
			r.Culprits, _ = top(out, r.Culprits, defaultCulprits)
			j.Results = append(j.Results, resultJSON{c.Name, r})
		}
		checked := checkedJSON{c.Name, c.Subject, nil, c.Passed, c.Ignored, explain(c.Findings, c.Subject, c.Name), c.Notes}
		if c.BaselineName != "" {
			checked.Baseline = &c.BaselineName
		}
		j.Captures = append(j.Captures, checked)
	}
	return j
}

// Check shows whether a gate is passed and, if not, who is to blame.
func Check(out Output, g Gate) error {
	if out.Format == JUnit {
		return writeJUnit(out, g)
	}
	return show(out, g.asJSON(out), func(p *page) {
		p.lead(g.verdict())
		if out.Format == Markdown { // a job's summary does not show standard error
			p.notes(mapped(g.Warnings, func(warning string) string { return "Warning: " + warning }))
		}
		for _, c := range g.captures {
			p.checked(c, g.Budget)
		}
	})
}

func (g *Gate) verdict() (tone, string) {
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
		return bad, "Failed: the input is incomplete, and incomplete input never passes."
	case several && failed > 0:
		return bad, fmt.Sprintf("Failed: %s of %s did not pass.", count(failed), plural(len(g.captures), "capture"))
	case several:
		return good, "Passed: all " + plural(len(g.captures), "capture") + " are within budget."
	case len(g.Budget.Limits) == 0 && over > 0:
		errors := *g.captures[0].Results[0].Value
		return bad, "Failed: " + plural(errors, "finding") + verb(errors, " is an error.", " are errors.")
	case len(g.Budget.Limits) == 0 && failed == 0:
		return good, "Passed: no finding is an error."
	case over > 0:
		return bad, fmt.Sprintf("Failed: %s of %s %s broken.", count(over), plural(results, "limit"), verb(over, "is", "are"))
	case undecided > 0:
		return bad, fmt.Sprintf("Failed: too little was recorded to check %s of %s.", count(undecided), plural(results, "limit"))
	}
	return good, "Passed: " + verb(results, "the limit holds.", "all "+plural(results, "limit")+" hold.")
}

func (p *page) checked(c Checked, b analyze.Budget) {
	p.heading(c.Name)
	fields := []field{{"Runtime", describeSubject(c.Subject)}}
	if c.BaselineName != "" {
		fields = append(fields, field{"Baseline", c.BaselineName})
	}
	if where := b.Where.String(); where != "all" {
		fields = append(fields, field{"Where", where})
	}
	p.fields(fields...)
	p.table(resultTable(c))
	for _, r := range c.Results {
		p.failure(c, r)
	}
	p.ignored(c.Ignored)
	if !c.Passed || len(b.Limits) == 0 {
		p.notes(c.Notes)
	}
}
