package phrase

import (
	"fmt"
	"strings"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
	"github.com/heapsnap/heapsnap/internal/lists"
	"github.com/heapsnap/heapsnap/internal/spelling"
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
		return Finding{f, summarize(f), advise(f, s.Runtime), nextCommand(f, s, file)}
	})
}

var severityTones = map[analyze.Severity]render.Tone{analyze.SeverityWarning: render.Caution, analyze.SeverityError: render.Bad}

// Tone returns the colour of a finding's severity.
func (f Finding) Tone() render.Tone { return severityTones[f.Severity] }

// NamedInBrief is how many methods or sources a finding names on the analyze page.
const NamedInBrief = 8

func summarize(f analyze.Finding) string {
	switch {
	case f.Unexplained != nil:
		return summarizeUnexplained(f.Unexplained)
	case f.HeapGrowth != nil:
		return summarizeHeapGrowth(f.HeapGrowth)
	case f.Kind == analyze.PinnedLiteral:
		return summarizeLiterals(f)
	case f.Kind == analyze.LargePool:
		return summarizePool(f)
	}
	objects := fmt.Sprintf("%s (%s)%s", Plural(f.Objects, "pinned object"), Size(f.Bytes), whose(f))
	switch f.Kind {
	case analyze.OrphanPin:
		return fmt.Sprintf("%s %s.%s", objects,
			Verb(f.Objects, "is kept alive by nothing but its own handle", "are kept alive by nothing but their own handles"), costSentence(f))
	case analyze.FinalizerPins:
		return fmt.Sprintf("%s %s released only by the finalizer of %s, which was not disposed.%s", objects, Verb(f.Objects, "is", "are"),
			spelling.Type(f.Finalizer.Type), costSentence(f))
	case analyze.GrowingPins:
		return fmt.Sprintf("%s are not being released: their pins rose from %s to %s over %s.%s", objects,
			Count(f.Growth[0]), Count(f.Growth[len(f.Growth)-1]), Plural(len(f.Growth), "snapshot"), costSentence(f))
	case analyze.NurseryPressure:
		return fmt.Sprintf("%s %s %s.", objects, Verb(f.Objects, "takes", "take"), nurseryShare(f.Nursery))
	}
	text := fmt.Sprintf("%s %s %s open", objects, Verb(f.Objects, "holds", "hold"), Size(f.Trapped()))
	switch {
	case f.Brief:
		return text + " for the moment: such pins are released all the time."
	case f.Turnover:
		return text + ", although they do not leak: their number is level, and each is soon released."
	case f.Steady:
		return text + ". That is a fixed cost, since " + Verb(f.Objects, "it was", "they were") + " pinned all along."
	}
	return text + "."
}

func summarizePool(f analyze.Finding) string {
	text := fmt.Sprintf("A pool of %s%s takes %s", Plural(f.Objects, "pinned buffer"), whose(f), Size(f.Bytes))
	if f.Pool.Framework {
		text = fmt.Sprintf("%s keeps %s in %s", Capitalized(poolName(f)), Size(f.Bytes), Plural(f.Objects, "pinned buffer"))
	}
	text += fmt.Sprintf(": %s of the heap's objects.", Percent(f.Bytes, f.Pool.HeapBytes))
	switch idle := f.Pool.IdleBytes; {
	case idle == nil:
		return text
	case *idle == f.Bytes:
		return text + " All of it is idle."
	case *idle == 0:
		return text + " All of it is in use."
	}
	return fmt.Sprintf("%s %s of it is idle.", text, Size(*f.Pool.IdleBytes))
}

func poolName(f analyze.Finding) string {
	typ := spelling.Type(f.Examples[0].Holder.Type)
	if isKestrels(f) {
		return "Kestrel's pool, " + typ + ","
	}
	return "the pool " + typ
}

func nurseryShare(n *analyze.Nursery) string {
	return fmt.Sprintf("%s of the %s nursery%s", Percent(n.TakenBytes, n.Bytes), Size(n.Bytes), nurseryEffect(n))
}

func nurseryEffect(n *analyze.Nursery) string {
	if n.CollectionFactor == nil {
		return ", and its largest gap is " + Size(n.LargestGapBytes) + ": new objects bypass it, and major collections replace minor ones"
	}
	return fmt.Sprintf(": roughly %.3g times as many minor collections", *n.CollectionFactor)
}

// costSentence says what the pins cost, if anything.
func costSentence(f analyze.Finding) string {
	var costs []string
	if f.Trapped() > 0 {
		costs = append(costs, Verb(f.Objects, "holds ", "hold ")+Size(f.Trapped())+" open")
	}
	if f.Nursery != nil {
		costs = append(costs, Verb(f.Objects, "takes ", "take ")+nurseryShare(f.Nursery))
	}
	if len(costs) == 0 {
		return ""
	}
	return Verb(f.Objects, " It ", " They ") + words.And(costs) + "."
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
		text += " by " + spelling.Method(*f.Site)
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
	analyze.CauseEmptyBlocks:  "committed but unused, more than the allocation budget explains",
	analyze.CauseNative:       "native memory, outside the collector's heap",
	analyze.CauseStacks:       "threads' stacks",
	analyze.CauseCode:         "generated code",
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
	if u.OfBytes != nil {
		return "Of " + Size(*u.OfBytes) + " in all, " + words.And(causes) + "; pins are not the cause."
	}
	return words.And(causes) + "; pins are not the cause."
}

// nextCommand chooses exactly the finding's pins.
func nextCommand(f analyze.Finding, s analyze.Subject, file string) string {
	command, flags := "pins", []string{"--list", "--where", f.WrittenSelector}
	switch {
	case f.Unexplained != nil && f.Unexplained.OfBytes != nil:
		return commandForCause(f.Unexplained.Causes[0].Kind, file)
	case f.HeapGrowth != nil && f.HeapGrowth.KeptBy != nil:
		command, flags = "paths", []string{"--all", "--where", f.HeapGrowth.KeptBy.Selector}
	case f.HeapGrowth != nil:
		command, flags = "top", []string{"--by", "holder", "--where", f.HeapGrowth.Selector}
	case f.Pins == 0:
		return Command("frag", file)
	case f.Kind == analyze.GrowingPins && f.Orphans < f.Objects, f.Kind == analyze.LargePool:
		command, flags = "paths", flags[1:]
	case f.Kind == analyze.ScatteredPins:
		command, flags = "frag", []string{"--unpin", f.WrittenSelector}
	case f.Kind == analyze.NurseryPressure:
		flags = flags[1:]
	}
	for _, prefix := range s.Library.Prefixes() {
		flags = append(flags, "--library", prefix)
	}
	return Command(command, file, flags...)
}
