package render

import (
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

// Output says where and how reports are written.
type Output struct {
	Writer io.Writer
	Format Format
	Color  bool
	// Top is the most rows in a list, if TopSet. Zero then means all of them.
	Top    int
	TopSet bool
}

// Top cuts a list to the rows to show, and says how many it left out. Without
// --top, JSON is whole and the other formats show the usual number.
func Top[T any](out Output, rows []T, usual int) (shown []T, leftOut int) {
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
