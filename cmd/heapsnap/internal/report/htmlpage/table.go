package htmlpage

import (
	"fmt"
	"slices"
	"time"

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
	Bars   bool // its cells have bars, and need more room
}

// A tableRow opens into its Detail, if it has one.
type tableRow struct {
	Cells  []cell
	Detail *rowDetail
}

type rowDetail struct {
	Links         []link
	Paths, Stacks []listing
	LeftOut       string
}

type cell struct {
	Text    string
	Remark  string // a quiet line below the text
	Href    string
	Numeric bool
	Order   string // a number to sort by; "" if unknown
	Bar     string // a percentage to draw
	Trapped bool   // the bar stands for trapped bytes
}

func textCell(text string) cell { return cell{Text: text} }

func numberCell(n uint64, format func(uint64) string) cell {
	return cell{Text: format(n), Numeric: true, Order: fmt.Sprint(n)}
}

func unknownCell() cell { return cell{Text: "–", Numeric: true} }

func ageCell(age time.Duration, atLeast bool) cell {
	c := cell{Text: phrase.Duration(age), Numeric: true, Order: fmt.Sprint(int64(age))}
	if atLeast {
		c.Text = "≥ " + c.Text
	}
	return c
}

func barCell(bytes, of uint64) cell {
	c := numberCell(bytes, phrase.Size)
	c.Bar = fmt.Sprintf("%.1f%%", 100*float64(bytes)/float64(max(of, 1)))
	return c
}

func trappedCell(bytes, of uint64) cell {
	c := barCell(bytes, of)
	c.Trapped = true
	return c
}

func shareCell(bytes, of uint64) cell {
	return numberCell(bytes, func(bytes uint64) string { return phrase.Percent(bytes, of) })
}

func changeCell(before, after uint64, format func(uint64) string) cell {
	return cell{Text: phrase.Change(before, after, format), Numeric: true, Order: fmt.Sprint(int64(after - before))}
}

func newTable(noun string, columns ...render.Column) *table {
	return &table{Noun: noun, Columns: lists.Map(columns, func(c render.Column) column { return column{Column: c} })}
}

// rankBy says whether the rows come in the order of a column, which then has bars.
func (t *table) rankBy(column int, ranked bool) {
	t.Columns[column].Sorted, t.Columns[column].Bars = ranked, ranked
}

// dropUnknownColumns removes the columns in which nothing was recorded, such as the ages in an image.
func (t *table) dropUnknownColumns() {
	for i := len(t.Columns) - 1; i >= 0 && len(t.Rows) > 0; i-- {
		if slices.ContainsFunc(t.Rows, func(row tableRow) bool { return row.Cells[i] != unknownCell() }) {
			continue
		}
		t.Columns = slices.Delete(t.Columns, i, i+1)
		for r := range t.Rows {
			t.Rows[r].Cells = slices.Delete(t.Rows[r].Cells, i, i+1)
		}
	}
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

// fill adds rows to a table while they fit in the view's budget divided by share.
// It returns how many did not.
func (v *view) fill(t *table, rows, share int, row func(i int) tableRow) (leftOut int) {
	t.Rows = fitting("row", min(rows, v.mostRows()), v.bytes/share, row)
	return rows - len(t.Rows)
}
