package selector

import (
	"cmp"
	"slices"
	"strings"
)

// Nearest returns those of some names that are most like the term's value, for a
// term that is meant to match a name and did not. Case counts for nothing.
func (t Term) Nearest(names []string, most int) []string {
	const mostCompared = 10_000
	wanted := t.terms[0]
	if wanted.key.Numeric() || strings.HasPrefix(wanted.operator, "!") {
		return nil
	}
	names = slices.Clone(names[:min(len(names), mostCompared)])
	distances := make(map[string]int, len(names))
	for _, name := range names {
		distances[name] = distanceToPart(comparableStart(wanted.value), comparableStart(name))
	}
	slices.SortFunc(names, func(a, b string) int {
		return cmp.Or(cmp.Compare(distances[a], distances[b]), cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
	})
	return names[:min(len(names), most)]
}

func comparableStart(name string) string {
	const longest = 200
	return strings.ToLower(name[:min(len(name), longest)])
}

// distanceToPart returns the fewest edits that make a value equal to some part of a
// name. It is Levenshtein's distance, where the name's start and end are free.
func distanceToPart(value, name string) int {
	previous, row := make([]int, len(name)+1), make([]int, len(name)+1)
	for i := range len(value) {
		row[0] = i + 1
		for j := range len(name) {
			substitution := previous[j]
			if value[i] != name[j] {
				substitution++
			}
			row[j+1] = min(substitution, previous[j+1]+1, row[j]+1)
		}
		previous, row = row, previous
	}
	return slices.Min(previous)
}
