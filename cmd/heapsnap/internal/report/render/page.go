// Package render writes the parts of a report as text, Markdown or JSON. It knows
// nothing of heaps.
//
// A report describes itself once, to a [Page], as headings, paragraphs and tables.
// The Page escapes all that it is given, so no report can let text from a file act
// as a control code or as markup. JSON is written from the result itself, by
// [WriteJSON].
package render

// A Page takes the parts of a report in order, escapes their text and writes them.
type Page interface {
	// Lead is the sentence or two that a report opens with.
	Lead(tone Tone, text string)
	Heading(text string)
	Paragraph(text string)
	// Note is a remark on the part before it.
	Note(text string)
	Fields(rows ...Field)
	Table(t Table)
	// Item is a labelled statement with details, such as a finding.
	Item(it Item)
	// Preformatted lines keep their spacing.
	Preformatted(lines []string)
}

// NewPage returns a Page that writes Markdown if out asks for it, and else text.
// It ignores errors, so give it a writer that keeps them, such as a bufio.Writer.
func NewPage(out Output) Page {
	if out.Format == Markdown {
		return &markdownPage{w: out.Writer}
	}
	return &textPage{w: out.Writer, color: out.Color}
}

// A Tone colours a statement. The words must carry the meaning without it.
type Tone int

// The tones, from the mildest.
const (
	Neutral Tone = iota
	Good
	Caution
	Bad
)

// A Field is a name and its value, shown on one line.
type Field struct{ Name, Value string }

// An Item is a labelled statement with details, such as a finding.
type Item struct {
	Tone  Tone
	Label string
	Text  string
	// Listing is lines that keep their spacing, such as a stack.
	Listing []string
	Details []string
	Command string // a command that tells more, or ""
}
