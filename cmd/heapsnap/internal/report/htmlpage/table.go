package htmlpage

import (
	"fmt"
	"html"
	"strings"

	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/phrase"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
	"github.com/heapsnap/heapsnap/internal/lists"
)

// A table can be sorted and filtered in the browser if it has a Noun.
type table struct {
	Noun    string // what its rows are, in the plural
	Columns []column
	Rows    []tableRow
}

type column struct {
	render.Column
	Sorted bool // the rows come in this order, largest first
}

// A tableRow opens into its listings, if it has any.
type tableRow struct {
	ID            string
	Cells         []cell
	Paths, Stacks []listing
	LeftOut       string
}

type cell struct {
	Text    string
	Numeric bool
	Order   string // a number to sort by; "" if unknown
	Bar     string // a percentage to draw
}

func textCell(text string) cell { return cell{Text: text} }

func numberCell(n uint64, format func(uint64) string) cell {
	return cell{Text: format(n), Numeric: true, Order: fmt.Sprint(n)}
}

func unknownCell() cell { return cell{Text: "–", Numeric: true} }

func barCell(bytes, of uint64) cell {
	c := numberCell(bytes, phrase.Size)
	c.Bar = fmt.Sprintf("%.1f%%", 100*float64(bytes)/float64(max(of, 1)))
	return c
}

func changeCell(before, after uint64, format func(uint64) string) cell {
	return cell{Text: phrase.Change(before, after, format), Numeric: true, Order: fmt.Sprint(int64(after - before))}
}

func newTable(noun string, columns ...render.Column) *table {
	return &table{Noun: noun, Columns: lists.Map(columns, func(c render.Column) column { return column{Column: c} })}
}

// plainTable shows a text report's table as it is.
func plainTable(t render.Table) *table {
	shown := newTable("", t.Columns...)
	for _, texts := range t.Rows {
		var row tableRow
		for i, text := range texts {
			row.Cells = append(row.Cells, cell{Text: text, Numeric: t.Columns[i].Numeric})
		}
		shown.Rows = append(shown.Rows, row)
	}
	return shown
}

// fill adds rows while they fit in some bytes, and returns how many did not.
func (t *table) fill(out render.Output, rows, bytes int, row func(i int) tableRow) (leftOut int) {
	for i := range min(rows, mostRows(out)) {
		r := row(i)
		bytes -= r.maxBytes()
		if bytes < 0 {
			break
		}
		t.Rows = append(t.Rows, r)
	}
	return rows - len(t.Rows)
}

func mostRows(out render.Output) int {
	if out.Top > 0 {
		return min(out.Top, pageRows)
	}
	return pageRows
}

// maxBytes is no less than the bytes that a row takes in the page.
func (r tableRow) maxBytes() int {
	const rowMarkup, partMarkup, lineMarkup = 500, 64, 10
	escapedLength := func(text string) int {
		text = clipped(text)
		return len(html.EscapeString(text)) + len("&#43")*strings.Count(text, "+") // the template escapes these too
	}
	bytes := rowMarkup + len(r.LeftOut)
	for _, c := range r.Cells {
		bytes += partMarkup + escapedLength(c.Text)
	}
	for _, listings := range [][]listing{r.Paths, r.Stacks} {
		for _, l := range listings {
			bytes += partMarkup + escapedLength(l.Title)
			for _, line := range l.Lines {
				bytes += lineMarkup + escapedLength(line)
			}
		}
	}
	return bytes
}
