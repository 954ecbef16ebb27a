package analyze

import (
	"github.com/heapsnap/heapsnap/analyze/internal/pins"
	"github.com/heapsnap/heapsnap/snapshot"
)

// The thresholds of pools. docs/findings.md explains them.
const (
	// Pins sit together if there are this many objects for each hole...
	poolObjects = 8
	// ...and they trap no more than this many times their own size.
	poolSlack = 10
	// A pool is large from this size, if it is also a quarter of the heap's objects.
	largePoolBytes = 4 << 20
	// From this size, a pool that grew by itself is a warning.
	seriousPoolBytes = 8 << 20
)

// Pool is the evidence for large-pool.
type Pool struct {
	// Framework means that the pool is one of the framework's, which grow with the load.
	Framework bool `json:"framework"`
	// IdleBytes is what lies in the pool unused. It is nil where that cannot be told.
	IdleBytes *uint64 `json:"idle_bytes"`
	// HeapBytes is the size of all the heap's objects.
	HeapBytes uint64 `json:"heap_bytes"`
}

// sitsTogether reports whether some pins are placed as a pool's are.
func sitsTogether(list pins.List) bool {
	return list.Count() >= poolObjects*max(list.Holes(), 1) && list.Trapped() <= poolSlack*list.Bytes()
}

func (f finder) isLargePool(source pins.List) bool {
	bytes := source.Bytes()
	if bytes < largePoolBytes || len(source.Orphans()) > 0 || source.Room() > 0 {
		return false
	}
	pooled := source[0].On.OfPool() || source[0].Kind == snapshot.PinHeap || f.hasLayout && sitsTogether(source)
	return pooled && source.Trapped() < max(bytes/10, seriousBytes) && bytes >= f.objectBytes()/4
}

func (f finder) objectBytes() uint64 { return f.summary.Snapshots[f.snapshot.Number-1].Bytes }

// addPool leaves the application's own pool at info: its size is somebody's choice.
func (f finder) addPool(found *Finding) {
	found.Pool = &Pool{Framework: found.list[0].On.OfPool(), HeapBytes: f.objectBytes()}
	if found.Pool.Framework {
		found.Pool.IdleBytes = new(found.list.Where(func(p *pins.Pin) bool { return p.On.InPool }).Bytes())
	}
	if found.Pool.Framework && found.Bytes >= seriousPoolBytes {
		found.raise(SeverityWarning)
	}
}
