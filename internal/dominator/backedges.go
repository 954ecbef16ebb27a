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
	slabs [][]filedEdge
	uncut []filedEdge

	// These serve one bucket after another.
	sources []vertex
	starts  []uint32
}

type edge struct{ from, to vertex }

// A filedEdge is an edge in six bytes. Its bucket gives the rest of its target.
type filedEdge struct{ fromHigh, fromLow, to uint16 }

// A bucket grows by chunks, so that it is never copied.
type bucket struct {
	full [][]filedEdge
	last []filedEdge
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
	b.last = append(b.last, filedEdge{uint16(e.from >> 16), uint16(e.from), uint16(e.to % bucketTargets)})
}

func (l *backEdges) newChunk() []filedEdge {
	if len(l.uncut) == 0 {
		l.uncut = bulk.Make[filedEdge](chunkEdges << min(len(l.slabs), slabDoublings))
		l.slabs = append(l.slabs, l.uncut)
	}
	chunk := l.uncut[:0:chunkEdges]
	l.uncut = l.uncut[chunkEdges:]
	return chunk
}

// byTarget sorts one bucket. The sources of the edges to its i-th target begin at
// starts[i]. Both results are good until the next call.
func (l *backEdges) byTarget(bucket int) (sources []vertex, starts []uint32) {
	chunks := slices.Concat(l.buckets[bucket].full, [][]filedEdge{l.buckets[bucket].last})
	starts = l.starts
	clear(starts)
	for _, chunk := range chunks {
		for _, e := range chunk {
			starts[e.to]++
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
			start := &starts[e.to]
			*start--
			sources[*start] = vertex(e.fromHigh)<<16 | vertex(e.fromLow)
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
