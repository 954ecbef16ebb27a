package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/phrase"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
	"github.com/heapsnap/heapsnap/internal/lists"
)

// What the analyze page shows without --top, to stay at about one screen.
const (
	briefFindings = 3
	briefSuspects = 3
)

// Diagnosis shows the whole answer, verdict first. The file is the argument that
// names the heap.
func Diagnosis(out render.Output, result analyze.Diagnosis, file string) error {
	d := phrase.NewDiagnosis(result, file)
	var moreFindings, moreSuspects int
	d.Findings, moreFindings = render.Top(out, d.Findings, briefFindings)
	d.Suspects, moreSuspects = render.Top(out, d.Suspects, briefSuspects)
	return show(out, d, func(p *page) {
		p.Lead(d.Tone, d.Headline)
		if d.Snapshot == nil {
			p.eventsAlone(&result, file)
			return
		}
		if main := d.Main(); main != nil && len(main.Stack) > 0 {
			p.Preformatted(main.Calls())
		}
		if d.Snapshot.Complete {
			p.markIncomplete(d.Status)
		}
		p.Fields(withAccount(overview(&result), &result)...)
		if phrase.WorthFixing(&result) {
			p.plan(&result)
		}
		if len(d.Findings) > 0 {
			p.briefFindings(d, moreFindings, file)
		}
		p.lastingPins(&result, file)
		p.mainHolders(&result)
		if len(d.Suspects) > 1 || len(d.Suspects) == 1 && len(d.Findings) == 0 {
			p.Heading("Pins, the costliest first")
			p.Table(suspectTable(d.Suspects))
			p.leftOut(moreSuspects, "source")
		}
		p.notes(d.Notes)
	})
}

// briefFindings gives evidence and advice only for the finding behind the
// verdict, or else for the worst. With --top it gives them for each.
func (p *page) briefFindings(d phrase.Diagnosis, more int, file string) {
	p.Heading("Findings")
	main := max(0, slices.IndexFunc(d.Findings, func(f phrase.Finding) bool { return f.Kind == analyze.FindingKind(d.Verdict) }))
	for i, f := range d.Findings {
		entry := findingItem(f, phrase.NamedInBrief)
		switch {
		case p.out.TopSet:
		case i != main:
			entry.Details = nil
		case d.Main() != nil:
			// The page opened with this finding, so only what that left out follows.
			rest := append(f.BeyondHeadline(phrase.NamedInBrief), f.Advice)
			entry.Label, entry.Text, entry.Listing, entry.Details = entry.Label+" (as above)", rest[0], nil, rest[1:]
		}
		p.Item(entry)
	}
	if p.out.TopSet {
		p.leftOut(more, "finding")
	} else if all := len(d.Findings) + more; all > 1 {
		which := "both findings"
		if all > 2 {
			which = "all " + phrase.Plural(all, "finding")
		}
		p.Paragraph(fmt.Sprintf("For %s with evidence and advice: %s", which, phrase.Command("leaks", file)))
	}
}

func (p *page) plan(d *analyze.Diagnosis) {
	p.Heading("Fix first (predicted gains)")
	if len(d.Plan) > 0 {
		p.Table(planTable(d.Plan, p.showsAll()))
		p.Note(phrase.GainIsHeapSize(d.Runtime))
	}
	if text := phrase.AfterPlan(d); text != "" {
		p.Note(text)
	}
}

func overview(d *analyze.Diagnosis) []render.Field {
	heap := phrase.AtLeast(d.Subject) + phrase.Plural(d.Heap.Objects, "object") + ", " + phrase.Size(d.Heap.Bytes)
	if outside := phrase.ObjectsOutside(d); outside != "" {
		heap += " (" + outside + ")"
	}
	fields := []render.Field{
		{Name: "Runtime", Value: phrase.Subject(d.Subject)},
		{Name: "Heap", Value: heap},
		{Name: "Pinned", Value: phrase.Pins(d.Subject, d.Pins)},
	}
	if others := phrase.OtherPins(d.Pins); others != "" {
		fields = append(fields, render.Field{Name: "Left out", Value: others})
	}
	switch {
	case d.Fragmentation != nil:
		return append(fields, render.Field{Name: "Footprint", Value: describeUsage(d.Fragmentation)})
	case phrase.IsWhole(d.Subject):
		return append(fields, render.Field{Name: "Footprint", Value: "fragmentation was " + phrase.NotRecorded})
	}
	return append(fields, render.Field{Name: "Footprint", Value: "unknown"})
}

func describeUsage(u *analyze.Usage) string {
	return fmt.Sprintf("%s: %s free, %s garbage; %s trapped by pins (%s)", phrase.Size(u.FootprintBytes),
		phrase.Size(u.FreeBytes), phrase.Size(u.GarbageBytes), phrase.Size(u.TrappedBytes),
		phrase.Percent(u.TrappedBytes, u.FootprintBytes))
}

func planTable(plan []analyze.Fix, whole bool) render.Table {
	t := render.NewTable(render.FigureColumn("Step"), render.FigureColumn("Gain"), render.FigureColumn("In all"),
		render.FigureColumn("Objects"), render.TextColumn("Stop pinning"))
	for i, fix := range plan {
		text, parts := phrase.Fix(fix)
		t.Add(phrase.Count(i+1), phrase.Size(fix.GainBytes), phrase.Size(fix.CumulativeBytes), phrase.Count(fix.Objects), text)
		shown := parts
		if !whole {
			shown = parts[:min(len(parts), phrase.NamedInBrief)]
		}
		for _, part := range shown {
			t.Add("", "", "", phrase.Count(part.Objects), "- "+phrase.Source(part.Source))
		}
		if leftOut := len(parts) - len(shown); leftOut > 0 {
			t.Add("", "", "", "", "- "+phrase.Count(leftOut)+" more; --top 0 shows all")
		}
	}
	return t
}

func suspectTable(suspects []analyze.Suspect) render.Table {
	t := render.NewTable(render.FigureColumn("Trapped"), render.FigureColumn("Objects"), render.FigureColumn("Bytes"),
		render.TextColumn("Kind"), render.TextColumn("Source"))
	for _, s := range suspects {
		t.Add(phrase.Known(s.TrappedBytes, phrase.Size), phrase.Count(s.Objects), phrase.Size(s.Bytes),
			strings.Join(s.Kinds, ", "), phrase.Source(s.Source))
	}
	return withNursery(t, lists.Map(suspects, func(s analyze.Suspect) analyze.Tally { return s.Tally }))
}
