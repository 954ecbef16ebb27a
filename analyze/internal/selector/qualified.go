package selector

import "strings"

// One capture may qualify a name that another gives bare: a dump knows a static's type,
// and a trace does not. A selector that was written for the bare name serves for both.

// TypeName returns the property of a type, which also equals its name without its outer
// types: Shop.Cache`1+Entry[System.String] equals Entry[System.String].
func TypeName(name string) Property { return withoutQualifier(name, '+') }

// StaticName returns the property of a static field, which also equals its name without
// its type: Shop.Cache.items equals items.
func StaticName(name string) Property { return withoutQualifier(name, '.') }

// withoutQualifier cuts at the last separator that is not inside brackets.
func withoutQualifier(name string, separator byte) Property {
	property, depth := Text(name), 0
	if strings.IndexByte(name, separator) < 0 {
		return property
	}
	for i := len(name) - 1; i >= 0; i-- {
		switch c := name[i]; {
		case c == ']' || c == '>':
			depth++
		case c == '[' || c == '<':
			depth--
		case c == separator && depth == 0:
			property.Bare = name[i+1:]
			return property
		}
	}
	return property
}
