package report

import (
	"fmt"
	"strings"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/internal/words"
)

// A finding is an analyze.Finding put into words.
type finding struct {
	analyze.Finding
	Summary string `json:"summary"`
	Advice  string `json:"advice"`
	Command string `json:"command"` // that digs further
}

// explain words the findings of a heap. The file is the argument that names it.
func explain(findings []analyze.Finding, s analyze.Subject, file string) []finding {
	return mapped(findings, func(f analyze.Finding) finding {
		return finding{f, summarize(f), advise(f, s.Runtime), nextCommand(f, file)}
	})
}

var severityTones = map[analyze.Severity]tone{analyze.SeverityWarning: caution, analyze.SeverityError: bad}

// namedInBrief is how many methods or sources a finding names on the analyze page.
const namedInBrief = 8

func (p *page) finding(f finding, most int) { p.item(findingItem(f, most)) }

func findingItem(f finding, most int) item {
	return item{
		tone: severityTones[f.Severity], label: fmt.Sprintf("%s: %s", f.Severity, f.Kind), text: f.Summary,
		details: append(evidence(f.Finding, most), f.Advice), command: f.Command,
	}
}

func summarize(f analyze.Finding) string {
	objects := fmt.Sprintf("%s (%s) %s", plural(f.Objects, "pinned object"), size(f.Bytes), whence(f.Sources))
	switch f.Kind {
	case analyze.PinnedLiteral:
		return summarizeLiterals(f)
	case analyze.OrphanPin:
		return fmt.Sprintf("%s %s.%s", objects,
			verb(f.Objects, "is kept alive by nothing but its own handle", "are kept alive by nothing but their own handles"), trapsSentence(f))
	case analyze.GrowingPins:
		return fmt.Sprintf("Pins %s rose from %s to %s over %s, and are not being released.%s", whence(f.Sources),
			count(f.Growth[0]), count(f.Growth[len(f.Growth)-1]), plural(len(f.Growth), "snapshot"), trapsSentence(f))
	case analyze.ScatteredPins:
		return fmt.Sprintf("%s %s %s open.", objects, verb(f.Objects, "holds", "hold"), size(f.Trapped()))
	case analyze.NurseryPressure:
		return fmt.Sprintf("%s %s %s of the %s nursery%s.", objects, verb(f.Objects, "takes", "take"),
			percent(f.Nursery.TakenBytes, f.Nursery.Bytes), size(f.Nursery.Bytes), nurseryEffect(f.Nursery))
	}
	return summarizeUnexplained(f.Unexplained)
}

func nurseryEffect(n *analyze.Nursery) string {
	if n.CollectionFactor == nil {
		return ", and its largest gap is " + size(n.LargestGapBytes) + ": new objects bypass it, and major collections replace minor ones"
	}
	return fmt.Sprintf(": roughly %.3g times as many minor collections", *n.CollectionFactor)
}

func trapsSentence(f analyze.Finding) string {
	if f.Trapped() == 0 {
		return ""
	}
	return fmt.Sprintf(" %s %s open.", verb(f.Objects, "It holds", "They hold"), size(f.Trapped()))
}

func summarizeLiterals(f analyze.Finding) string {
	noun := "literal"
	if f.MaybeInterned {
		noun = "literal or interned string"
	}
	text := plural(f.Objects, noun)
	if f.Objects == 1 {
		text = fmt.Sprintf("One %s-byte %s", count(f.Bytes), noun)
	}
	if len(f.Methods) > 0 {
		text += " of " + listSome(f.Methods, 1)
	}
	if len(f.Methods) > 2 {
		text += " methods"
	}
	text += verb(f.Objects, " is pinned", " are pinned")
	if f.Pins > f.Objects {
		text += " " + plural(f.Pins, "time")
	}
	if f.Site != nil {
		text += " by " + *f.Site
	}
	if f.Trapped() > 0 {
		text += fmt.Sprintf(" and %s %s open", verb(f.Objects, "holds", "hold"), size(f.Trapped()))
	}
	return text + "."
}

var causeWords = map[analyze.CauseKind]string{
	analyze.CauseGarbage:      "garbage",
	analyze.CauseSweptHoles:   "swept holes in a space that is never compacted",
	analyze.CauseNotCompacted: "free space that the last collection did not compact",
	analyze.CauseSparseBlocks: "free slots in sparse blocks",
	analyze.CauseRuntimePins:  "held by the runtime's own pins",
}

