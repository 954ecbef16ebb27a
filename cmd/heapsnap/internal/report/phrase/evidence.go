package phrase

import (
	"fmt"
	"slices"
	"strings"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/internal/lists"
	"github.com/heapsnap/heapsnap/internal/spelling"
	"github.com/heapsnap/heapsnap/internal/words"
)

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
			spelling.Type(costliest.Type), costliest.Address, Known(costliest.TrappedBytes, Size)))
	}
	lines = append(lines, useOfPins(f.Finding, most)...)
	if f.Blockers != nil {
		lines = append(lines, blocked(f.Finding))
	} else if gain := f.RecoveredBytes; gain != nil && *gain < f.Trapped()-f.Trapped()/10 {
		lines = append(lines, fmt.Sprintf("Other pins hold the same space: releasing only %s would gain %s.",
			Verb(f.Pins, "this pin", "these"), Size(*gain)))
	}
	if len(f.Growth) > 0 {
		lines = append(lines, "Pins in each snapshot: "+series(f.Growth, Count[uint64])+".")
	}
	if f.HeapGrowth != nil {
		lines = append(lines, heapGrowthEvidence(f.HeapGrowth, most)...)
	}
	if f.Unexplained != nil && len(f.Unexplained.Causes[0].Growth) > 0 {
		lines = append(lines, "In each snapshot: "+series(f.Unexplained.Causes[0].Growth, Size)+".")
	}
	if f.Nursery != nil && len(f.Nursery.Shares) > 1 {
		shares := lists.Map(f.Nursery.Shares, func(s analyze.NurseryShare) string { return Source(s.Source) + " " + Size(s.TakenBytes) })
		lines = append(lines, "Taken by "+listSources(shares, most)+".")
	}
	if f.Oldest != nil && *f.Oldest > 0 {
		lines = append(lines, "The oldest pin's age is "+Age(*f.Oldest, f.AgeAtLeast)+".")
	}
	if len(lines) > 1 {
		return []string{strings.Join(lines, " ")}
	}
	return lines
}

// series lists a figure of each snapshot, without the middle of a long list.
func series(figures []uint64, format func(uint64) string) string {
	texts := lists.Map(figures, format)
	if len(texts) > 2*NamedInBrief {
		texts = append(append(texts[:NamedInBrief/2:NamedInBrief/2], "..."), texts[len(texts)-NamedInBrief/2:]...)
	}
	return strings.Join(texts, ", ")
}

// useOfPins says what is known of how a finding's pins were made and are held.
func useOfPins(f analyze.Finding, most int) (lines []string) {
	if f.PendingIO != "" {
		lines = append(lines, pendingSentence(f))
	}
	if f.Finalizer != nil && f.Kind != analyze.FinalizerPins {
		lines = append(lines, fmt.Sprintf("%s undisposed objects of %s wait in the finalizer queue, and may hold as many of these handles.",
			Count(f.Finalizer.Waiting), spelling.Type(f.Finalizer.Type)))
	} else if f.Finalizer != nil {
		lines = append(lines, fmt.Sprintf("%s of that type %s in the finalizer queue.",
			Plural(f.Finalizer.Waiting, "object"), Verb(f.Finalizer.Waiting, "waits", "wait")))
	}
	if f.OrphanType != "" && !f.Brief {
		lines = append(lines, Verb(f.Objects, "It is of type ", "They are of type ")+spelling.Type(f.OrphanType)+".")
	}
	switch {
	case !slices.Contains(f.Also, analyze.OrphanPin):
	case f.Orphans == f.Objects:
		lines = append(lines, Verb(f.Orphans, "Nothing but its own handle keeps it alive.", "Nothing but their own handles keeps them alive."))
	default:
		lines = append(lines, fmt.Sprintf("%s of them %s.", Count(f.Orphans),
			Verb(f.Orphans, "is kept alive by nothing but its own handle", "are kept alive by nothing but their own handles")))
	}
	if len(f.Sizes) > 0 && !f.Brief {
		lines = append(lines, sizesSentence(f))
	}
	if len(f.Parts) > 1 && !f.Steady && !f.Brief && f.Kind != analyze.PinnedLiteral && f.Nursery == nil {
		lines = append(lines, whereFrom(f, most)...)
	}
	return lines
}

// sizesSentence gives the one clue that orphans without a site have.
func sizesSentence(f analyze.Finding) string {
	switch first := f.Sizes[0]; {
	case first.Objects == f.Objects:
		return "Each takes " + Plural(first.Size, "byte") + " with its header."
	case len(f.Sizes) == 1:
		return Count(first.Objects) + " of them take " + Plural(first.Size, "byte") + " each, with the header."
	}
	sizes := lists.Map(f.Sizes, func(common analyze.SizeCount) string {
		return Count(common.Objects) + " take " + Plural(common.Size, "byte")
	})
	return "With the header, " + words.And(sizes) + ", so more than one place may lose them."
}

// whereFrom says where the pins of a finding with several sources come from.
func whereFrom(f analyze.Finding, most int) (lines []string) {
	var parts []analyze.SourceCount
	var older uint64
	for _, part := range f.Parts {
		if part.Like != "" && f.Site != nil {
			older += part.Objects
		} else {
			parts = append(parts, part)
		}
	}
	if len(parts) > 1 {
		lines = append(lines, "From "+listSources(lists.Map(parts, Counted), most)+".")
	}
	if older > 0 {
		lines = append(lines, Count(older)+Verb(older, " of them is older than the recording and has no stack, but it looks like the rest.",
			" of them are older than the recording and have no stack, but they look like the rest."))
	}
	return lines
}

// blocked says why releasing a finding's pins gains little, and what else must go.
func blocked(f analyze.Finding) string {
	text := fmt.Sprintf("Releasing only %s gains %s", Verb(f.Pins, "this pin", "these"), Size(*f.RecoveredBytes))
	if len(f.Blockers.Sources) == 0 {
		return text + " for now: pins that come and go hold the same space."
	}
	return fmt.Sprintf("%s, because other pins hold the same space. To gain %s, also release those of %s.",
		text, Size(f.Blockers.RecoveredBytes), listSources(lists.Map(f.Blockers.Sources, Counted), 2))
}

// BeyondHeadline is Evidence without what a headline about the finding has said.
func (f Finding) BeyondHeadline(most int) []string {
	f.PendingIO = ""
	if f.Blockers != nil {
		f.Blockers, f.RecoveredBytes = nil, nil
	}
	return f.Evidence(most)
}
