package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/heapsnap/heapsnap/analyze"
)

// What the analyze page shows without --top, to stay at about one screen.
const (
	briefFindings = 3
	briefSuspects = 3
)

// diagnosis is an analyze.Diagnosis put into words.
type diagnosis struct {
	analyze.Diagnosis
	Headline string    `json:"headline"`
	Findings []finding `json:"findings"`

	tone tone
}

func explainDiagnosis(d analyze.Diagnosis, file string) diagnosis {
	explained := diagnosis{Diagnosis: d, Findings: explain(d.Findings, d.Subject, file)}
	explained.tone, explained.Headline = headline(&d)
	return explained
}

// Diagnosis shows the whole answer, verdict first. The file is the argument that
// names the heap.
func Diagnosis(out Output, result analyze.Diagnosis, file string) error {
	d := explainDiagnosis(result, file)
	var moreFindings, moreSuspects int
	d.Findings, moreFindings = top(out, d.Findings, briefFindings)
	d.Suspects, moreSuspects = top(out, d.Suspects, briefSuspects)
	return show(out, d, func(p *page) {
		p.lead(d.tone, d.Headline)
		if d.Snapshot == nil {
			return
		}
		if d.Snapshot.Complete {
			p.markIncomplete(d.Status)
		}
		p.fields(overview(&result)...)
		if worthFixing(&result) {
			p.plan(&result)
		}
		if len(d.Findings) > 0 {
			p.briefFindings(d, moreFindings, file)
		}
		if len(d.Suspects) > 1 || len(d.Suspects) == 1 && len(d.Findings) == 0 {
			p.heading("Pins, the costliest first")
			p.table(suspectTable(d.Suspects))
			p.leftOut(moreSuspects, "source")
		}
		p.notes(d.Notes)
	})
}

// briefFindings gives evidence and advice only for the finding behind the
// verdict, or else for the worst. With --top it gives them for each.
func (p *page) briefFindings(d diagnosis, more int, file string) {
	p.heading("Findings")
	main := max(0, slices.IndexFunc(d.Findings, func(f finding) bool { return f.Kind == analyze.FindingKind(d.Verdict) }))
	for i, f := range d.Findings {
		entry := findingItem(f, namedInBrief)
		if i != main && !p.out.TopSet {
			entry.details = nil
		}
		p.item(entry)
	}
	if p.out.TopSet {
		p.leftOut(more, "finding")
	} else if all := len(d.Findings) + more; all > 1 {
		p.paragraph(fmt.Sprintf("For all %s with evidence and advice: %s", plural(all, "finding"), commandLine("leaks", file)))
	}
}

// worthFixing keeps a plan for a few kilobytes off the page of a healthy heap.
func worthFixing(d *analyze.Diagnosis) bool {
	if d.Finding(analyze.ScatteredPins) != nil {
		return true
	}
	return len(d.Plan) > 0 && (d.Plan[len(d.Plan)-1].CumulativeBytes >= d.Fragmentation.FootprintBytes/10 ||
		slices.ContainsFunc(d.Findings, func(f analyze.Finding) bool { return f.Trapped() > 0 }))
}

func (p *page) plan(d *analyze.Diagnosis) {
	p.heading("Fix first (predicted gains)")
	if len(d.Plan) > 0 {
		p.table(planTable(d.Plan))
	}
	if text := describeAfterPlan(d); text != "" {
		p.note(text)
	}
}

// describeAfterPlan is empty if the plan recovers nine tenths of what is trapped.
func describeAfterPlan(d *analyze.Diagnosis) string {
	var left, byStacks uint64
	for _, heir := range d.AfterPlan {
		if left += heir.Bytes; slices.Contains(heir.Kinds, "stack") {
			byStacks += heir.Bytes
		}
	}
	if left <= d.Fragmentation.TrappedBytes/10 {
		return ""
	}
	holders := listSome(mapped(d.AfterPlan, func(h analyze.Heir) string { return describeSource(h.Source) }), 2)
	if byStacks > left/2 {
		return fmt.Sprintf("%s stays open for now, mostly under stack pins, which come and go: %s.", size(left), holders)
	}
	return fmt.Sprintf("%s stays open, held by %s.", size(left), holders)
}

func headline(d *analyze.Diagnosis) (tone, string) {
	switch d.Verdict {
	case analyze.VerdictIncomplete:
		if d.Snapshot == nil {
			return bad, "The input has no heap snapshot, so what is pinned is unknown."
		}
		return bad, "The snapshot is incomplete, so there is no verdict: pins may be missing from it, and its counts are lower bounds."
	case analyze.VerdictAllocationFailed:
		return bad, describeFailure(d)
	case analyze.VerdictHealthy:
		return good, describeHealth(d)
	}
	f := d.Finding(analyze.FindingKind(d.Verdict))
	text := summarize(*f)
	if usage := d.Fragmentation; usage != nil && f.Trapped() >= usage.FootprintBytes/10 && f.Trapped() > 0 {
		text += fmt.Sprintf(" That is %s of the %s heap.", percent(f.Trapped(), usage.FootprintBytes), size(usage.FootprintBytes))
	}
	return max(severityTones[f.Severity], caution), text
}

