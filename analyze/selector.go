package analyze

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/heapsnap/heapsnap/internal/words"
)

// A Selector chooses pins. The zero Selector chooses all.
//
// It is terms joined by " and ". A term is "all", "literal", "orphan", or a key,
// an operator and a value:
//
//	type, site, owner, space, thread, value   = != ~ (contains) !~
//	kind                                      = !=
//	size, age, address                        = != < <= > >=
//
// A value may be put in double quotes. A term on something that was not
// recorded for a pin does not hold for it.
type Selector struct{ terms []term }

type term struct {
	text     string // as it was typed
	key      Key
	operator string
	value    string
	number   uint64
}

// A Key is a property of a pin, to select or group by.
type Key string

// The keys that pins can be grouped by.
const (
	KeyType   Key = "type"
	KeyKind   Key = "kind"
	KeySite   Key = "site"
	KeyOwner  Key = "owner"
	KeySpace  Key = "space"
	KeySize   Key = "size"
	KeyAge    Key = "age"
	KeyThread Key = "thread"
)

const (
	keyAddress Key = "address"
	keyValue   Key = "value"
	keyAll     Key = "all"
	keyLiteral Key = "literal"
	keyOrphan  Key = "orphan"
)

// Keys returns the keys that pins can be grouped by.
func Keys() []Key {
	return []Key{KeyType, KeyKind, KeySite, KeyOwner, KeySpace, KeySize, KeyAge, KeyThread}
}

func (k Key) numeric() bool { return k == KeySize || k == KeyAge || k == keyAddress }

func (k Key) bare() bool { return k == keyAll || k == keyLiteral || k == keyOrphan }

var (
	termStart = regexp.MustCompile(`^([a-zA-Z]+)\s*(!=|!~|>=|<=|==|=|~|>|<|$|\s)\s*`)
	// termJoint is an "and" that another term follows, not one inside a name.
	termJoint = regexp.MustCompile(`(?i)\s+and\s+((?:all|literal|orphan)(?:\s+and\s|$)|[a-z]+\s*(?:!=|!~|[=~<>]))`)
	pinKinds  = []string{"handle", "stack", "flag", "pinned-heap"}
)

// ParseSelector reads a selector such as "type=System.Byte[] and age>10s".
// Several texts must all hold.
func ParseSelector(texts ...string) (Selector, error) {
	var s Selector
	for _, text := range texts {
		for rest, more := strings.TrimSpace(text), true; more; {
			var t term
			var err error
			if t, rest, err = parseTerm(rest); err != nil {
				return Selector{}, fmt.Errorf("selector %q: %w", text, err)
			}
			s.terms, more = append(s.terms, t), rest != ""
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
	quoted, _ := strconv.QuotedPrefix(text[valueAt:])
	if !strings.HasPrefix(quoted, `"`) {
		quoted = ""
	}
	end := len(text)
	if joint := termJoint.FindStringSubmatchIndex(text[valueAt+len(quoted):]); joint != nil {
		end, rest = valueAt+len(quoted)+joint[0], text[valueAt+len(quoted)+joint[2]:]
	}
	t.text, t.value = text[:end], text[valueAt:end]
	if quoted != "" && quoted == t.value {
		t.value, _ = strconv.Unquote(quoted)
	} else if t.operator != "" && (t.value == "" || strings.HasSuffix(t.value, " and")) {
		return t, "", fmt.Errorf("%q lacks its end; %s", t.text, forms)
	}

	known := append(Keys(), keyAddress, keyValue)
	switch {
	case t.key.bare() && t.text == start[1]:
		return t, rest, nil
	case t.key.bare() || t.operator == "":
		return t, "", fmt.Errorf("cannot read %q; %s", t.text, forms)
	case !slices.Contains(known, t.key):
		return t, "", fmt.Errorf("there is no key %q; use %s", start[1], keyList(known))
	}
	return t, rest, t.parseValue()
}

func (t *term) parseValue() (err error) {
	operators := []string{"=", "!=", "~", "!~"}
	switch {
	case t.key.numeric():
		operators = []string{"=", "!=", "<", "<=", ">", ">="}
	case t.key == KeyKind:
		operators = operators[:2]
	}
	if !slices.Contains(operators, t.operator) {
		return fmt.Errorf("%s cannot be compared with %s; use %s", t.key, t.operator, words.Or(operators))
	}
	switch t.key {
	case KeySize:
		t.number, err = words.ParseSize(t.value)
	case KeyAge:
		age, parseErr := words.ParseDuration(t.value)
		t.number, err = uint64(age), parseErr
	case keyAddress:
		digits, isHex := strings.CutPrefix(strings.ToLower(t.value), "0x")
		if t.number, err = strconv.ParseUint(digits, 16, 64); err != nil || !isHex {
			err = fmt.Errorf("%q is not an address; write it like 0x7f00a8", t.value)
		}
	case KeyKind:
		if !slices.Contains(pinKinds, t.value) {
			err = fmt.Errorf("there is no kind %q; use %s", t.value, words.Or(pinKinds))
		}
	}
	return err
}

func keyList(keys []Key) string {
	texts := make([]string, len(keys))
	for i, key := range keys {
		texts[i] = string(key)
	}
	return words.Or(texts)
}

// String returns the selector as ParseSelector reads it.
func (s Selector) String() string {
	texts := make([]string, len(s.terms))
	for i, t := range s.terms {
		texts[i] = t.text
	}
	return cmp.Or(strings.Join(texts, " and "), string(keyAll))
}

func (s Selector) choosesAll() bool {
	return !slices.ContainsFunc(s.terms, func(t term) bool { return t.key != keyAll })
}

// equals returns the text of the term key=value.
func equals(key Key, value string) string {
	if strings.Contains(strings.ToLower(value), " and") || strings.TrimSpace(value) != value ||
		strings.IndexAny(value+`"`, `"=`) == 0 || strings.ContainsFunc(value, func(r rune) bool { return !strconv.IsPrint(r) }) {
		value = strconv.Quote(value)
	}
	return string(key) + "=" + value
}
