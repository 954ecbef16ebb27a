package render

import (
	"strings"
	"unicode/utf8"

	"github.com/clipperhouse/displaywidth"
)

// width returns how many columns text takes on a terminal: two for a wide
// character or an emoji, and none for a combining mark. The locale plays no part,
// so that the same input gives the same bytes everywhere.
func width(text string) int { return displaywidth.String(text) }

// Cut returns the start of text that fits in some columns, and whether anything
// was left out. It never parts a letter from its marks, or splits an emoji. A
// control character counts as a column, since it will be spelt out.
func Cut(text string, columns int) (start string, cut bool) {
	end := 0
	for graphemes := displaywidth.StringGraphemes(text); graphemes.Next(); {
		needed := graphemes.Width()
		if needed == 0 {
			needed = utf8.RuneCountInString(graphemes.Value())
		}
		if needed > columns {
			return text[:end], true
		}
		columns -= needed
		end += len(graphemes.Value())
	}
	return text, false
}

// AlignLeft adds spaces after text until it takes some columns.
func AlignLeft(text string, columns int) string { return text + padding(text, columns) }

func alignRight(text string, columns int) string { return padding(text, columns) + text }

func padding(text string, columns int) string {
	return strings.Repeat(" ", max(columns-width(text), 0))
}

// wrap breaks text into lines of at most some columns. A word that is too long
// keeps a line to itself.
func wrap(text string, columns int) []string {
	var lines []string
	for _, piece := range unbreakablePieces(text) {
		if last := len(lines) - 1; last >= 0 && width(lines[last])+1+width(piece) <= columns {
			lines[last] += " " + piece
		} else {
			lines = append(lines, piece)
		}
	}
	return lines
}

// unbreakablePieces splits text at the spaces where a line may break.
func unbreakablePieces(text string) []string {
	var pieces []string
	previous := ""
	for word := range strings.SplitSeq(text, " ") {
		if last := len(pieces) - 1; last >= 0 && belongTogether(previous, word) && width(pieces[last]) < widestColumn {
			pieces[last] += " " + word
		} else if word != "" {
			pieces = append(pieces, word)
		}
		previous = word
	}
	return pieces
}

// belongTogether keeps on one line what a reader would search for: "12 MB",
// "not recorded", "at least", "heapsnap unpin", "Foo class>>bar".
func belongTogether(word, next string) bool {
	last, _ := utf8.DecodeLastRuneInString(word)
	endsInDigit := '0' <= last && last <= '9'
	return endsInDigit || word == "not" || word == "at" || word == "heapsnap" || strings.HasPrefix(next, "class>>")
}

// Aligned pads texts to one width, so that what follows them forms a column.
func Aligned(texts []string) []string {
	widest := 0
	for _, text := range texts {
		widest = max(widest, min(width(Inert(text)), widestColumn))
	}
	padded := make([]string, len(texts))
	for i, text := range texts {
		padded[i] = text + padding(Inert(text), widest)
	}
	return padded
}
