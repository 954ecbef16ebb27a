package phrase

import (
	"slices"
	"strconv"
	"strings"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
	"github.com/heapsnap/heapsnap/internal/lists"
	"github.com/heapsnap/heapsnap/internal/spelling"
	"github.com/heapsnap/heapsnap/internal/words"
)

// Source names where some pins come from: their site and caller, their holders, their
// owner or their type.
func Source(s analyze.Source) string {
	text := sourceName(s)
	if s.Like != "" {
		text += " (older, like those of " + spelling.Method(s.Like) + ")"
	}
	return text
}

func sourceName(s analyze.Source) string {
	switch {
	case s.Key == analyze.KeySite && s.Caller != "":
		return spelling.Method(s.Name) + ", called by " + spelling.Method(s.Caller)
	case s.Key == analyze.KeySite:
		return spelling.Method(s.Name)
	case s.Key == analyze.KeyHolder:
		return heldWithin(s)
	case s.Key == analyze.KeyThread:
		return Owner(&analyze.Owner{Kind: analyze.OwnerThread, Name: s.Name})
	case s.OnMethod:
		return "method " + s.Name
	case s.Key == analyze.KeyOwner:
		return Owner(&analyze.Owner{Kind: s.OwnerKind, Name: s.Name})
	case s.Finalizer != "":
		return spelling.Type(s.Name) + " of undisposed " + spelling.Type(s.Finalizer)
	case s.OwnerKind == analyze.OwnerNone:
		return "orphaned " + spelling.Type(s.Name)
	}
	return spelling.Type(s.Name)
}

// heldWithin names a source by its holders: "Acme.PinnedBuffer of Shop.Session".
func heldWithin(s analyze.Source) string {
	text := typeAndField(s.Name, s.Field)
	if s.Within != "" {
		text += " of " + spelling.Type(s.Within)
	}
	switch s.OwnerKind {
	case "":
		return text
	case analyze.OwnerFinalizer:
		return text + " in the finalizer queue"
	}
	return text + " in " + Owner(&analyze.Owner{Kind: s.OwnerKind, Name: s.OwnerName})
}

// Counted names a source with the number of its objects.
func Counted(part analyze.SourceCount) string {
	return Source(part.Source) + " (" + Plural(part.Objects, "object") + ")"
}

// Sources names the first few of some sources, each with its objects.
func Sources(parts []analyze.SourceCount) string {
	return listSources(lists.Map(parts, Counted), NamedInBrief)
}

// listSources joins names that may have commas of their own.
func listSources(names []string, most int) string {
	if len(names) > most+1 {
		names = append(names[:most:most], Count(len(names)-most)+" more")
	}
	if len(names) > 1 && slices.ContainsFunc(names, func(name string) bool { return strings.Contains(name, ",") }) {
		return strings.Join(names[:len(names)-1], "; ") + "; and " + names[len(names)-1]
	}
	return words.And(names)
}

// whose completes "12 pinned objects". It gives the holders, or else the site, or else
// the sources. The text starts with a space or a comma.
func whose(f analyze.Finding) string {
	isOne := len(f.Sources) == 1 || f.Site != nil
	switch first := f.Sources[0]; {
	case isOne && len(f.Holders) > 0 && (first.Key == analyze.KeyHolder || f.Site != nil && f.EachHeld):
		return heldBy(f)
	case f.Site != nil:
		return " from " + spelling.Method(*f.Site)
	case !isOne:
		return " from " + listSources(lists.Map(f.Sources, Source), 2)
	case first.Key == analyze.KeyType:
		return " of type " + spelling.Type(first.Name)
	}
	return " held by " + Source(f.Sources[0])
}

// heldBy names the nearest two holders: ", each held by an Acme.Buffer of a Shop.Session,".
func heldBy(f analyze.Finding) string {
	text, source := withArticle(HolderField(f.Holders[0])), f.Sources[0]
	if len(f.Holders) > 1 {
		text += " of " + withArticle(HolderField(f.Holders[1]))
	}
	if further := source.Within; further != "" && (len(f.Holders) < 2 || further != f.Holders[1].Type) {
		text += " within " + withArticle(spelling.Type(further))
	}
	if source.Key == analyze.KeyHolder && source.OwnerName != "" {
		text += " in " + Owner(&analyze.Owner{Kind: source.OwnerKind, Name: source.OwnerName})
	}
	switch {
	case f.Objects == 1:
		return " held by " + text
	case f.EachHeld:
		return ", each held by " + text + ","
	}
	return ", most of them held by " + text + ","
}

// HolderField names a holder by its type, with the field where that is known.
func HolderField(h analyze.Holder) string {
	if h.Field == nil {
		return spelling.Type(h.Type)
	}
	return typeAndField(h.Type, *h.Field)
}

func typeAndField(typ, field string) string {
	switch {
	case field == "":
		return spelling.Type(typ)
	case spelling.IsStateMachine(typ):
		// The runtime keeps the method's variables in a field of its own.
		return spelling.Type(typ) + " (field " + strings.TrimPrefix(spelling.Field(field), "StateMachine.") + ")"
	}
	return spelling.Type(typ) + " (field " + spelling.Field(field) + ")"
}

func withArticle(name string) string {
	if strings.ContainsAny(name[:min(len(name), 1)], "AEIOaeio") {
		return "an " + name
	}
	return "a " + name
}

// Frame names a method, with its file and line where those are known.
func Frame(f analyze.Frame) string {
	if place := Place(f); place != "" {
		return spelling.Method(f.Method) + " (" + place + ")"
	}
	return spelling.Method(f.Method)
}

// Place returns "File.cs:8", or as much of that as is known.
func Place(f analyze.Frame) string {
	switch {
	case f.File == nil:
		return ""
	case f.Line == nil:
		return *f.File
	}
	return *f.File + ":" + strconv.Itoa(*f.Line)
}

// usualCalls is how many frames a finding shows, unless its caller is further out.
const usualCalls = 3

// Calls writes where a finding's pins were made, a frame a line, in columns.
func (f Finding) Calls() (lines []string) {
	caller := slices.IndexFunc(f.Stack, func(frame analyze.Frame) bool { return frame.Method == f.Sources[0].Caller })
	frames := f.Stack[:min(len(f.Stack), max(usualCalls, caller+1))]
	methods := render.Aligned(lists.Map(frames, func(frame analyze.Frame) string { return spelling.Method(frame.Method) }))
	for i, frame := range frames {
		label := "called by  "
		if i == 0 {
			label = "pinned in  "
		}
		lines = append(lines, strings.TrimSpace(label+methods[i]+"  "+Place(frame)))
	}
	return lines
}
