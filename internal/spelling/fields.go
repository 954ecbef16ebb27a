package spelling

import (
	"slices"
	"strings"
)

// unnamedFields says what the fields hold that a compiler adds on its own, by the
// start of their names.
var unnamedFields = []struct{ prefix, holds string }{
	{"<>8__", "closure"}, {"<>f__ref", "closure"}, {"$locvar", "closure"},
	{"<>9", "cached lambda"}, {"<>f__am$cache", "cached lambda"}, {"<>f__mg$cache", "cached delegate"},
	{"<>u__", "awaiter"}, {"$awaiter", "awaiter"},
	{"<>7__wrap", "temporary"}, {"<>s__", "temporary"},
	{"$this", "this"},
}

func spellField(p path) string {
	field := last(p.parts)
	// A cached lambda is a field of a closure, which the programmer never saw.
	parts := slices.DeleteFunc(p.parts[:len(p.parts)-1], part.isClosure)
	if end := slices.IndexFunc(parts, func(p part) bool { return len(p.arguments) > 0 }); end >= 0 {
		parts = slices.Concat(withArgumentsInPlace(parts[:end+1]), parts[end+1:])
	}
	parts = append(parts, field)
	for i, p := range parts {
		parts[i].text, parts[i].generated = p.fieldName(), false
	}
	return join(parts) + p.suffix
}

func (p part) fieldName() string {
	name := p.name()
	for _, field := range unnamedFields {
		if strings.HasPrefix(name, field.prefix) {
			return field.holds
		}
	}
	_, own, _ := strings.Cut(p.text, "__")
	switch {
	case !p.generated:
		return name
	case p.origin == "" && own != "": // <>4__this, or the <>3__count that keeps an iterator's parameter
		return own
	case p.origin == "":
		return name
	case strings.Trim(p.origin, "0123456789") == "" && own != "": // <0>__Handle
		return "cached delegate of " + own
	}
	return p.origin
}
