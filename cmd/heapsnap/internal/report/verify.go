package report

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/phrase"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
	"github.com/heapsnap/heapsnap/internal/lists"
	"github.com/heapsnap/heapsnap/internal/spelling"
	"github.com/heapsnap/heapsnap/internal/words"
)

const defaultProblems = 10

// Verification shows the verdict, the culprit, the problems and what was checked.
func Verification(out render.Output, result *analyze.Verification) error {
	v := *result
	var leftOut int
	v.Problems, leftOut = render.Top(out, v.Problems, defaultProblems)
	return show(out, v, func(p *page) {
		p.verdict(result)
		if v.Culprit != nil {
			p.culprit(v.Culprit)
		}
		if len(v.Problems) > 0 {
			p.Heading("Problems")
			for _, problem := range v.Problems {
				p.Item(problemItem(problem, len(v.Snapshots) > 1))
			}
			p.leftOut(leftOut, "problem")
			p.problemCounts(v.Counts, leftOut > 0)
		}
		p.Heading("Checked")
		p.Fields(coverageOf(result)...)
	})
}

func (p *page) verdict(v *analyze.Verification) {
	var errors, warnings int
	capped := ""
	for _, problem := range v.Problems {
		if problem.Severity == analyze.SeverityError {
			errors++
		} else {
			warnings++
		}
	}
	for _, c := range v.Counts {
		if c.Unlisted > 0 && (c.Severity == analyze.SeverityError || errors == 0) {
			capped = "more than "
		}
	}
	switch {
	case v.Verdict == analyze.SoundnessCorrupt:
		p.Lead(render.Bad, fmt.Sprintf("corrupt: the heap has %s%s.%s", capped, phrase.Plural(errors, "error"), firstDamage(v)+callAtFault(v)))
		p.markIncomplete(v.Status)
	case v.Verdict == analyze.SoundnessIncomplete:
		p.Lead(render.Caution, "incomplete: "+whyIncomplete(v)+". That is no sign of a corrupt heap, and no proof of a sound one.")
	case warnings > 0:
		p.Lead(render.Good, fmt.Sprintf("ok: the heap has no errors, and %s%s.", capped, phrase.Plural(warnings, "warning")))
	default:
		p.Lead(render.Good, "ok: the heap has no errors.")
	}
}

// firstDamage names the buffer that was overrun, if that is the first error.
func firstDamage(v *analyze.Verification) string {
	if len(v.Problems) == 0 || v.Problems[0].Kind != "overrun" || v.Problems[0].Pinned == nil {
		return ""
	}
	first := v.Problems[0]
	return fmt.Sprintf(" The first damage is just past the %s at %v. %s", phrase.Known(first.Type, spelling.Type), first.Address, describeKeeping(first))
}

func whyIncomplete(v *analyze.Verification) string {
	if len(v.Snapshots) == 0 {
		return "the input has no heap snapshot to check"
	}
	return "a part of the input is missing or damaged"
}

// callAtFault names the call at fault, where only one can be.
func callAtFault(v *analyze.Verification) string {
	if c := v.Culprit; c != nil && c.LastGood != nil && c.Complete && c.Unlisted == 0 && len(c.Calls) == 1 {
		return fmt.Sprintf(" Only %s ran between the last good snapshot and the first bad one.", describeCall(c.Calls[0]))
	}
	if len(v.Problems) > 0 && v.Problems[0].Call != nil {
		return fmt.Sprintf(" The call of %s was left with a stale address: pin what is lent to it.", describeCall(*v.Problems[0].Call))
	}
	return ""
}

func describeCall(call analyze.Happening) string {
	name := cmp.Or(call.Name, "a foreign function")
	if len(call.Stack) > 0 {
		return name + " from " + spelling.Method(call.Stack[0])
	}
	return name
}

func describeStack(frames []string) string {
	return strings.Join(lists.Map(frames, spelling.Method), " < ")
}

func (p *page) culprit(c *analyze.Onset) {
	p.Heading("Culprit")
	lastGood, calls := "none; the damage is older than the first complete snapshot", phrase.NotRecorded
	if c.LastGood != nil {
		lastGood = phrase.Snapshot(c.LastGood)
	}
	if c.Calls != nil {
		var total uint64
		for _, call := range c.Calls {
			total += call.Count
		}
		calls = phrase.Count(total) + " in between"
	}
	p.Fields(render.Field{Name: "Last good", Value: lastGood},
		render.Field{Name: "First bad", Value: phrase.Snapshot(c.FirstBad)}, render.Field{Name: "Foreign calls", Value: calls})
	p.callsOrMarks("call", c.Calls)
	p.callsOrMarks("mark", c.Marks)
	if c.Unlisted > 0 {
		p.Note(fmt.Sprintf("... and %s more calls and marks; take snapshots more often.", phrase.Count(c.Unlisted)))
	}
	if !c.Complete {
		p.Paragraph("Events were lost in between, so the culprit may not be among these.")
	}
}

func (p *page) callsOrMarks(noun string, all []analyze.Happening) {
	shown, leftOut := render.Top(p.out, all, defaultRows)
	for _, h := range shown {
		facts := []string{noun}
		if h.ID != 0 {
			facts[0] += " " + phrase.Count(h.ID)
		}
		if h.Time != nil {
			facts = append(facts, "at "+phrase.Duration(*h.Time))
		}
		if h.Thread != nil {
			facts = append(facts, "on "+*h.Thread)
		}
		if h.Count > 1 {
			facts = append(facts, "and "+phrase.Count(h.Count-1)+" more like it")
		}
		it := render.Item{Label: cmp.Or(h.Name, "(no name)"), Text: strings.Join(facts, " ")}
		if len(h.Stack) > 0 {
			it.Details = []string{"from " + describeStack(h.Stack)}
		}
		p.Item(it)
	}
	p.leftOut(leftOut, noun)
}