func describeFailure(d *analyze.Diagnosis) string {
	f := d.AllocationFailure
	text := "An allocation of " + size(f.Bytes)
	if f.Site != nil {
		text += " in " + *f.Site
	}
	switch {
	case f.FreeBytes == nil:
		return text + " failed."
	case *f.FreeBytes < f.Bytes:
		return fmt.Sprintf("%s failed: the heap was full, with %s free.", text, size(*f.FreeBytes))
	case *f.LargestHoleBytes >= f.Bytes:
		return fmt.Sprintf("%s failed, although %s was free and the largest hole is %s.", text, size(*f.FreeBytes), size(*f.LargestHoleBytes))
	}
	hole := size(*f.LargestHoleBytes)
	if f.Space != nil {
		hole += " in the " + *f.Space + " space"
	}
	return fmt.Sprintf("%s failed although %s was free: the largest hole, %s, was too small, and the heap could not grow. Pins hold %s open.",
		text, size(*f.FreeBytes), hole, size(d.Fragmentation.TrappedBytes))
}

func describeHealth(d *analyze.Diagnosis) string {
	pins := d.Pins
	if pins.Objects == 0 {
		return "No pin trouble: the application pins nothing."
	}
	text := fmt.Sprintf("No pin trouble: %s (%s)", plural(pins.Objects, "pinned object"), size(pins.Bytes))
	switch trapped := pins.Trapped(); {
	case pins.TrappedBytes == nil:
		return fmt.Sprintf("No leak shows among %s (%s). Fragmentation was not recorded, so their cost is unknown.",
			plural(pins.Objects, "pinned object"), size(pins.Bytes))
	case trapped == 0:
		return text + verb(pins.Objects, " holds", " hold") + " nothing open."
	case *d.StackTrappedBytes > trapped/2 && trapped >= d.Fragmentation.FootprintBytes/100:
		return fmt.Sprintf("%s %s %s open, but %s of that is due to stack pins, which come and go.",
			text, verb(pins.Objects, "holds", "hold"), size(trapped), percent(*d.StackTrappedBytes, trapped))
	default:
		return fmt.Sprintf("%s %s %s open.", text, verb(pins.Objects, "holds", "hold"), size(trapped))
	}
}

func overview(d *analyze.Diagnosis) []field {
	fields := []field{
		{"Runtime", describeSubject(d.Subject)},
		{"Heap", fmt.Sprintf("%s%s, %s", atLeast(d.Subject), plural(d.Heap.Objects, "object"), size(d.Heap.Bytes))},
		{"Pinned", describePins(d.Subject, d.Pins)},
	}
	if others := describeOtherPins(d.Pins); others != "" {
		fields = append(fields, field{"Apart", others})
	}
	switch {
	case d.Fragmentation != nil:
		return append(fields, field{"Footprint", describeUsage(d.Fragmentation)})
	case isWhole(d.Subject):
		return append(fields, field{"Footprint", "fragmentation was " + notRecorded})
	}
	return append(fields, field{"Footprint", "unknown"})
}

func describeUsage(u *analyze.Usage) string {
	return fmt.Sprintf("%s: %s free, %s garbage; %s trapped by pins (%s)", size(u.FootprintBytes),
		size(u.FreeBytes), size(u.GarbageBytes), size(u.TrappedBytes), percent(u.TrappedBytes, u.FootprintBytes))
}

func planTable(plan []analyze.Fix) table {
	t := newTable(figureColumn("Step"), figureColumn("Gain"), figureColumn("In all"), figureColumn("Objects"), textColumn("Stop pinning"))
	for i, fix := range plan {
		t.add(count(i+1), size(fix.GainBytes), size(fix.CumulativeBytes), count(fix.Objects), describeFix(fix))
	}
	return t
}

func describeFix(fix analyze.Fix) string {
	text := listSome(mapped(fix.Sources, describeSource), 2)
	if len(fix.Sources) > 1 {
		text += ", together"
	}
	return text
}

func suspectTable(suspects []analyze.Suspect) table {
	t := newTable(figureColumn("Trapped"), figureColumn("Objects"), figureColumn("Bytes"), textColumn("Kind"), textColumn("Site or owner"))
	for _, s := range suspects {
		t.add(known(s.TrappedBytes, size), count(s.Objects), size(s.Bytes), strings.Join(s.Kinds, ", "), describeSource(s.Source))
	}
	return t
}
