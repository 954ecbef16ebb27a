package phrase

import (
	"fmt"
	"strings"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
	"github.com/heapsnap/heapsnap/internal/lists"
	"github.com/heapsnap/heapsnap/internal/words"
)

// A Finding is an analyze.Finding put into words.
type Finding struct {
	analyze.Finding
	Summary string `json:"summary"`
	Advice  string `json:"advice"`
	Command string `json:"command"` // a command that tells more
}

// Findings puts a heap's findings into words. The file is the argument that names
// the heap, for the commands that they suggest.
func Findings(findings []analyze.Finding, s analyze.Subject, file string) []Finding {
	return lists.Map(findings, func(f analyze.Finding) Finding {
		return Finding{f, summarize(f), advise(f, s.Runtime), nextCommand(f, file)}
	})
}

var severityTones = map[analyze.Severity]render.Tone{analyze.SeverityWarning: render.Caution, analyze.SeverityError: render.Bad}

// Tone returns the colour of a finding's severity.
func (f Finding) Tone() render.Tone { return severityTones[f.Severity] }

// NamedInBrief is how many methods or sources a finding names on the analyze page.
const NamedInBrief = 8

func summarize(f analyze.Finding) string {
	objects := fmt.Sprintf("%s (%s) %s", Plural(f.Objects, "pinned object"), Size(f.Bytes), fromSources(f.Sources))
	switch f.Kind {
	case analyze.PinnedLiteral:
		return summarizeLiterals(f)
	case analyze.OrphanPin:
		return fmt.Sprintf("%s %s.%s", objects,
			Verb(f.Objects, "is kept alive by nothing but its own handle", "are kept alive by nothing but their own handles"),
			trapsSentence(f))
	case analyze.GrowingPins:
		return fmt.Sprintf("Pins %s rose from %s to %s over %s, and are not being released.%s", fromSources(f.Sources),
			Count(f.Growth[0]), Count(f.Growth[len(f.Growth)-1]), Plural(len(f.Growth), "snapshot"), trapsSentence(f))
	case analyze.ScatteredPins:
		return fmt.Sprintf("%s %s %s open.", objects, Verb(f.Objects, "holds", "hold"), Size(f.Trapped()))
	case analyze.NurseryPressure:
		return fmt.Sprintf("%s %s %s of the %s nursery%s.", objects, Verb(f.Objects, "takes", "take"),
			Percent(f.Nursery.TakenBytes, f.Nursery.Bytes), Size(f.Nursery.Bytes), nurseryEffect(f.Nursery))
	}
	return summarizeUnexplained(f.Unexplained)
}

func nurseryEffect(n *analyze.Nursery) string {
	if n.CollectionFactor == nil {
		return ", and its largest gap is " + Size(n.LargestGapBytes) + ": new objects bypass it, and major collections replace minor ones"
	}
	return fmt.Sprintf(": roughly %.3g times as many minor collections", *n.CollectionFactor)
}

func trapsSentence(f analyze.Finding) string {
	if f.Trapped() == 0 {
		return ""
	}
	return fmt.Sprintf(" %s %s open.", Verb(f.Objects, "It holds", "They hold"), Size(f.Trapped()))
}

func summarizeLiterals(f analyze.Finding) string {
	noun := "literal"
	if f.MaybeInterned {
		noun = "literal or interned string"
	}
	text := Plural(f.Objects, noun)
	if f.Objects == 1 {
		text = fmt.Sprintf("One %s-byte %s", Count(f.Bytes), noun)
	}
	if len(f.Methods) > 0 {
		text += " of " + ListSome(f.Methods, 1)
	}
	if len(f.Methods) > 2 {
		text += " methods"
	}
	text += Verb(f.Objects, " is pinned", " are pinned")
	if f.Pins > f.Objects {
		text += " " + Plural(f.Pins, "time")
	}
	if f.Site != nil {
		text += " by " + *f.Site
	}
	if f.Trapped() > 0 {
		text += fmt.Sprintf(" and %s %s open", Verb(f.Objects, "holds", "hold"), Size(f.Trapped()))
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

// A cause goes unmentioned if it explains less than one part in minorCause.
const minorCause = 20

func summarizeUnexplained(u *analyze.Unexplained) string {
	var causes []string
	for _, cause := range u.Causes {
		text := Size(cause.Bytes) + " is " + causeWords[cause.Kind]
		if cause.Kind == analyze.CauseSweptHoles {
			text += " (" + strings.Join(cause.Spaces, ", ") + ")"
		}
		if cause.Bytes >= u.Bytes/minorCause {
			causes = append(causes, text)
		}
	}
	return words.And(causes) + "; pins are not the cause."
}

// Evidence gives the facts that a finding's summary has no room for. Most is how
// many methods or sources it may name.
func (f Finding) Evidence(most int) (lines []string) {
	if f.Kind == analyze.PinnedLiteral && f.Examples[0].Value != nil {
		values := lists.Map(f.Examples, func(o analyze.PinnedObject) string { return Value(o.Type, o.Value) })
		if more := f.Objects - uint64(len(values)); more > 0 {
			values = append(values, Count(more)+" more")
		}
		lines = append(lines, "Pinned: "+words.And(values)+".")
	}
	if len(f.Methods) > 2 {
		lines = append(lines, "Methods: "+ListSome(f.Methods, most)+".")
	}
	if f.Holes > 0 && f.Objects > 1 {
		costliest := f.Examples[0]
		lines = append(lines, fmt.Sprintf("The costliest is the %s at %s, with %s.",
			costliest.Type, costliest.Address, Known(costliest.TrappedBytes, Size)))
	}
	if gain := f.RecoveredBytes; gain != nil && *gain < f.Trapped()-f.Trapped()/10 {
		lines = append(lines, fmt.Sprintf("Other pins hold the same space: releasing only %s would gain %s.",
			Verb(f.Pins, "this pin", "these"), Size(*gain)))
	}
	if len(f.Growth) > 0 {
		counts := lists.Map(f.Growth, Count[uint64])
		if len(counts) > 2*NamedInBrief {
			counts = append(append(counts[:NamedInBrief/2:NamedInBrief/2], "..."), counts[len(counts)-NamedInBrief/2:]...)
		}
		lines = append(lines, "Pins in each snapshot: "+strings.Join(counts, ", ")+".")
	}
	if f.Nursery != nil && len(f.Nursery.Shares) > 1 {
		shares := lists.Map(f.Nursery.Shares, func(s analyze.NurseryShare) string { return Source(s.Source) + " " + Size(s.TakenBytes) })
		lines = append(lines, "Taken by "+ListSome(shares, most)+".")
	}
	if f.Oldest != nil && *f.Oldest > 0 {
		lines = append(lines, "The oldest pin's age is "+Age(*f.Oldest, f.AgeAtLeast)+".")
	}
	if len(lines) > 1 {
		return []string{strings.Join(lines, " ")}
	}
	return lines
}

func nextCommand(f analyze.Finding, file string) string {
	switch f.Kind {
	case analyze.PinnedLiteral, analyze.OrphanPin:
		return Command("pins", file, "--list", "--where", f.Selector)
	case analyze.GrowingPins:
		return Command("paths", file, "--where", f.Selector)
	case analyze.ScatteredPins:
		return Command("frag", file, "--unpin", f.Selector)
	case analyze.NurseryPressure:
		return Command("pins", file, "--where", f.Selector)
	}
	return Command("frag", file)
}
