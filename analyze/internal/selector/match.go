package selector

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// A Subject is a pin or an object, as a selector sees it.
type Subject interface {
	Property(key Key) Property
}

// A Property is what a key is for one subject. The zero Property was not recorded.
type Property struct {
	Text string
	// Also has the other spellings of Text, and further values. "=" and "~" hold if
	// they do for any of these, and "!=" and "!~" if they do for all.
	Also   []string
	Number uint64
	// True is the value of a key that is a term by itself.
	True bool
	// From and Length are all the addresses that stand for the subject.
	From, Length uint64

	// Known means that there is a value.
	Known bool
	// Sure means that the truth is as it seems. A property that is Sure but not
	// Known does not exist, as a buffer has no text. A number that is Known but not
	// Sure is a lower bound.
	Sure bool
}

// Text returns a property that is known unless its text is empty.
// One that only stands in for a name is not sure.
func Text(text string) Property {
	return Property{Text: text, Known: text != "", Sure: text != "" && !standsInForName(text)}
}

// standsInForName reports whether a text holds what readers and reports write for a
// type or a method whose name was not recorded.
func standsInForName(text string) bool {
	return strings.HasPrefix(text, "0x") || strings.Contains(text, "(") && placeholder.MatchString(text)
}

var placeholder = regexp.MustCompile(`\((?:type|unknown class|class with vtable|method) (?:0x[0-9a-f]+|\d+)\)`)

// None is the property of a subject that surely has no holder, or no caller. Unlike
// one that does not exist, it differs from every name.
func None() Property { return Property{Known: true, Sure: true} }

// Number returns a property that is known.
func Number(number uint64) Property { return Property{Number: number, Known: true, Sure: true} }

// Matches reports whether every term holds by what was recorded. A term on
// something that was not recorded does not hold.
func (s Selector) Matches(subject Subject) bool {
	for _, t := range s.terms {
		if !t.holds(subject.Property(t.key)) {
			return false
		}
	}
	return true
}

// A Decision is whether a selector truly chooses a subject.
type Decision struct {
	// Possible is false if some term surely fails.
	Possible bool
	// Open is the key of a term that the input cannot decide, or "".
	Open Key
}

// Sure reports whether every term surely holds.
func (d Decision) Sure() bool { return d.Possible && d.Open == "" }

// Decide is Matches for a gate, which may not assume the kinder answer.
func (s Selector) Decide(subject Subject) Decision {
	decision := Decision{Possible: true}
	for _, t := range s.terms {
		switch got := subject.Property(t.key); {
		case !t.decided(got):
			decision.Open = cmp.Or(decision.Open, t.key)
		case !t.holds(got):
			return Decision{}
		}
	}
	return decision
}

// Terms returns the selector's terms that compare a value.
func (s Selector) Terms() (terms []Term) {
	for _, t := range s.terms {
		if !t.key.bare() {
			terms = append(terms, Term{t.key, Selector{[]term{t}}})
		}
	}
	return terms
}

// A Term is one comparison, as a selector of its own.
type Term struct {
	Key Key
	Selector
}

func (t term) holds(got Property) bool {
	switch {
	case t.key == All:
		return true
	case t.key.bare():
		return got.True
	case !got.Known:
		return false
	}
	switch t.operator {
	case "=":
		return t.equals(got)
	case "!=":
		return !t.equals(got)
	case "~":
		return t.contains(got)
	case "!~":
		return !t.contains(got)
	case "<":
		return got.Number < t.number
	case "<=":
		return got.Number <= t.number
	case ">":
		return got.Number > t.number
	}
	return got.Number >= t.number
}

func (t term) contains(got Property) bool {
	contains := func(text string) bool { return strings.Contains(text, t.value) }
	return contains(got.Text) || slices.ContainsFunc(got.Also, contains)
}

func (t term) equals(got Property) bool {
	switch {
	case t.key == Address:
		// Native code knows a buffer by the address of its data, not its header.
		return t.number-got.From < max(got.Length, 1)
	case t.key.Numeric():
		return got.Number == t.number
	case t.key == Group:
		return slices.Contains(strings.Split(t.value, ","), got.Text)
	}
	return got.Text == t.value || slices.Contains(got.Also, t.value)
}

// decided reports whether holds gives the truth, and not just what was recorded.
func (t term) decided(got Property) bool {
	switch {
	case t.key == All, got.Sure:
		return true
	case !got.Known:
		return false
	}
	// The true number is this one or more, so only "too large" is certain. Of names,
	// some are missing, so only that one of the others matches.
	switch t.operator {
	case "=", "~":
		return !t.key.Numeric() && t.holds(got)
	case "!=", "!~":
		return !t.key.Numeric() && !t.holds(got)
	case ">", ">=":
		return t.holds(got)
	case "<", "<=":
		return !t.holds(got)
	}
	return false
}

// OnlyAbout reports whether the selector has terms, and all are about one key.
func (s Selector) OnlyAbout(key Key) bool {
	return len(s.terms) > 0 && !slices.ContainsFunc(s.terms, func(t term) bool { return t.key != key })
}
