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
	connective = regexp.MustCompile(`(?i)(?:^|\s)(?:and|or|not|xor|except|unless|without|&|\|)(?:\s|$)|&&|\|\||;|[\s,](?:literal|orphan)$|` +
		`\s\w+\s*(?:!?[=~]|[<>]\s*\d)|\skind:`)
	// wildcard is a piece of a glob, a regular expression or SQL's LIKE.
	wildcard = regexp.MustCompile(`[*?\\]|^[%^]|%$|[^>]\$$|\.\+|\|[\pL<]|\[\pL+\]\pL|^/.*/i?$`)
	// leftOver is what a shell or a template should have taken out: a variable, a comment,
	// another flag or a quote.
	leftOver = regexp.MustCompile(`\$[{(]|\{\{|^\$[A-Z_]+$|\s(?:#|//)\s|\s--|"$|\p{Cf}`)

	// These parts of real names would look like the above.
	binaryMessage = regexp.MustCompile(`>>[-+*/\\~<>=@%|&?!,]+`)
	remark        = regexp.MustCompile(`\s\([^()]*\)`)
	innerMark     = regexp.MustCompile(`([\w\]>)])[*?]+(&?[\],>)\[])`) // of a pointer, or a nullable type
	lastMark      = regexp.MustCompile(`([\w\]>)])[*?]+&?$`)
)

const quoteAdvice = "; if the name really is so, put it in double quotes"

// checkBareValue refuses a value without quotes that reads as more than a name.
func checkBareValue(key Key, operator, value string) error {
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
	name := binaryMessage.ReplaceAllString(strings.ReplaceAll(value, "[*]", "[]"), ">>m")
	name = innerMark.ReplaceAllString(name, "$1$2")
	isType := key == Type || key == Holder
	if isType {
		name = lastMark.ReplaceAllString(name, "$1")
	}
	// A part of a type's name may be two of its arguments.
	mayHoldComma := key == Thread || key == Group || isType && strings.HasSuffix(operator, "~")
	switch {
	case leftOver.MatchString(name):
		return errors.New("the value holds a variable, a comment, a flag, a stray quote or an invisible character" + quoteAdvice)
	case key != Thread && connective.MatchString(remark.ReplaceAllString(name, "")):
		return errConnective
	case wildcard.MatchString(name):
		return errors.New("there are no wildcards or regular expressions: ~ finds a part of a name, as in site~Open" + quoteAdvice)
	case !mayHoldComma && isList(name):
		return errors.New("a term takes one name, so use one command or ignore for each" + quoteAdvice)
	}
	return nil
}

// isList reports whether a name has a comma outside brackets. It may start or end inside some.
func isList(name string) bool {
	depth, hasComma := 0, false
	for _, r := range strings.ReplaceAll(name, ">>", "") { // in Smalltalk that closes nothing
		switch {
		case strings.ContainsRune("<([", r):
			depth++
		case strings.ContainsRune(">)]", r) && depth > 0:
			depth--
		case strings.ContainsRune(">)]", r):
			hasComma = false // all so far was inside brackets
		case r == ',' && depth == 0:
			hasComma = true
		}
	}
	return hasComma
}

var errConnective = errors.New(`terms are joined only by "and", as in 'site~A and size>1KB'; ` +
	`!= and !~ negate a comparison, and for "or" use one command or ignore for each` + quoteAdvice)
