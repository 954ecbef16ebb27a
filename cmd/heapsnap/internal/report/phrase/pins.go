package phrase

import (
	"fmt"
	"time"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
	"github.com/heapsnap/heapsnap/internal/lists"
	"github.com/heapsnap/heapsnap/internal/spelling"
	"github.com/heapsnap/heapsnap/internal/words"
)

// Owner names what keeps an object alive, such as "static Cache.Items".
func Owner(owner *analyze.Owner) string {
	switch {
	case owner == nil:
		return render.Unknown
	case owner.Kind == analyze.OwnerNone:
		return "nothing but its pin"
	case owner.Kind == analyze.OwnerMethod:
		return "literal of " + owner.Name
	}
	spelled := *owner
	switch owner.Kind {
	case analyze.OwnerStatic:
		spelled.Name = spelling.Field(owner.Name)
	case analyze.OwnerThread:
		spelled.Name = spelling.Method(owner.Name)
	}
	return spelled.Label()
}

// Age writes a pin's age, which may be only a lower bound.
func Age(age time.Duration, atLeast bool) string {
	if atLeast {
		return "at least " + Duration(age)
	}
	return Duration(age)
}

// longestPreview is how many columns of a string a table or a sentence shows.
const longestPreview = 40

// Value writes an object's type, and the start of its text if that is known.
func Value(typ string, value *string) string {
	typ = spelling.Type(typ)
	if value == nil {
		return typ
	}
	if start, cut := render.Cut(*value, longestPreview); cut {
		return typ + ` "` + start + `"...`
	}
	return typ + ` "` + *value + `"`
}

// Pins gives the application's pins in one phrase.
func Pins(s analyze.Subject, pins *analyze.PinCounts) string {
	if pins.Objects == 0 && !IsWhole(s) {
		return "unknown: the part that was read has none, but pins may be in the rest"
	}
	text := "none of the application's"
	if pins.Objects > 0 {
		text = fmt.Sprintf("%s%s, %s, by %s", AtLeast(s), Plural(pins.Objects, "object"), Size(pins.Bytes), PinKinds(pins))
	}
	return text
}

// PinKinds counts pins by kind: "3 handle pins and 1 stack pin".
func PinKinds(pins *analyze.PinCounts) string {
	return words.And(lists.Map(pins.Kinds, func(k analyze.KindCount) string { return Plural(k.Pins, k.Kind+" pin") }))
}

// OtherPins gives the pinned objects that are never the application's leak.
func OtherPins(pins *analyze.PinCounts) string {
	var others []string
	if pins.RuntimeObjects > 0 {
		others = append(others, Plural(pins.RuntimeObjects, "object")+" pinned by the runtime")
	}
	if pins.CollectableObjects > 0 {
		others = append(others, Plural(pins.CollectableObjects, "collectable object")+" (pinned but unreachable)")
	}
	return words.And(others)
}

// Keeper says what keeps a pinned object alive, and whether it is a literal.
func Keeper(o analyze.PinnedObject) string {
	switch {
	case len(o.LiteralOf) > 0:
		return "literal of " + ListSome(o.LiteralOf, 2)
	case !o.Literal && o.Owner != nil && o.Owner.Kind == analyze.OwnerMethod:
		return o.Owner.Label()
	case !o.Literal:
		return Owner(o.Owner)
	case o.Owner != nil && o.Owner.Kind == analyze.OwnerRuntime && o.MaybeInterned:
		return "the runtime, as a literal or interned string"
	case o.Owner != nil && o.Owner.Kind == analyze.OwnerRuntime:
		return "the runtime, as a literal"
	}
	return Owner(o.Owner) + " (literal)"
}
