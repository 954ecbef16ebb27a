package report

import (
	"cmp"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/internal/words"
)

var runtimeNames = map[string]string{"dotnet": ".NET", "mono": "Mono", "spur": "Spur", "sim": "simulator"}

func runtimeName(runtime string) string {
	return cmp.Or(runtimeNames[runtime], runtime, "unknown runtime")
}

// describeSubject names the runtime and the snapshot in one phrase.
func describeSubject(s analyze.Subject) string {
	text := runtimeName(s.Runtime)
	if s.RuntimeDetails != "" {
		text += " (" + s.RuntimeDetails + ")"
	}
	if s.Snapshot != nil && s.Snapshot.Of > 1 {
		text += ", " + describeSnapshot(s.Snapshot)
	}
	return text
}

func describeSnapshot(s *analyze.SnapshotRef) string {
	text := fmt.Sprintf("snapshot %d of %d", s.Number, s.Of)
	if s.Label != "" {
		text += fmt.Sprintf(" %q", s.Label)
	}
	if s.Time != nil {
		text += " at " + duration(*s.Time)
	}
	if s.Shutdown {
		text += ", taken during shutdown"
	}
	return text
}

func isWhole(s analyze.Subject) bool { return s.Snapshot != nil && s.Snapshot.Complete }

// unanswerable says why there is no answer, and reports whether that is so. The
// topic is plural, and needs a whole snapshot unless partialServes.
func (p *page) unanswerable(s analyze.Subject, topic string, partialServes bool) bool {
	switch {
	case s.Snapshot == nil:
		p.lead(bad, "The input has no heap snapshot, so its "+topic+" are unknown.")
		return true
	case !s.Snapshot.Complete && !partialServes:
		p.lead(bad, "The snapshot is incomplete, so its "+topic+" are unknown.")
		return true
	}
	p.markIncomplete(s.Status)
	return false
}

// markIncomplete keeps a report from passing for whole where its warnings are
// not seen, as in a saved file.
func (p *page) markIncomplete(status analyze.Status) {
	if !status.Complete {
		p.lead(caution, "The input is incomplete; this is what could be read.")
	}
}

func atLeast(s analyze.Subject) string {
	if isWhole(s) {
		return ""
	}
	return "at least "
}

func describeOwner(owner *analyze.Owner) string {
	switch {
	case owner == nil:
		return "-"
	case owner.Kind == analyze.OwnerNone:
		return "nothing but its pin"
	case owner.Kind == analyze.OwnerMethod:
		return "literal of " + owner.Name
	case owner.Kind == analyze.OwnerPin, strings.HasPrefix(strings.ToLower(owner.Name), string(owner.Kind)+" "):
		return owner.Name
	}
	return strings.TrimSpace(string(owner.Kind) + " " + owner.Name)
}

// describeSource is a noun phrase for some pins.
func describeSource(s analyze.Source) string {
	switch {
	case s.Key == analyze.KeySite:
		return s.Name
	case s.Key == analyze.KeyThread:
		return describeOwner(&analyze.Owner{Kind: analyze.OwnerThread, Name: s.Name})
	case s.Key == analyze.KeyOwner:
		return describeOwner(&analyze.Owner{Kind: s.OwnerKind, Name: s.Name})
	case s.OwnerKind == analyze.OwnerNone:
		return "orphaned " + s.Name
	}
	return s.Name
}

// whence completes "12 pinned objects ...".
func whence(sources []analyze.Source) string {
	if len(sources) != 1 {
		return "from " + listSome(mapped(sources, describeSource), 2)
	}
	switch s := sources[0]; s.Key {
	case analyze.KeySite:
		return "from " + s.Name
	case analyze.KeyOwner:
		return "held by " + describeSource(s)
	default:
		return "of type " + s.Name
	}
}

// listSome joins the first few names, and counts the rest.
func listSome(names []string, most int) string {
	if len(names) > most+1 {
		names = append(names[:most:most], count(len(names)-most)+" more")
	}
	return words.And(names)
}

func mapped[T, U any](items []T, convert func(T) U) []U {
	if items == nil {
		return nil
	}
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// verb agrees with a count: verb(1, "holds", "hold").
func verb(n uint64, singular, plural string) string {
	if n == 1 {
		return singular
	}
	return plural
}

func describeAge(age time.Duration, atLeast bool) string {
	if atLeast {
		return "at least " + duration(age)
	}
	return duration(age)
}

// longestPreview is how much of a string a table or a sentence shows.
const longestPreview = 40

func describeValue(typ string, value *string) string {
	if value == nil {
		return typ
	}
	if runes := []rune(*value); len(runes) > longestPreview {
		return typ + ` "` + string(runes[:longestPreview]) + `"...`
	}
	return typ + ` "` + *value + `"`
}

func capitalized(text string) string {
	_, first := utf8.DecodeRuneInString(text)
	return strings.ToUpper(text[:first]) + text[first:]
}

// describePins gives the application's pins in one phrase.
func describePins(s analyze.Subject, pins *analyze.PinCounts) string {
	if pins.Objects == 0 && !isWhole(s) {
		return "unknown: the part that was read has none, but pins may be in the rest"
	}
	text := "none of the application's"
	if pins.Objects > 0 {
		kinds := mapped(pins.Kinds, func(k analyze.KindCount) string { return plural(k.Pins, k.Kind+" pin") })
		text = fmt.Sprintf("%s%s, %s, by %s", atLeast(s), plural(pins.Objects, "object"), size(pins.Bytes), words.And(kinds))
	}
	return text
}

// describeOtherPins gives the pinned objects that are never the application's leak.
func describeOtherPins(pins *analyze.PinCounts) string {
	var others []string
	if pins.RuntimeObjects > 0 {
		others = append(others, plural(pins.RuntimeObjects, "object")+" pinned by the runtime")
	}
	if pins.CollectableObjects > 0 {
		others = append(others, plural(pins.CollectableObjects, "collectable object")+" (pinned but unreachable)")
	}
	return words.And(others)
}
