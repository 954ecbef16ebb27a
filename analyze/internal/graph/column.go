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

// pushSparse puts values at a row of a column that is mostly zeros. The chunks that it
// passes over take no memory.
func (c *column[T]) pushSparse(row int, values ...T) {
	if len(values) == 0 {
		return
	}
	for len(c.chunks) <= row>>chunkBits {
		c.chunks, c.rows = append(c.chunks, nil), len(c.chunks)*chunkRows
	}
	c.extend(row - c.rows)
	c.pushAll(values)
}

func (c *column[T]) cell(row uint32) *T { return &c.chunks[row>>chunkBits][row%chunkRows] }

func (c *column[T]) at(row uint32) T { return *c.cell(row) }

// sparseAt reads a column filled by pushSparse.
func (c *column[T]) sparseAt(row uint32) (value T) {
	if chunk, i := int(row>>chunkBits), int(row%chunkRows); chunk < len(c.chunks) && i < len(c.chunks[chunk]) {
		value = c.chunks[chunk][i]
	}
	return value
}

// slice returns up to n rows from a first one, as many as lie in its chunk.
func (c *column[T]) slice(first, n int) []T {
	rows := c.chunks[first>>chunkBits][first%chunkRows:]
	return rows[:min(n, len(rows))]
}

// release empties the column, and gives its memory back at once.
func (c *column[T]) release() {
	for _, chunk := range c.chunks {
		bulk.Release(chunk)
	}
	*c = column[T]{}
}
