// Package report shows result values as text, Markdown, JSON, HTML and JUnit XML.
//
// A report describes itself once, as a page of headings, paragraphs and tables.
// The page's renderer escapes all that it is given, so no report can let text
// from a file act as a control code or as markup.
package report

import (
	"bufio"
	"io"
)

// A Format is a way to show a result.
type Format string

// The formats. Every report has the first three.
const (
	Text     Format = "text"
	JSON     Format = "json"
	Markdown Format = "markdown"
	HTML     Format = "html"
	JUnit    Format = "junit"
)

// defaultRows is how many rows a table shows without --top.
const defaultRows = 20

// Output says where and how reports are written.
type Output struct {
	Writer io.Writer
	Format Format
	Color  bool
	// Top is the most rows in a list, if TopSet. Zero then means all of them.
	Top    int
	TopSet bool
}

// show writes a result as JSON, or else the page that describe makes of it.
func show[T any](out Output, result T, describe func(*page)) error {
	if out.Format == JSON {
		return writeJSON(out.Writer, result)
	}
	w := bufio.NewWriter(out.Writer)
	p := &page{out: out, renderer: &textRenderer{w: w, color: out.Color}}
	if out.Format == Markdown {
		p.renderer = &markdownRenderer{w: w}
	}
	describe(p)
	return w.Flush()
}

// top cuts a list to the rows to show, and says how many it left out. Without
// --top, JSON is whole and the other formats show the usual number.
func top[T any](out Output, rows []T, usual int) (shown []T, leftOut int) {
	limit := usual
	if out.TopSet {
		limit = out.Top
	} else if out.Format == JSON {
		limit = 0
	}
	if limit == 0 || len(rows) <= limit {
		return rows, 0
	}
	return rows[:limit], len(rows) - limit
}
