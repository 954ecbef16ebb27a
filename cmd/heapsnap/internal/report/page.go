package report

import "fmt"

// A page is a report in the making.
type page struct {
	renderer
	out Output
}

// A renderer writes the parts of a page, and escapes their text.
type renderer interface {
	// lead is the sentence or two that a report opens with.
	lead(tone tone, text string)
	heading(text string)
	paragraph(text string)
	// note is a remark on the part before it.
	note(text string)
	fields(rows ...field)
	table(t table)
	// item is a labelled statement with details, such as a finding.
	item(it item)
	// preformatted lines keep their spacing.
	preformatted(lines []string)
}

// A tone colours a statement. The words must carry the meaning without it.
type tone int

const (
	neutral tone = iota
	good
	caution
	bad
)

type field struct{ name, value string }

type item struct {
	tone    tone
	label   string
	text    string
	details []string
	command string // that digs further
}

// A table puts its figures first and its names last, so that a long name does
// not push the figures off the screen.
type table struct {
	columns []column
	rows    [][]string
}

type column struct {
	title   string
	numeric bool
}

func figureColumn(title string) column { return column{title, true} }
func textColumn(title string) column   { return column{title, false} }

func newTable(columns ...column) table { return table{columns: columns} }

func (t *table) add(cells ...string) { t.rows = append(t.rows, cells) }

// leftOut says that a list was cut. The noun is singular.
func (p *page) leftOut(rows int, noun string) {
	if rows > 0 {
		p.note(fmt.Sprintf("... and %s; --top 0 shows all.", plural(rows, "more "+noun)))
	}
}

func (p *page) notes(texts []string) {
	for _, text := range texts {
		p.paragraph(text)
	}
}
