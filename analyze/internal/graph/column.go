package graph

import "github.com/heapsnap/heapsnap/internal/bulk"

const (
	chunkBits = 20
	chunkRows = 1 << chunkBits
	// smallRows is how far a column grows like a slice, so that small heaps stay small.
	smallRows = 1 << 15
)

// A column is a list that grows without copying. A plain slice would hold a
// large heap twice each time it doubled.
type column[T any] struct {
	chunks [][]T
	rows   int
}

// extend adds up to n zero rows, as many as fit in one chunk, and returns them.
func (c *column[T]) extend(n int) []T {
	if c.rows == len(c.chunks)*chunkRows {
		c.chunks = append(c.chunks, nil)
	}
	last := &c.chunks[len(c.chunks)-1]
	had := len(*last)
	n = min(n, chunkRows-had)
	switch {
	case had+n <= cap(*last):
		*last = (*last)[:had+n]
	case c.rows+n <= smallRows:
		*last = append(*last, make([]T, n)...)
	default:
		*last = append(bulk.Make[T](chunkRows)[:0], *last...)[:had+n]
	}
	c.rows += n
	return (*last)[had:]
}

func (c *column[T]) push(value T) { c.extend(1)[0] = value }

func (c *column[T]) pushAll(values []T) {
	for len(values) > 0 {
		values = values[copy(c.extend(len(values)), values):]
	}
}

// pushSparse puts values at a row of a column that stays empty while it would
// hold only zeros.
func (c *column[T]) pushSparse(row int, values ...T) {
	for len(values) > 0 && c.rows < row {
		c.extend(row - c.rows)
	}
	c.pushAll(values)
}

func (c *column[T]) cell(row uint32) *T { return &c.chunks[row>>chunkBits][row%chunkRows] }

func (c *column[T]) at(row uint32) T { return *c.cell(row) }

// sparseAt reads a column filled by pushSparse.
func (c *column[T]) sparseAt(row uint32) (value T) {
	if int(row) < c.rows {
		value = c.at(row)
	}
	return value
}

// A rowRange is consecutive rows of a column.
type rowRange struct{ first, count uint32 }

// gather returns the rows of the ranges, each shifted by offset, as one slice.
// Rows past the column's end are zero.
func (c *column[T]) gather(ranges []rowRange, total int, offset uint32) []T {
	flat := bulk.Make[T](total)
	rest := flat
	for _, r := range ranges {
		row, part := r.first+offset, rest[:r.count]
		for len(part) > 0 && int(row) < c.rows {
			copied := copy(part, c.chunks[row>>chunkBits][row%chunkRows:])
			row, part = row+uint32(copied), part[copied:]
		}
		rest = rest[r.count:]
	}
	return flat
}