// minorCause is the fraction, as a divisor, under which a cause goes unmentioned.
const minorCause = 20

func summarizeUnexplained(u *analyze.Unexplained) string {
	var causes []string
	for _, cause := range u.Causes {
		text := size(cause.Bytes) + " is " + causeWords[cause.Kind]
		if cause.Kind == analyze.CauseSweptHoles {
			text += " (" + strings.Join(cause.Spaces, ", ") + ")"
		}
		if cause.Bytes >= u.Bytes/minorCause {
			causes = append(causes, text)
		}
	}
	return words.And(causes) + "; pins are not the cause."
}

// evidence is what the summary has no room for.
func evidence(f analyze.Finding, most int) (lines []string) {
	if f.Kind == analyze.PinnedLiteral && f.Examples[0].Value != nil {
		values := mapped(f.Examples, func(o analyze.PinnedObject) string { return describeValue(o.Type, o.Value) })
		if more := f.Objects - uint64(len(values)); more > 0 {
			values = append(values, count(more)+" more")
		}
		lines = append(lines, "Pinned: "+words.And(values)+".")
	}
	if len(f.Methods) > 2 {
		lines = append(lines, "Methods: "+listSome(f.Methods, most)+".")
	}
	if f.Holes > 0 && f.Objects > 1 {
		costliest := f.Examples[0]
		lines = append(lines, fmt.Sprintf("The costliest is the %s at %s, with %s.", costliest.Type, costliest.Address, known(costliest.TrappedBytes, size)))
	}
	if gain := f.RecoveredBytes; gain != nil && *gain < f.Trapped()-f.Trapped()/10 {
		lines = append(lines, fmt.Sprintf("Other pins hold the same space: releasing only %s would gain %s.", verb(f.Pins, "this pin", "these"), size(*gain)))
	}
	if len(f.Growth) > 0 {
		counts := mapped(f.Growth, count[uint64])
		if len(counts) > 2*namedInBrief {
			counts = append(append(counts[:namedInBrief/2:namedInBrief/2], "..."), counts[len(counts)-namedInBrief/2:]...)
		}
		lines = append(lines, "Pins in each snapshot: "+strings.Join(counts, ", ")+".")
	}
	if f.Nursery != nil && len(f.Nursery.Shares) > 1 {
		shares := mapped(f.Nursery.Shares, func(s analyze.NurseryShare) string { return describeSource(s.Source) + " " + size(s.TakenBytes) })
		lines = append(lines, "Taken by "+listSome(shares, most)+".")
	}
	if f.Oldest != nil && *f.Oldest > 0 {
		lines = append(lines, "The oldest pin's age is "+describeAge(*f.Oldest, f.AgeAtLeast)+".")
	}
	if len(lines) > 1 {
		return []string{strings.Join(lines, " ")}
	}
	return lines
}

func nextCommand(f analyze.Finding, file string) string {
	switch f.Kind {
	case analyze.PinnedLiteral, analyze.OrphanPin:
		return commandLine("pins", file, "--list", "--where", f.Selector)
	case analyze.GrowingPins:
		return commandLine("paths", file, "--where", f.Selector)
	case analyze.ScatteredPins:
		return commandLine("frag", file, "--unpin", f.Selector)
	case analyze.NurseryPressure:
		return commandLine("pins", file, "--where", f.Selector)
	}
	return commandLine("frag", file)
}

// Leaks shows a heap's findings. The file is the argument that names the heap.
func Leaks(out Output, result analyze.Findings, file string) error {
	findings, leftOut := top(out, explain(result.Findings, result.Subject, file), defaultRows)
	return show(out, struct {
		analyze.Findings
		List []finding `json:"findings"`
	}{result, findings}, func(p *page) {
		if p.unanswerable(result.Subject, "leaks", false) {
			return
		}
		if len(findings) == 0 {
			p.lead(good, "No findings.")
		} else {
			p.lead(neutral, plural(len(result.Findings), "finding")+", the worst first.")
		}
		for _, f := range findings {
			p.finding(f, len(f.Methods)+len(f.Sources))
		}
		p.leftOut(leftOut, "finding")
		p.notes(result.Notes)
	})
}
