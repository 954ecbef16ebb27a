// Package phrase puts the analyzer's results into the words that the text reports
// and the HTML page share: figures with their units, the names of owners and
// sources, headlines, and each finding's summary, evidence and advice.
//
// It returns plain text, which whoever shows it must escape.
package phrase

import (
	"strings"
	"unicode/utf8"

	"github.com/heapsnap/heapsnap/internal/words"
)

// Command returns a heapsnap command on a file, which can be pasted into a shell.
func Command(command, file string, flags ...string) string {
	line := []string{"heapsnap", command, words.Shell(words.FileArgument(file))}
	for _, arg := range flags {
		line = append(line, words.Shell(arg))
	}
	return strings.Join(line, " ")
}

// ListSome joins the first few names, and counts the rest.
func ListSome(names []string, most int) string {
	if len(names) > most+1 {
		names = append(names[:most:most], Count(len(names)-most)+" more")
	}
	return words.And(names)
}

// Verb returns the form that agrees with a count: Verb(1, "holds", "hold").
func Verb(n uint64, singular, plural string) string {
	if n == 1 {
		return singular
	}
	return plural
}

// Capitalized returns text with its first letter in upper case.
func Capitalized(text string) string {
	_, first := utf8.DecodeRuneInString(text)
	return strings.ToUpper(text[:first]) + text[first:]
}
