package retain

// A queue gives rows back in the order in which they were pushed. It grows by blocks, and
// uses them again: a slice would leave several times its size as garbage.
type queue[T any] struct {
	blocks     []*[blockRows]T
	spare      []*[blockRows]T
	head, tail int // in the first block, and in the last
}

const blockRows = 4096

func (q *queue[T]) push(row T) {
	if len(q.blocks) == 0 || q.tail == blockRows {
		if len(q.spare) == 0 {
			q.spare = append(q.spare, new([blockRows]T))
		}
		last := len(q.spare) - 1
		q.blocks, q.spare, q.tail = append(q.blocks, q.spare[last]), q.spare[:last], 0
	}
	q.blocks[len(q.blocks)-1][q.tail] = row
	q.tail++
}

// front returns the oldest row, or nil.
func (q *queue[T]) front() *T {
	if len(q.blocks) == 0 || len(q.blocks) == 1 && q.head == q.tail {
		return nil
	}
	return &q.blocks[0][q.head]
}

func (q *queue[T]) pop() { q.drop(1) }

// popBlock appends the oldest rows to dst, as many as share a block, and takes them off.
func (q *queue[T]) popBlock(dst []T) []T {
	rows := q.blocks[0][q.head:]
	if len(q.blocks) == 1 {
		rows = q.blocks[0][q.head:q.tail]
	}
	q.drop(len(rows))
	return append(dst, rows...)
}

func (q *queue[T]) drop(rows int) {
	q.head += rows
	if q.head == blockRows {
		q.blocks, q.spare, q.head = q.blocks[1:], append(q.spare, q.blocks[0]), 0
	}
}
