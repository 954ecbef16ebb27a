package spelling

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// These bound the work on a hostile name, which is then left as it is.
const (
	maxBytes = 16 << 10
	maxDepth = 16
	maxArity = 32
)

// A path is a parsed name: the parts between its dots, and what makes it an array.
type path struct {
	parts  []part
	suffix string // such as [] or [,]*
}

// A part is one namespace, type or member of a path.
type part struct {
	nested bool // it follows a plus sign, as a nested type does in .NET
	// A compiler names what it generates <origin>text, where origin is empty or
	// the member that it was made for.
	generated bool
	origin    string
	text      string
	arity     int // from the `2 of a generic type
	arguments []path
}

func (p part) isGeneric() bool { return p.arity > 0 }

// parse reads a name of .NET, A.B`1+C[D], or of Mono, A.B.C<D>. It reports false
// for any other syntax.
func parse(name string) (path, bool) {
	if len(name) > maxBytes {
		return path{}, false
	}
	p := parser{rest: name}
	parsed := p.path(0)
	return parsed, !p.failed && p.rest == ""
}

type parser struct {
	rest   string
	failed bool
}

// take consumes a prefix, if it is there.
func (p *parser) take(prefix string) bool {
	rest, found := strings.CutPrefix(p.rest, prefix)
	p.rest = rest
	return found
}

func (p *parser) takeWhile(wanted func(rune) bool) string {
	rest := strings.TrimLeftFunc(p.rest, wanted)
	taken := p.rest[:len(p.rest)-len(rest)]
	p.rest = rest
	return taken
}

func (p *parser) fail() { p.rest, p.failed = "", true }

func (p *parser) path(depth int) (parsed path) {
	if depth > maxDepth {
		p.fail()
	}
	for nested := false; !p.failed; {
		parsed.parts = append(parsed.parts, p.part(nested, depth))
		nested = p.take("+")
		if !nested && !p.take(".") {
			break
		}
	}
	parsed.suffix = p.suffix()
	return parsed
}

func (p *parser) part(nested bool, depth int) part {
	for _, constructor := range []string{".ctor", ".cctor"} {
		if p.take(constructor) {
			return part{text: constructor}
		}
	}
	parsed := part{nested: nested, generated: strings.HasPrefix(p.rest, "<")}
	if parsed.generated {
		parsed.origin = p.bracketed()
	}
	parsed.text = p.takeWhile(isNameRune)
	if parsed.text == "" && !parsed.generated {
		p.fail()
	}
	if p.take("`") {
		arity, err := strconv.Atoi(p.takeWhile(unicode.IsDigit))
		if err != nil || arity > maxArity {
			p.fail()
		}
		parsed.arity = arity
	}
	switch {
	case p.take("<"):
		parsed.arguments = p.arguments(">", depth)
	case !p.atArray() && p.take("["):
		parsed.arguments = p.arguments("]", depth)
	}
	return parsed
}

func isNameRune(r rune) bool {
	return r != utf8.RuneError && (unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) || strings.ContainsRune("_$|@-", r))
}

// bracketed consumes <...>, whose brackets may nest, and returns what is inside.
func (p *parser) bracketed() string {
	open := 0
	for i := range len(p.rest) {
		switch p.rest[i] {
		case '<':
			open++
		case '>':
			open--
		}
		if open == 0 {
			inside := p.rest[1:i]
			p.rest = p.rest[i+1:]
			return inside
		}
	}
	p.fail()
	return ""
}

func (p *parser) arguments(closer string, depth int) (arguments []path) {
	for more := true; more && !p.failed; more = p.take(",") {
		p.take(" ")
		if p.takeWhile(unicode.IsDigit) != "" { // the 16 of byte[16] is no type
			p.fail()
		}
		arguments = append(arguments, p.path(depth+1))
	}
	if !p.take(closer) {
		p.fail()
	}
	return arguments
}

// atArray tells the [] or [,] of an array from the [A,B] of a generic type.
func (p *parser) atArray() bool {
	return len(p.rest) > 1 && p.rest[0] == '[' && strings.ContainsRune("],*", rune(p.rest[1]))
}

func (p *parser) suffix() string {
	start := p.rest
	for {
		p.takeWhile(func(r rune) bool { return r == '*' || r == '&' })
		if !p.atArray() {
			return start[:len(start)-len(p.rest)]
		}
		p.take("[")
		p.takeWhile(func(r rune) bool { return r == ',' || r == '*' })
		if !p.take("]") {
			p.fail()
			return ""
		}
	}
}
