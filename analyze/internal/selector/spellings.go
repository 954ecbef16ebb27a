package selector

import (
	"slices"
	"sync"

	"github.com/heapsnap/heapsnap/internal/spelling"
)

// A name has several spellings, and a selector matches any of them: the runtime's,
// and the one that the programmer wrote. Also, one capture may qualify a name that
// another gives bare: a dump knows a static's type, and a trace does not. A selector
// that was written for the bare name serves for both.

// TypeName returns the property of a type, which also equals its name without its outer
// types: Shop.Cache`1+Entry[System.String] equals Entry[System.String].
func TypeName(name string) Property {
	bare := BareType(name)
	return Text(name).or(spelling.Type(name), bare, spelling.Type(bare))
}

// StaticName returns the property of a static field, which also equals its name without
// its type: Shop.Cache.items equals items.
func StaticName(name string) Property {
	bare := BareStatic(name)
	return Text(name).or(spelling.Field(name), bare, spelling.Field(bare))
}

// MethodName returns the property of a method.
func MethodName(name string) Property { return Text(name).or(spelling.Method(name)) }

// AnyOf returns a property that has the values of all the given ones. The first is
// the one that results show.
func AnyOf(first Property, others ...Property) Property {
	first.Also = slices.Clip(first.Also)
	for _, other := range others {
		first.Also = append(append(first.Also, other.Text), other.Also...)
	}
	return first
}

func (p Property) or(spellings ...string) Property {
	for _, text := range spellings {
		if text != p.Text && !slices.Contains(p.Also, text) {
			p.Also = append(p.Also, text)
		}
	}
	return p
}

// Remembering returns a function such as TypeName that works each name out once. It
// is safe for concurrent use.
func Remembering(property func(name string) Property) func(name string) Property {
	var lock sync.Mutex
	known := make(map[string]Property)
	return func(name string) Property {
		lock.Lock()
		defer lock.Unlock()
		got, seen := known[name]
		if !seen {
			got = property(name)
			known[name] = got
		}
		return got
	}
}

// BareType returns a type's name without its outer types.
func BareType(name string) string { return withoutQualifier(name, '+') }

// BareStatic returns a static field's name without its type.
func BareStatic(name string) string { return withoutQualifier(name, '.') }

// withoutQualifier cuts at the last separator that is not inside brackets.
func withoutQualifier(name string, separator byte) string {
	depth := 0
	for i := len(name) - 1; i >= 0; i-- {
		switch c := name[i]; {
		case c == ']' || c == '>':
			depth++
		case c == '[' || c == '<':
			depth--
		case c == separator && depth == 0:
			return name[i+1:]
		}
	}
	return name
}
