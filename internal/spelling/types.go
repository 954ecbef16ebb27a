package spelling

import (
	"slices"
	"strconv"
	"strings"
)

// keywords are the words of C# for the types of the namespace System.
var keywords = map[string]string{
	"Boolean": "bool", "Byte": "byte", "SByte": "sbyte", "Char": "char", "Int16": "short", "UInt16": "ushort",
	"Int32": "int", "UInt32": "uint", "Int64": "long", "UInt64": "ulong", "IntPtr": "nint", "UIntPtr": "nuint",
	"Single": "float", "Double": "double", "Decimal": "decimal", "String": "string", "Object": "object",
	"__Canon": "T", // what stands for any class in code that is shared
}

func spellType(p path) string {
	if machine, ok := boxedStateMachine(p); ok {
		p.parts = machine.parts
	}
	return spellParts(withArgumentsInPlace(p.parts)) + p.suffix
}

// boxedStateMachine finds the state machine inside the task that .NET makes of an
// async call. The machine's name says all that the task's does.
func boxedStateMachine(p path) (path, bool) {
	box := last(p.parts)
	if !strings.HasSuffix(box.text, "StateMachineBox") || len(box.arguments) == 0 {
		return path{}, false
	}
	machine := last(box.arguments)
	return machine, last(machine.parts).isStateMachine()
}

// spellParts spells a type whose arguments are in place.
func spellParts(parts []part) string {
	switch own := last(parts); {
	case own.isStateMachine():
		return "state machine of " + methodOf(parts, part{text: "MoveNext"}).String()
	case own.isClosure():
		m := methodOf(parts, part{})
		if own.origin != "" {
			return "closure in " + m.qualified()
		}
		return strings.TrimSuffix("closure in "+m.declaringType(), " in ")
	case own.generated && strings.HasPrefix(own.text, "f__AnonymousType"), own.generated && strings.HasPrefix(own.text, "__AnonType"):
		return "anonymous type"
	}
	return join(parts)
}

// withArgumentsInPlace gives each type its own arguments. .NET lists those of all
// enclosing types at the end, even where it has left out the types.
func withArgumentsInPlace(parts []part) []part {
	arguments := last(parts).arguments
	if len(arguments) == 0 || !slices.ContainsFunc(parts, part.isGeneric) {
		return parts
	}
	parts = slices.Clone(parts)
	outermost := slices.IndexFunc(parts, part.isGeneric)
	for i := len(parts) - 1; i > outermost; i-- {
		others := max(len(arguments)-parts[i].arity, 0)
		arguments, parts[i].arguments = arguments[:others], arguments[others:]
	}
	parts[outermost].arguments = arguments
	return parts
}

// join spells parts with dots between them.
func join(parts []part) string {
	var text strings.Builder
	for i, p := range parts {
		switch {
		case i > 0 && p.isOffset():
			text.WriteString("+")
		case i > 0:
			text.WriteString(".")
		}
		text.WriteString(p.name())
		if arguments := p.spellArguments(); len(arguments) > 0 {
			text.WriteString("<" + strings.Join(arguments, ", ") + ">")
		}
	}
	return text.String()
}

// isOffset recognises the +16 by which a static field of Mono is known.
func (p part) isOffset() bool {
	return p.nested && !p.generated && strings.Trim(p.text, "0123456789") == ""
}

func (p part) name() string {
	if !p.generated {
		return p.text
	}
	// A type that is local to a file is called <File>F0123ABC__Name.
	if hash, name, found := strings.Cut(p.text, "__"); found && name != "" && p.origin != "" && strings.HasPrefix(hash, "F") {
		return name
	}
	return "<" + p.origin + ">" + p.text
}

// spellArguments gives a generic type's arguments, or stand-ins if it has none.
func (p part) spellArguments() (spelled []string) {
	for _, argument := range p.arguments {
		spelled = append(spelled, spellArgument(argument))
	}
	if len(spelled) > 0 {
		return spelled
	}
	if p.arity == 1 {
		return []string{"T"}
	}
	for i := range p.arity {
		spelled = append(spelled, "T"+strconv.Itoa(i+1))
	}
	return spelled
}

func spellArgument(p path) string {
	own := last(p.parts)
	if len(p.parts) == 2 && p.parts[0].text == "System" {
		switch {
		case keywords[own.text] != "":
			return keywords[own.text] + p.suffix
		case own.text == "Nullable" && len(own.arguments) == 1:
			return spellArgument(own.arguments[0]) + "?" + p.suffix
		case own.text == "ValueTuple" && len(own.arguments) > 1:
			return "(" + strings.Join(own.spellArguments(), ", ") + ")" + p.suffix
		}
	}
	return spellParts(withoutNamespace(withArgumentsInPlace(p.parts))) + p.suffix
}

// withoutNamespace keeps the parts that are sure to be types. Mono puts a dot
// before a nested type too, so there the enclosing type goes with the namespace.
func withoutNamespace(parts []part) []part {
	for i, p := range parts[1:] {
		if p.nested || p.generated || parts[i].isGeneric() {
			return parts[i:]
		}
	}
	return parts[len(parts)-1:]
}

func last[T any](items []T) T { return items[len(items)-1] }
