package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/heapsnap/heapsnap/analyze"
)

var outcomeWords = map[analyze.Outcome]string{
	analyze.OutcomeWithin: "ok", analyze.OutcomeOver: "OVER", analyze.OutcomeUndecided: "UNKNOWN", analyze.OutcomeIncomplete: "INCOMPLETE",
}

// amounts returns how to write a result's figures: exactly, where rounding would
// make a broken limit look kept.
func amounts(r analyze.LimitResult) func(uint64) string {
	rounded, exact := count[uint64], count[uint64]
	switch {
	case r.Metric.InBytes():
		rounded, exact = size, func(n uint64) string { return count(n) + " B" }
	case r.Metric == analyze.MetricPinAge:
		rounded = func(n uint64) string { return duration(time.Duration(n)) }
		exact = func(n uint64) string { return time.Duration(n).String() }
	}
	if r.Outcome == analyze.OutcomeOver && rounded(*r.Value) == rounded(*r.Limit) {
		return exact
	}
	return rounded
}

func describeResultValue(r analyze.LimitResult) string {
	switch {
	case r.Value == nil:
		return notRecorded
	case r.AtLeast:
		return "at least " + amounts(r)(*r.Value)
	}
	return amounts(r)(*r.Value)
}

func isGrowth(r analyze.LimitResult) bool { return strings.HasPrefix(r.LimitText, "+") }

func describeLimit(r analyze.LimitResult) string {
	switch {
	case r.Limit == nil:
		return r.LimitText
	case isGrowth(r):
		return fmt.Sprintf("%s (%s)", amounts(r)(*r.Limit), r.LimitText)
	}
	return amounts(r)(*r.Limit)
}

func resultTable(c Checked) table {
	t := newTable(textColumn("Result"), textColumn("Metric"), figureColumn("Value"), figureColumn("Limit"))
	if c.BaselineName != "" {
		t.columns = append(t.columns, figureColumn("Baseline"))
	}
	for _, r := range c.Results {
		row := []string{outcomeWords[r.Outcome], string(r.Metric), describeResultValue(r), describeLimit(r), known(r.Baseline, amounts(r))}
		t.add(row[:len(t.columns)]...)
	}
	return t
}

// describeResult says in a sentence how a limit fared.
func describeResult(r analyze.LimitResult) string {
	value := fmt.Sprintf("%s is %s", r.Metric, describeResultValue(r))
	switch {
	case r.Outcome == analyze.OutcomeUndecided:
		return fmt.Sprintf("%s cannot be checked: %s.", r.Metric, *r.Reason)
	case r.Outcome == analyze.OutcomeIncomplete:
		return value + " in what could be read, but the input is incomplete."
	case r.Outcome == analyze.OutcomeWithin:
		return fmt.Sprintf("%s, within the limit of %s.", value, describeLimit(r))
	case isGrowth(r):
		return fmt.Sprintf("%s grew from %s to %s, over the limit of %s.", r.Metric, amounts(r)(*r.Baseline), describeResultValue(r), r.LimitText)
	}
	return fmt.Sprintf("%s, over the limit of %s.", value, describeLimit(r))
}

// failure says why a result did not pass, if the table cannot.
func (p *page) failure(c Checked, r analyze.LimitResult) {
	switch {
	case r.Outcome == analyze.OutcomeUndecided:
		p.lead(caution, describeResult(r))
	case r.Outcome != analyze.OutcomeOver:
	case r.Metric == analyze.MetricErrorFindings:
		findings, leftOut := top(p.out, explain(c.Findings, c.Subject, c.Name), defaultCulprits)
		for _, f := range findings {
			p.finding(f, namedInBrief)
		}
		p.leftOut(leftOut, "finding")
	default:
		p.lead(bad, describeResult(r))
		culprits, leftOut := top(p.out, r.Culprits, defaultCulprits)
		p.table(culpritTable(culprits, amounts(r)))
		p.leftOut(leftOut, "source")
	}
}

func culpritTable(culprits []analyze.Culprit, amount func(uint64) string) table {
	t := newTable(figureColumn("Value"), figureColumn("Baseline"), textColumn("Type"), textColumn("Site or owner"))
	grew := slices.ContainsFunc(culprits, func(c analyze.Culprit) bool { return c.Baseline != nil })
	for _, c := range culprits {
		t.add(amount(c.Value), known(c.Baseline, amount), listSome(c.Types, 1), describeCulprit(c))
	}
	if !grew {
		t.columns = slices.Delete(t.columns, 1, 2)
		t.rows = mapped(t.rows, func(row []string) []string { return slices.Delete(row, 1, 2) })
	}
	return t
}

func describeCulprit(c analyze.Culprit) string {
	if len(c.Methods) == 0 || len(c.Methods) == 1 && c.Methods[0] == c.Name {
		return describeSource(c.Source)
	}
	return describeSource(c.Source) + " (literals of " + listSome(c.Methods, namedInBrief) + ")"
}

func (p *page) ignored(all []analyze.Ignored) {
	for _, i := range all {
		it := item{tone: caution, label: "ignored: " + i.Where, text: "Matched nothing.", details: []string{"Reason: " + i.Reason}}
		if i.Pins > 0 {
			it.tone, it.text = neutral, fmt.Sprintf("%s on %s (%s)", plural(i.Pins, "pin"), plural(i.Objects, "object"), size(i.Bytes))
			if i.TrappedBytes != nil {
				it.text += ", " + size(i.Trapped()) + " trapped"
			}
			it.text += "."
		}
		p.item(it)
	}
}