// describeKeeping says whether the object of a problem is pinned, and who holds it.
func describeKeeping(problem analyze.Problem) string {
	if problem.Pinned == nil {
		return ""
	}
	text := "It is not pinned now"
	if *problem.Pinned {
		text = "It is pinned"
	}
	switch {
	case problem.Holder != nil && problem.OwnerTells:
		return text + ", and held by " + phrase.HolderField(*problem.Holder) + ". Its owner is " + phrase.AnyOwner(*problem.Owner) + "."
	case problem.Holder != nil:
		return text + ", and held by " + phrase.HolderField(*problem.Holder) + "."
	case problem.Owner != nil:
		return text + ", and held by " + phrase.Owner(problem.Owner) + "."
	}
	return text + ", and nothing that can be read holds it."
}

func problemItem(problem analyze.Problem, manySnapshots bool) render.Item {
	it := render.Item{Tone: render.Caution, Label: string(problem.Severity) + ": " + problem.Kind, Text: problem.Summary}
	if problem.Severity == analyze.SeverityError {
		it.Tone = render.Bad
	}
	if keeping := describeKeeping(problem); keeping != "" {
		it.Details = append(it.Details, keeping)
	}
	if place := placeOf(problem, manySnapshots); place != "" {
		it.Details = append(it.Details, place)
	}
	if call := problem.Call; call != nil && len(call.Stack) > 0 {
		it.Details = append(it.Details, "called from "+describeStack(call.Stack))
	}
	if len(problem.PinStack) > 0 {
		it.Details = append(it.Details, "pinned by "+describeStack(problem.PinStack))
	}
	return it
}

// placeOf says where and when a problem is, as far as its summary does not.
func placeOf(problem analyze.Problem, manySnapshots bool) string {
	var facts []string
	if problem.Address != 0 && !problem.SummaryHasAddress {
		object := "at " + problem.Address.String()
		if problem.Type != nil {
			object = spelling.Type(*problem.Type) + " " + object
		}
		facts = append(facts, object)
	}
	if problem.Block != nil {
		facts = append(facts, "block "+problem.Block.String())
	}
	if problem.Space != nil {
		facts = append(facts, "space "+*problem.Space)
	}
	switch {
	case problem.Time != nil:
		facts = append(facts, "at "+phrase.Duration(*problem.Time))
	case problem.Snapshot == nil || !manySnapshots:
	case *problem.Snapshot == *problem.LastSnapshot:
		facts = append(facts, fmt.Sprintf("snapshot %d", *problem.Snapshot))
	default:
		facts = append(facts, fmt.Sprintf("snapshots %d to %d", *problem.Snapshot, *problem.LastSnapshot))
	}
	return strings.Join(facts, ", ")
}

// problemCounts gives the true numbers, where the list above does not.
func (p *page) problemCounts(counts []analyze.ProblemCount, cut bool) {
	t := render.NewTable(render.FigureColumn("Seen"), render.TextColumn("Severity"), render.TextColumn("Kind"))
	for _, c := range counts {
		cut = cut || c.Unlisted > 0
		t.Add(phrase.Count(c.Count), string(c.Severity), c.Kind)
	}
	if cut {
		p.Table(t)
		p.Note("A problem that stays counts once in each snapshot.")
	}
}

func coverageOf(v *analyze.Verification) []render.Field {
	fields := []render.Field{
		{Name: "Input", Value: phrase.Subject(analyze.Subject{Runtime: v.Runtime, RuntimeDetails: v.RuntimeDetails})},
		{Name: "Scope", Value: string(v.Scope)},
		{Name: "Snapshots", Value: describeVerdicts(v.Snapshots)},
	}
	if v.Events != nil && *v.Events > 0 {
		fields = append(fields, render.Field{Name: "Events", Value: phrase.Count(*v.Events)})
	}
	if len(v.NotChecked) > 0 {
		fields = append(fields, render.Field{Name: "Not checked", Value: strings.Join(v.NotChecked, "; ")})
	}
	return fields
}

func describeVerdicts(snapshots []analyze.VerifiedSnapshot) string {
	if len(snapshots) == 0 {
		return "none"
	}
	tally := make(map[analyze.Soundness]int)
	var objects uint64
	for _, s := range snapshots {
		tally[s.Verdict]++
		if s.Verdict != analyze.SoundnessIncomplete {
			objects += s.Objects
		}
	}
	var parts []string
	for _, verdict := range []analyze.Soundness{analyze.SoundnessOK, analyze.SoundnessCorrupt, analyze.SoundnessIncomplete} {
		if tally[verdict] > 0 {
			parts = append(parts, phrase.Count(tally[verdict])+" "+string(verdict))
		}
	}
	text := words.And(parts)
	if only := &snapshots[0].SnapshotRef; len(snapshots) == 1 && only.Of > 1 {
		text += " (" + phrase.Snapshot(only) + ")"
	}
	if objects > 0 {
		text += ", with " + phrase.Plural(objects, "object")
	}
	return text
}
