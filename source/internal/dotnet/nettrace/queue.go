package nettrace

import (
	"container/heap"
	"math"
	"slices"
)

// maxQueuedBytes bounds what waits to be sorted. Runtimes write a sequence
// point, which empties the queue, after every 10 MB.
const maxQueuedBytes = 48 << 20

// A record is an event whose payload lies in its block.
type record struct {
	kind        *Kind
	tick        int64
	thread      uint64
	stack, lost uint32
	start, size uint32
}

const recordBytes = 40

type block struct {
	data    []byte
	records []record
	runs    int // that are still queued
}

func (b *block) bytes() int { return cap(b.data) + cap(b.records)*recordBytes }

// A run is a stretch of a block's records that is in time order.
type run struct {
	records []record
	block   *block
	ordinal int
}

// A queue merges runs into time order. The runtime writes one thread's events
// after another's, so the file's own order would free handles before making them.
type queue struct {
	// settled is a tick that no event still to be read precedes.
	settled int64

	runs    runHeap
	ordinal int
	bytes   int
	spare   []*block
}

func newQueue() queue { return queue{settled: math.MinInt64} }

func (q *queue) newBlock(size int) *block {
	b := new(block)
	if last := len(q.spare) - 1; last >= 0 {
		b, q.spare = q.spare[last], q.spare[:last]
	}
	b.data, b.records = slices.Grow(b.data[:0], size)[:size], b.records[:0]
	return b
}

func (q *queue) add(b *block) {
	q.bytes += b.bytes()
	for rest := b.records; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].tick >= rest[n-1].tick {
			n++
		}
		q.ordinal++
		b.runs++
		heap.Push(&q.runs, &run{rest[:n], b, q.ordinal})
		rest = rest[n:]
	}
	q.recycle(b)
}

func (q *queue) recycle(b *block) {
	if b.runs == 0 {
		q.bytes -= b.bytes()
		q.spare = append(q.spare, b)
	}
}

// pop returns the oldest record if nothing older can follow, or if all is set.
// What it returns is valid until the next newBlock.
func (q *queue) pop(all bool) (*record, []byte) {
	if len(q.runs) == 0 {
		return nil, nil
	}
	first := q.runs[0]
	next := &first.records[0]
	if !all && next.tick > q.settled && q.bytes <= maxQueuedBytes {
		return nil, nil
	}
	if first.records = first.records[1:]; len(first.records) > 0 {
		heap.Fix(&q.runs, 0)
	} else {
		heap.Pop(&q.runs)
		first.block.runs--
		q.recycle(first.block)
	}
	return next, first.block.data[next.start:][:next.size]
}

type runHeap []*run

func (h runHeap) Len() int      { return len(h) }
func (h runHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *runHeap) Push(x any)   { *h = append(*h, x.(*run)) }

func (h runHeap) Less(i, j int) bool {
	a, b := h[i].records[0].tick, h[j].records[0].tick
	return a < b || a == b && h[i].ordinal < h[j].ordinal
}

func (h *runHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
