package report

import (
	"fmt"
	"slices"
	"time"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/phrase"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
	"github.com/heapsnap/heapsnap/internal/lists"
	"github.com/heapsnap/heapsnap/internal/spelling"
)

var outcomeWords = map[analyze.Outcome]string{
	analyze.OutcomeWithin: "ok", analyze.OutcomeOver: "OVER", analyze.OutcomeUndecided: "UNKNOWN", analyze.OutcomeIncomplete: "INCOMPLETE",
}

// amounts returns how to write a result's figures: exactly, where rounding would
// make a broken limit look kept.
func amounts(r analyze.LimitResult) func(uint64) string {
	rounded, exact := phrase.Count[uint64], phrase.Count[uint64]
	switch {
	case r.Metric.InBytes():
		rounded, exact = phrase.Size, func(n uint64) string { return phrase.Count(n) + " B" }
	case r.Metric == analyze.MetricPinAge:
		rounded = func(n uint64) string { return phrase.Duration(time.Duration(n)) }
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
		return phrase.NotRecorded
	case r.AtLeast:
		return "at least " + amounts(r)(*r.Value)
	}
	return amounts(r)(*r.Value)
}

func describeLimit(r analyze.LimitResult) string {
	switch {
	case r.Limit == nil:
		return r.LimitText
	case r.Growth:
		return fmt.Sprintf("%s (%s)", amounts(r)(*r.Limit), r.LimitText)
	}
	return amounts(r)(*r.Limit)
}

func resultTable(c Checked) render.Table {
	t := render.NewTable(render.TextColumn("Result"), render.TextColumn("Metric"), render.FigureColumn("Value"),
		render.FigureColumn("Limit"))
	if c.BaselineName != "" {
		t.Columns = append(t.Columns, render.FigureColumn("Baseline"))
	}
	for _, r := range c.Results {
		row := []string{
			outcomeWords[r.Outcome],
			string(r.Metric),
			describeResultValue(r),
			describeLimit(r),
			phrase.Known(r.Baseline, amounts(r)),
		}
		t.Add(row[:len(t.Columns)]...)
	}
	return t
}

// describeResult says in a sentence how a limit fared.
func describeResult(r analyze.LimitResult) string {
	value := fmt.Sprintf("%s is %s", r.Metric, describeResultValue(r))
	if r.AtEnd {
		value += " at the recording's end"
	}
	switch {
	case r.Outcome == analyze.OutcomeUndecided:
		return fmt.Sprintf("%s cannot be checked: %s.", r.Metric, *r.Reason)
	case r.Outcome == analyze.OutcomeIncomplete:
		return value + " in what could be read, but the input is incomplete."
	case r.Outcome == analyze.OutcomeWithin:
		return fmt.Sprintf("%s, within the limit of %s.", value, describeLimit(r))
	case r.Growth:
		return fmt.Sprintf("%s grew from %s to %s, over the limit of %s.",
			r.Metric, amounts(r)(*r.Baseline), describeResultValue(r), r.LimitText)
	}
	return fmt.Sprintf("%s, over the limit of %s.", value, describeLimit(r))
}

// failure says why a result did not pass, if the table cannot.
func (p *page) failure(c Checked, r analyze.LimitResult) {
	switch {
	case r.Outcome == analyze.OutcomeUndecided:
		p.Lead(render.Caution, describeResult(r))
	case r.Outcome != analyze.OutcomeOver:
	case r.Metric == analyze.MetricErrorFindings:
		findings, leftOut := render.Top(p.out, phrase.Findings(c.Findings, c.Subject, c.Name), defaultCulprits)
		for _, f := range findings {
			p.finding(f, phrase.NamedInBrief)
		}
		p.leftOut(leftOut, "finding")
	default:
		p.Lead(render.Bad, describeResult(r))
		culprits, leftOut := render.Top(p.out, r.Culprits, defaultCulprits)
		table, noun := culpritTable(culprits, amounts(r)), "source"
		if r.Metric == analyze.MetricObjectBytes {
			table.DropColumn(len(table.Columns) - 1) // its sources are the types
			noun = "type"
		}
		if len(culprits) > 0 {
			p.Table(table)
		}
		p.leftOut(leftOut, noun)
	}
}

func culpritTable(culprits []analyze.Culprit, amount func(uint64) string) render.Table {
	t := render.NewTable(render.FigureColumn("Value"), render.FigureColumn("Baseline"), render.TextColumn("Type"),
		render.TextColumn("Site or owner"))
	grew := slices.ContainsFunc(culprits, func(c analyze.Culprit) bool { return c.Baseline != nil })
	for _, c := range culprits {
		t.Add(amount(c.Value), phrase.Known(c.Baseline, amount), phrase.ListSome(lists.Map(c.Types, spelling.Type), 1), describeCulprit(c))
	}
	if !grew {
		t.DropColumn(1) // the baseline
	}
	return t
}

func describeCulprit(c analyze.Culprit) string {
	switch {
	case c.Late && c.Name == "":
		return "pins made after the snapshot"
	case c.Late:
		return phrase.Source(c.Source) + ", after the snapshot"
	}
	if len(c.Methods) == 0 || len(c.Methods) == 1 && c.Methods[0] == c.Name {
		return phrase.Source(c.Source)
	}
	return phrase.Source(c.Source) + " (literals of " + phrase.ListSome(c.Methods, phrase.NamedInBrief) + ")"
}

func (p *page) ignored(all []analyze.Ignored) {
	for _, i := range all {
		it := render.Item{
			Tone:    render.Caution,
			Label:   "ignored: " + i.Where,
			Text:    "Matched nothing.",
			Details: []string{"Reason: " + i.Reason},
		}
		if i.Pins > 0 {
			it.Tone = render.Neutral
			it.Text = fmt.Sprintf("%s on %s (%s)", phrase.Plural(i.Pins, "pin"), phrase.Plural(i.Objects, "object"), phrase.Size(i.Bytes))
			if i.TrappedBytes != nil {
				it.Text += ", " + phrase.Size(i.Trapped()) + " trapped"
			}
			it.Text += "."
		}
		p.Item(it)
	}
}
