package report

import (
	"fmt"
	"html"
	"strings"
)

// An htmlTable can be sorted and filtered in the browser if it has a Noun.
type htmlTable struct {
	Noun    string // what its rows are, in the plural
	Columns []htmlColumn
	Rows    []htmlRow
}

type htmlColumn struct {
	Title   string
	Numeric bool
	Sorted  bool // the rows come in this order, largest first
}

// An htmlRow opens into its listings, if it has any.
type htmlRow struct {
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
	c := numberCell(bytes, size)
	c.Bar = fmt.Sprintf("%.1f%%", 100*float64(bytes)/float64(max(of, 1)))
	return c
}

func changeCell(before, after uint64, format func(uint64) string) cell {
	return cell{Text: change(before, after, format), Numeric: true, Order: fmt.Sprint(int64(after - before))}
}

// newHTMLTable takes the titles of the columns. Those of figures start with "#".
func newHTMLTable(noun string, titles ...string) *htmlTable {
	return &htmlTable{Noun: noun, Columns: mapped(titles, func(title string) htmlColumn {
		title, numeric := strings.CutPrefix(title, "#")
		return htmlColumn{Title: title, Numeric: numeric}
	})}
}

// plainTable shows a text report's table as it is.
func plainTable(t table) *htmlTable {
	shown := &htmlTable{Columns: mapped(t.columns, func(c column) htmlColumn { return htmlColumn{Title: c.title, Numeric: c.numeric} })}
	for _, texts := range t.rows {
		var row htmlRow
		for i, text := range texts {
			row.Cells = append(row.Cells, cell{Text: text, Numeric: t.columns[i].numeric})
		}
		shown.Rows = append(shown.Rows, row)
	}
	return shown
}

// fill adds rows while they fit in some bytes, and returns how many did not.
func (t *htmlTable) fill(out Output, rows, bytes int, row func(i int) htmlRow) (leftOut int) {
	for i := range min(rows, mostRows(out)) {
		r := row(i)
		if bytes -= r.weight(); bytes < 0 {
			break
		}
		t.Rows = append(t.Rows, r)
	}
	return rows - len(t.Rows)
}

func mostRows(out Output) int {
	if out.Top > 0 {
		return min(out.Top, pageRows)
	}
	return pageRows
}

// weight is no less than the bytes that a row takes in the page.
func (r htmlRow) weight() int {
	const rowMarkup, partMarkup, lineMarkup = 500, 64, 10
	weigh := func(text string) int {
		text = clipped(text)
		return len(html.EscapeString(text)) + len("&#43")*strings.Count(text, "+") // the template escapes these too
	}
	bytes := rowMarkup + len(r.LeftOut)
	for _, c := range r.Cells {
		bytes += partMarkup + weigh(c.Text)
	}
	for _, listings := range [][]listing{r.Paths, r.Stacks} {
		for _, l := range listings {
			bytes += partMarkup + weigh(l.Title)
			for _, line := range l.Lines {
				bytes += lineMarkup + weigh(line)
			}
		}
	}
	return bytes
}
