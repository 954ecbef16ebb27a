package render

import (
	"slices"
)

// A Table is rows of text. Reports put figures first and names last, so that a
// long name does not push the figures off the screen.
type Table struct {
	Columns []Column
	Rows    [][]string
}

// Unknown is the cell of a value that was not recorded.
const Unknown = "-"

// A Column has a title, and holds either numbers or words.
type Column struct {
	Title   string
	Numeric bool
}

// FigureColumn returns a column of numbers, which is aligned to the right.
func FigureColumn(title string) Column { return Column{title, true} }

// TextColumn returns a column of words, which is aligned to the left.
func TextColumn(title string) Column { return Column{title, false} }

// NewTable returns a table with no rows.
func NewTable(columns ...Column) Table { return Table{Columns: columns} }

// Add appends a row.
func (t *Table) Add(cells ...string) { t.Rows = append(t.Rows, cells) }

// DropColumn removes the column with an index, and its cells.
func (t *Table) DropColumn(i int) {
	t.Columns = slices.Delete(t.Columns, i, i+1)
	for r := range t.Rows {
		t.Rows[r] = slices.Delete(t.Rows[r], i, i+1)
	}
}

// WithoutUnknownColumns drops the columns in which nothing was recorded.
func WithoutUnknownColumns(t Table) Table {
	for i := len(t.Columns) - 1; i >= 0; i-- {
		if !slices.ContainsFunc(t.Rows, func(row []string) bool { return row[i] != Unknown }) {
			t.DropColumn(i)
		}
	}
	return t
}
