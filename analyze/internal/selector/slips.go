package selector

import (
	"errors"
	"regexp"
	"strings"
)

// A value without quotes runs to the next term, so syntax from another language
// would become part of it and match nothing, which a gate takes for a pass. The
// rules here refuse such a value. They must let through every name that a runtime
// has, and those hold nearly any character: Foo>>*, System.Byte*, <Main>$,
// <Main>g__Local|0_0, "Type:Method (byte*,int)", "string pool (literal or interned)".

var (
	// otherTerm is a comparison that something other than "and" joins to the value.
	otherTerm = regexp.MustCompile(`(?i)[\s|&,;(!](?:(?:type|kind|site|owner|space|thread|value|holder|caller|stack|group)\s*!?[=~]|` +
		`(?:size|age|address)\s*(?:[<>!=]=?)\s*\d)|(?:\s(?:or|not)\s+|[|&!]\s*)(?:literal|orphan)\s*$`)
	// connective is a word of logic, or a term that nothing joins to the value.
	connective = regexp.MustCompile(`(?i)(?:^|\s)(?:and|or|not|xor|&|\|)(?:\s|$)|&&|\|\||[\s,;](?:literal|orphan)$`)
	// wildcard is a piece of a glob, a regular expression or SQL's LIKE.
	wildcard = regexp.MustCompile(`\*|^[%^]|%$|[^>]\$$|\\[.wdb]|\|[\pL<]|^/.*/$`)

	// These parts of real names would look like the above.
	binaryMessage = regexp.MustCompile(`>>[-+*/\\~<>=@%|&?!,]+`)
	remark        = regexp.MustCompile(`\s\([^()]*\)`)
	innerPointer  = regexp.MustCompile(`([\w\]>])\*+(&?[\],>)\[])`)
	lastPointer   = regexp.MustCompile(`([\w\]>])\*+&?$`)
)

const quoteAdvice = "; if the name really is so, put it in double quotes"

// checkBareValue refuses a value without quotes that reads as more than a name.
func checkBareValue(key Key, value string) error {
	switch {
	case strings.IndexAny(value, "=~!") == 0:
		return errors.New("the operators are =, !=, ~ (contains) and !~" + quoteAdvice)
	case strings.IndexAny(value, "\"'`“”„‘’«»") == 0:
		return errors.New(`a quoted value needs straight quotes at both ends, and then the selector's end or "and"`)
	case otherTerm.MatchString(value):
		return errConnective
	case key == Value: // it may be any text
		return nil
	}
	name := innerPointer.ReplaceAllString(binaryMessage.ReplaceAllString(value, ">>m"), "$1$2")
	if key == Type || key == Holder {
		name = lastPointer.ReplaceAllString(name, "$1")
	}
	switch {
	case key != Thread && connective.MatchString(remark.ReplaceAllString(name, "")):
		return errConnective
	case wildcard.MatchString(name):
		return errors.New("there are no wildcards or regular expressions: ~ finds a part of a name, as in site~Open" + quoteAdvice)
	}
	return nil
}

var errConnective = errors.New(`terms are joined only by "and", as in 'site~A and size>1KB'; ` +
	`!= and !~ negate a comparison, and for "or" use one command or ignore for each` + quoteAdvice)
