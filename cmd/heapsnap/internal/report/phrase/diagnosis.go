package phrase

import (
	"fmt"
	"slices"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
	"github.com/heapsnap/heapsnap/internal/lists"
	"github.com/heapsnap/heapsnap/internal/spelling"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A Diagnosis is an analyze.Diagnosis put into words.
type Diagnosis struct {
	analyze.Diagnosis
	Headline string    `json:"headline"`
	Findings []Finding `json:"findings"`

	Tone render.Tone `json:"-"` // of the headline
}

// NewDiagnosis puts a diagnosis into words. The file is the argument that names the heap.
func NewDiagnosis(d analyze.Diagnosis, file string) Diagnosis {
	explained := Diagnosis{Diagnosis: d, Findings: Findings(d.Findings, d.Subject, file)}
	tone, text := headline(&d)
	explained.Tone, explained.Headline = widen(&d, file, tone, text)
	return explained
}

// WorthFixing reports whether to show the plan. It keeps a plan for a few kilobytes
// off the page of a healthy heap.
func WorthFixing(d *analyze.Diagnosis) bool {
	isHarmless := func(f analyze.Finding) bool { return f.Brief || f.Steady }
	needsFixing := func(f analyze.Finding) bool { return f.Pins > 0 && !isHarmless(f) }
	switch {
	case slices.ContainsFunc(d.Findings, isHarmless) && !slices.ContainsFunc(d.Findings, needsFixing):
		return false
	case d.Finding(analyze.ScatteredPins) != nil:
		return true
	}
	return len(d.Plan) > 0 && (d.Plan[len(d.Plan)-1].CumulativeBytes >= d.Fragmentation.FootprintBytes/10 ||
		slices.ContainsFunc(d.Findings, func(f analyze.Finding) bool { return f.Trapped() > 0 }))
}

// AfterPlan says what stays trapped once the plan is carried out. It is empty if
// the plan recovers nine tenths of what is trapped.
func AfterPlan(d *analyze.Diagnosis) string {
	var left, byStacks uint64
	for _, holder := range d.AfterPlan {
		left += holder.Bytes
		if slices.Contains(holder.Kinds, "stack") {
			byStacks += holder.Bytes
		}
	}
	if left <= d.Fragmentation.TrappedBytes/10 {
		return ""
	}
	holders := listSources(lists.Map(d.AfterPlan, func(h analyze.Heir) string { return Source(h.Source) }), 2)
	if byStacks > left/2 {
		return fmt.Sprintf("%s stays open for now, mostly under stack pins, which come and go: %s.", Size(left), holders)
	}
	return fmt.Sprintf("%s stays open, held by %s.", Size(left), holders)
}

func headline(d *analyze.Diagnosis) (render.Tone, string) {
	switch d.Verdict {
	case analyze.VerdictIncomplete:
		if d.Snapshot == nil {
			return render.Bad, "The input has no heap snapshot, so what is pinned is unknown."
		}
		return render.Bad, "The snapshot is incomplete, so there is no verdict: pins may be missing from it, and its counts are lower bounds."
	case analyze.VerdictAllocationFailed:
		return render.Bad, describeFailure(d)
	case analyze.VerdictLastingPins:
		return render.Caution, describeLasting(d.Events.Lasting[0]) + ", but no snapshot holds them."
	case analyze.VerdictUndecided:
		return render.Caution, describeUndecided(d.Pins)
	case analyze.VerdictHealthy:
		return render.Good, describeHealth(d)
	}
	return describeFinding(d, d.Finding(analyze.FindingKind(d.Verdict)))
}

func describeFinding(d *analyze.Diagnosis, f *analyze.Finding) (render.Tone, string) {
	text := summarize(*f)
	if usage := d.Fragmentation; usage != nil && f.Trapped() >= usage.FootprintBytes/10 && f.Trapped() > 0 {
		text += fmt.Sprintf(" That is %s of the %s heap.", Percent(f.Trapped(), usage.FootprintBytes), Size(usage.FootprintBytes))
	}
	if f.PendingIO != "" {
		text += " " + pendingSentence(*f)
	}
	if f.Blockers != nil {
		text += " " + blocked(*f)
	}
	return max(severityTones[f.Severity], render.Caution), text
}

func describeFailure(d *analyze.Diagnosis) string {
	f := d.AllocationFailure
	if f.Size == nil {
		return "The runtime has run out of memory. " + explainFullHeap(d)
	}
	text := "An allocation of " + Size(f.Bytes)
	if f.Site != nil {
		text += " in " + spelling.Method(*f.Site)
	}
	switch {
	case f.FreeBytes == nil:
		return text + " failed."
	case *f.FreeBytes < f.Bytes:
		return fmt.Sprintf("%s failed: the heap was full, with %s free.", text, Size(*f.FreeBytes))
	case *f.LargestHoleBytes >= f.Bytes:
		return fmt.Sprintf("%s failed, although %s was free and the largest hole is %s.",
			text, Size(*f.FreeBytes), Size(*f.LargestHoleBytes))
	}
	hole := Size(*f.LargestHoleBytes)
	if f.Space != nil {
		hole += " in the " + *f.Space + " space"
	}
	return fmt.Sprintf("%s failed although %s was free: the largest hole, %s, was too small, and the heap could not grow. Pins hold %s open.",
		text, Size(*f.FreeBytes), hole, Size(d.Fragmentation.TrappedBytes))
}

// explainFullHeap says what fills a heap, where the request that failed is not known.
func explainFullHeap(d *analyze.Diagnosis) string {
	usage := d.Fragmentation
	switch {
	case len(d.Findings) > 0 && d.Findings[0].Severity == analyze.SeverityError:
		_, text := describeFinding(d, &d.Findings[0])
		return text
	case usage == nil:
		return ""
	}
	live := usage.FootprintBytes - min(usage.FootprintBytes, usage.FreeBytes+usage.GarbageBytes)
	return fmt.Sprintf("Of the %s heap, %s is alive and pins hold %s open.", Size(usage.FootprintBytes), Size(live), Size(usage.TrappedBytes))
}

func describeUndecided(pins *analyze.PinCounts) string {
	seen := "The input shows no pin of the application's"
	if pins.Objects > 0 {
		seen = fmt.Sprintf("No leak shows among %s (%s)", Plural(pins.Objects, "pinned object"), Size(pins.Bytes))
	}
	if pins.TrappedBytes == nil {
		return seen + ", but that is no verdict: some kinds of pin, and what pins trap, were not recorded."
	}
	return seen + ", but that is no verdict: some kinds of pin were not recorded."
}

func describeHealth(d *analyze.Diagnosis) string {
	pins := d.Pins
	if pins.Objects == 0 {
		return "No pin trouble: the application pins nothing."
	}
	text := fmt.Sprintf("No pin trouble: %s (%s)", Plural(pins.Objects, "pinned object"), Size(pins.Bytes))
	switch trapped := pins.Trapped(); {
	case pins.TrappedBytes == nil:
		return fmt.Sprintf("No leak shows among %s (%s). Fragmentation was not recorded, so their cost is unknown.",
			Plural(pins.Objects, "pinned object"), Size(pins.Bytes))
	case trapped == 0:
		return text + Verb(pins.Objects, " holds", " hold") + " nothing open."
	case *d.StackTrappedBytes > trapped/2 && trapped >= d.Fragmentation.FootprintBytes/100:
		return fmt.Sprintf("%s %s %s open, but %s of that is due to stack pins, which last only as long as a call.%s",
			text, Verb(pins.Objects, "holds", "hold"), Size(trapped), Percent(*d.StackTrappedBytes, trapped), costliestCall(d))
	default:
		return fmt.Sprintf("%s %s %s open.", text, Verb(pins.Objects, "holds", "hold"), Size(trapped))
	}
}

// costliestCall names the method whose stack pins trap most. One that blocks keeps them for long.
func costliestCall(d *analyze.Diagnosis) string {
	if first := d.Suspects[0]; first.Key == analyze.KeySite && first.PinKind == snapshot.PinStack.String() {
		return " The costliest are in " + spelling.Method(first.Name) + "."
	}
	return ""
}

// Fix names the pins that one step of a plan releases. A step that needs several
// sources has a line that says so, and then one for each.
func Fix(fix analyze.Fix) (text string, parts []analyze.SourceCount) {
	if len(fix.Parts) == 1 {
		return Source(fix.Sources[0]), nil
	}
	return fmt.Sprintf("these %s together:", Count(len(fix.Parts))), fix.Parts
}

// Main returns the finding that the headline is about, or nil.
func (d Diagnosis) Main() *Finding {
	i := slices.IndexFunc(d.Findings, func(f Finding) bool { return string(f.Kind) == d.Verdict })
	if i < 0 {
		return nil
	}
	return &d.Findings[i]
}
