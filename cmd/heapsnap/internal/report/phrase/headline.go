package phrase

import "strings"

// Opening divides a headline into its first sentence and the rest, which may be empty.
// A full stop inside a quoted preview ends no sentence.
func Opening(headline string) (first, rest string) {
	quoted := false
	for i, r := range headline {
		switch {
		case r == '"':
			quoted = !quoted
		case !quoted && strings.HasPrefix(headline[i:], ". "):
			return headline[:i+len(".")], headline[i+len(". "):]
		}
	}
	return headline, ""
}
