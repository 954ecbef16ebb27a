package dominator

import (
	"slices"

	"github.com/heapsnap/heapsnap/internal/bulk"
)

// backEdges holds the edges that lead to earlier vertices, which are later needed in
// the order of their targets. Sorting them all at once would take a second copy, and
// miss the cache for each. So they go into buckets by target as they come, and one
// bucket at a time is sorted.
type backEdges struct {
	buckets []bucket
	// The buckets' chunks are cut from slabs, which are large enough to be released.
	slabs [][]edge
	uncut []edge

	// These serve one bucket after another.
	sources []vertex
	starts  []uint32
}

type edge struct{ from, to vertex }

// A bucket grows by chunks, so that it is never copied.
type bucket struct {
	full [][]edge
	last []edge
}

const (
	bucketTargets = 1 << 16
	chunkEdges    = 1 << 9
	// Each slab is twice the size of the one before, up to this many times.
	slabDoublings = 11
)

func newBackEdges(vertices int) *backEdges {
	return &backEdges{buckets: make([]bucket, vertices/bucketTargets+1), starts: make([]uint32, min(vertices, bucketTargets))}
}

func (l *backEdges) add(e edge) {
	b := &l.buckets[e.to/bucketTargets]
	if len(b.last) == cap(b.last) {
		b.full, b.last = append(b.full, b.last), l.newChunk()
	}
	b.last = append(b.last, e)
}

func (l *backEdges) newChunk() []edge {
	if len(l.uncut) == 0 {
		l.uncut = bulk.Make[edge](chunkEdges << min(len(l.slabs), slabDoublings))
		l.slabs = append(l.slabs, l.uncut)
	}
	chunk := l.uncut[:0:chunkEdges]
	l.uncut = l.uncut[chunkEdges:]
	return chunk
}

// byTarget sorts one bucket. The sources of the edges to its i-th target begin at
// starts[i]. Both results are good until the next call.
func (l *backEdges) byTarget(bucket int) (sources []vertex, starts []uint32) {
	chunks := slices.Concat(l.buckets[bucket].full, [][]edge{l.buckets[bucket].last})
	starts = l.starts
	clear(starts)
	for _, chunk := range chunks {
		for _, e := range chunk {
			starts[e.to%bucketTargets]++
		}
	}
	for i := 1; i < len(starts); i++ {
		starts[i] += starts[i-1]
	}
	count := int(starts[len(starts)-1])
	if count > len(l.sources) {
		bulk.Release(l.sources)
		l.sources = bulk.Make[vertex](count + count/8)
	}
	// Each start is now the end of its range, and is moved back as that fills.
	sources = l.sources[:count]
	for _, chunk := range chunks {
		for _, e := range chunk {
			start := &starts[e.to%bucketTargets]
			*start--
			sources[*start] = e.from
		}
	}
	return sources, starts
}

func (l *backEdges) release() {
	for _, slab := range l.slabs {
		bulk.Release(slab)
	}
	bulk.Release(l.sources)
	*l = backEdges{}
}
