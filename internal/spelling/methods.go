package spelling

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A method is a frame's name, taken apart into what the programmer wrote.
type method struct {
	declaring []part
	member    string // the method that was declared, as the compiler calls it
	inner     string // "lambda", or the local function that runs inside the member
	wrapper   string // the kind of a wrapper that Mono made
}

func parseMethod(name string) (method, bool) {
	wrapper := ""
	if rest, wrapped := strings.CutPrefix(name, "(wrapper "); wrapped {
		wrapper, name, _ = strings.Cut(rest, ") ")
	}
	parsed, ok := parse(withoutSignature(name))
	if !ok || parsed.suffix != "" || last(parsed.parts).nested {
		return method{}, false
	}
	typ := withoutInterface(parsed.parts[:len(parsed.parts)-1])
	// One method serves every instance of a generic type, so the arguments go.
	if slices.ContainsFunc(typ, part.isGeneric) {
		for i := range typ {
			typ[i].arguments = nil
		}
	}
	m := methodOf(typ, last(parsed.parts))
	m.wrapper = wrapper
	return m, true
}

var monoSeparators = strings.NewReplacer("/", ".", ":", ".")

// withoutSignature rewrites Mono's own "Demo.Outer/Inner:Run (int)" as "Demo.Outer.Inner.Run".
func withoutSignature(name string) string {
	before, _, hasSignature := strings.Cut(name, " (")
	if hasSignature && strings.Contains(before, ":") && strings.HasSuffix(name, ")") {
		return monoSeparators.Replace(before)
	}
	return name
}

// withoutInterface cuts the interface off a type that implements it explicitly, as
// in Shop.Cart.System.IDisposable. Only its I, and a namespace that starts anew, tell.
func withoutInterface(typ []part) []part {
	if len(typ) < 3 || last(typ).nested || !isInterfaceName(last(typ).text) {
		return typ
	}
	for i := 1; i < len(typ)-1; i++ {
		startsAnew := slices.Contains([]string{typ[0].text, "System", "Microsoft"}, typ[i].text)
		if startsAnew && !typ[i].nested {
			return typ[:i]
		}
	}
	return typ
}

func isInterfaceName(name string) bool {
	rest, found := strings.CutPrefix(name, "I")
	return found && startsUpper(rest)
}

func startsUpper(name string) bool {
	first, _ := utf8.DecodeRuneInString(name)
	return unicode.IsUpper(first)
}

// The C# compiler's kinds of generated name come first here, and then those of Mono's mcs.

func (p part) isStateMachine() bool {
	return p.generated && p.origin != "" && (p.text == "d" || hasAnyPrefix(p.text, "d__", "c__async", "c__Iterator"))
}

func (p part) isClosure() bool {
	return p.generated && (p.text == "c" || p.text == "O" || hasAnyPrefix(p.text, "c__")) && !p.isStateMachine()
}

func (p part) isLambda() bool {
	return p.generated && hasAnyPrefix(p.text, "b__", "m__") && !hasAnyPrefix(p.text, "m__Finally")
}

func hasAnyPrefix(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

// methodOf finds what the programmer wrote behind a member of a type, either of
// which a compiler may have generated.
func methodOf(typ []part, member part) method {
	end := slices.IndexFunc(typ, func(p part) bool { return p.isStateMachine() || p.isClosure() })
	if end < 0 {
		end = len(typ)
	}
	m := method{declaring: typ[:end], member: member.name()}
	inClosure := false
	for _, p := range typ[end:] {
		if p.isStateMachine() && inClosure {
			m.inner = "lambda"
		}
		m.follow(p, 0)
		inClosure = p.isClosure()
	}
	m.follow(member, 0)
	return m
}

// follow learns from a generated name which member it was made for. Such names
// nest: <<Main>b__2>d is the state machine of a lambda in Main.
func (m *method) follow(p part, depth int) {
	if !p.generated || depth > maxDepth {
		return
	}
	if p.origin != "" {
		m.member = p.origin
	}
	// The origin of an explicit implementation starts with its interface.
	if cut := strings.LastIndexAny(p.origin, ".-"); cut > 0 && cut < len(p.origin)-1 {
		m.member = p.origin[cut+1:]
	}
	if origin, ok := parse(p.origin); ok && len(origin.parts) == 1 {
		m.follow(origin.parts[0], depth+1)
	}
	switch {
	case p.text == "$":
		m.member += " (top-level)"
	case p.isLambda():
		m.inner = "lambda"
	case strings.HasPrefix(p.text, "g__"):
		name, _, _ := strings.Cut(p.text[len("g__"):], "|")
		m.inner = "local function " + name
	}
}

func (m method) declaringType() string { return join(m.declaring) }

func (m method) String() string {
	text := m.qualified()
	if m.inner != "" {
		text = m.inner + " in " + text
	}
	if m.wrapper != "" {
		text += " (" + m.wrapper + " wrapper)"
	}
	return text
}

var (
	namelessMembers = map[string]string{
		".ctor": "constructor", ".cctor": "static constructor", "Finalize": "finalizer",
		"op_Implicit": "implicit operator", "op_Explicit": "explicit operator",
	}
	accessors = map[string]string{"get": "getter", "set": "setter", "add": "add accessor", "remove": "remove accessor"}
)

// qualified spells the member with its type.
func (m method) qualified() string {
	typ, member := m.declaringType(), m.member
	if kind := namelessMembers[member]; kind != "" && typ != "" {
		return typ + " " + kind
	}
	if prefix, name, _ := strings.Cut(member, "_"); accessors[prefix] != "" && startsUpper(name) {
		member = name + " " + accessors[prefix]
	}
	if typ == "" {
		return member
	}
	return typ + "." + member
}
