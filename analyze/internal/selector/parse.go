// Package selector is the language that chooses pins and objects, as in
// "type=System.Byte[] and age>10s". The manual's page on commands describes it.
//
// A selector asks its [Subject] for properties, and those may not have been
// recorded. So there are two questions: [Selector.Matches] goes by what was
// recorded, and [Selector.Decide] says whether that settles the matter.
package selector

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/heapsnap/heapsnap/internal/words"
)

// A Selector is terms that must all hold. The zero Selector chooses everything.
type Selector struct{ terms []term }

type term struct {
	text     string // as it was typed
	key      Key
	operator string
	value    string
	quoted   bool
	number   uint64
}

var (
	termStart = regexp.MustCompile(`^([a-zA-Z]+)\s*(!=|!~|>=|<=|==|=|~|>|<|$|\s)\s*`)
	// termJoint is an "and" that another term follows, not one inside a name.
	termJoint = regexp.MustCompile(`(?i)\s+and\s+((?:all|literal|orphan)(?:\s+and\s|$)|[a-z]+\s*(?:!=|!~|[=~<>]))`)
	pinKinds  = []string{"handle", "stack", "flag", "pinned-heap"}
)

// Parse reads a selector such as "type=System.Byte[] and age>10s".
// Several texts must all hold.
func Parse(texts ...string) (Selector, error) {
	var s Selector
	for _, text := range texts {
		for rest, more := strings.TrimSpace(words.Unescape(text)), true; more; {
			t, after, err := parseTerm(rest)
			if err != nil {
				return Selector{}, fmt.Errorf("selector %q: %w", text, err)
			}
			s.terms, rest, more = append(s.terms, t), after, after != ""
		}
	}
	return s, nil
}

// parseTerm reads one term, and the "and" after it.
func parseTerm(text string) (t term, rest string, err error) {
	const forms = "write all, literal, orphan, or a comparison such as type=System.Byte[], site~Open or 'size>4KiB'"
	start := termStart.FindStringSubmatch(text)
	if start == nil {
		return t, "", fmt.Errorf("cannot read %q; %s", text, forms)
	}
	t.key, t.operator = Key(strings.ToLower(start[1])), strings.Replace(strings.TrimSpace(start[2]), "==", "=", 1)
	valueAt := len(start[0])
	if t.operator == "" {
		valueAt = len(start[1])
	}
	quoted, unquoted := quotedPrefix(text[valueAt:])
	end := len(text)
	if joint := termJoint.FindStringSubmatchIndex(text[valueAt+len(quoted):]); joint != nil {
		end, rest = valueAt+len(quoted)+joint[0], text[valueAt+len(quoted)+joint[2]:]
	}
	t.text, t.value = text[:end], text[valueAt:end]
	t.quoted = quoted != "" && quoted == t.value
	if t.quoted {
		t.value = unquoted
	} else if t.operator != "" && (t.value == "" || strings.HasSuffix(t.value, " and")) {
		return t, "", fmt.Errorf("%q lacks its end; %s", t.text, forms)
	}

	known := append(GroupKeys(), Address, Value, Stack, Group)
	switch {
	case t.key.bare() && t.text == start[1]:
		return t, rest, nil
	case t.key.bare() || t.operator == "":
		return t, "", fmt.Errorf("cannot read %q; %s", t.text, forms)
	case !slices.Contains(known, t.key):
		return t, "", fmt.Errorf("there is no key %q; use %s", start[1], List(known))
	}
	err = t.parseValue()
	return t, rest, err
}

// quotedPrefix returns the quoted text that a value starts with, if any, and what it
// stands for. Double quotes take Go's escapes, and single quotes none.
func quotedPrefix(value string) (quoted, unquoted string) {
	if rest, ok := strings.CutPrefix(value, "'"); ok {
		if inside, _, closed := strings.Cut(rest, "'"); closed {
			return "'" + inside + "'", inside
		}
	}
	if strings.HasPrefix(value, `"`) {
		quoted, _ = strconv.QuotedPrefix(value)
		unquoted, _ = strconv.Unquote(quoted)
	}
	return quoted, unquoted
}

func (t *term) parseValue() (err error) {
	operators := []string{"=", "!=", "~", "!~"}
	switch {
	case t.key.Numeric():
		operators = []string{"=", "!=", "<", "<=", ">", ">="}
	case t.key == Kind:
		operators = operators[:2]
	}
	if !slices.Contains(operators, t.operator) {
		return fmt.Errorf("%s cannot be compared with %s; use %s", t.key, t.operator, words.Or(operators))
	}
	switch t.key {
	case Size:
		t.number, err = words.ParseSize(t.value)
	case Age:
		age, parseErr := words.ParseDuration(t.value)
		t.number, err = uint64(age), parseErr
	case Address:
		digits, isHex := strings.CutPrefix(strings.ToLower(t.value), "0x")
		t.number, err = strconv.ParseUint(digits, 16, 64)
		if err != nil || !isHex {
			err = fmt.Errorf("%q is not an address; write it like 0x7f00a8", t.value)
		}
	case Kind:
		if !slices.Contains(pinKinds, t.value) {
			err = fmt.Errorf("there is no kind %q; use %s", t.value, words.Or(pinKinds))
		}
	default:
		if !t.quoted {
			err = checkBareValue(t.key, t.operator, t.value)
		}
	}
	return err
}

// String returns the selector as Parse reads it.
func (s Selector) String() string {
	texts := make([]string, len(s.terms))
	for i, t := range s.terms {
		texts[i] = t.text
	}
	return cmp.Or(strings.Join(texts, " and "), string(All))
}

// ChoosesAll reports whether the selector asks for nothing.
func (s Selector) ChoosesAll() bool {
	return !slices.ContainsFunc(s.terms, func(t term) bool { return t.key != All })
}

// Equals returns the text of the term key=value.
func Equals(key Key, value string) string {
	unprintable := strings.ContainsFunc(value, func(r rune) bool { return !strconv.IsPrint(r) })
	mayEndEarly := strings.Contains(strings.ToLower(value), " and")
	if value == "" || strings.TrimSpace(value) != value || unprintable || mayEndEarly || checkBareValue(key, "=", value) != nil {
		value = strconv.Quote(value)
	}
	return string(key) + "=" + value
}

// Address returns an address that all which the selector chooses must hold, if it has one.
func (s Selector) Address() (uint64, bool) {
	for _, t := range s.terms {
		if t.key == Address && t.operator == "=" {
			return t.number, true
		}
	}
	return 0, false
}
