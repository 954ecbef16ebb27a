package analyze

import (
	"slices"
	"strings"
)

// A Library is code that the application uses but did not write, such as a wrapper
// that pins for its callers. Sites, callers and holders pass over it, as they do over
// the framework. The zero Library has nothing.
type Library struct {
	// The prefixes are joined, so that options can be compared.
	prefixes string
}

const prefixSeparator = "\x00"

// NewLibrary returns the types and methods whose names start with one of some prefixes.
func NewLibrary(prefixes ...string) Library { return Library{strings.Join(prefixes, prefixSeparator)} }

// Prefixes returns the prefixes that are not empty.
func (l Library) Prefixes() []string {
	return slices.DeleteFunc(strings.Split(l.prefixes, prefixSeparator), func(prefix string) bool { return prefix == "" })
}
