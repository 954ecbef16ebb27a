package verify

import (
	"slices"

	"github.com/heapsnap/heapsnap/analyze/internal/graph"
	"github.com/heapsnap/heapsnap/analyze/internal/retain"
)

// A Keeping says whose an object is. A producer that finds damage reports the last sound
// object before it, which is most often a buffer that native code overran. Its holder then
// says which code to look at.
type Keeping struct {
	Pinned bool
	*retain.Custody
}

// keepings describes the objects that the producer's errors are about. It searches the
// graph only if there are any.
func (c *snapshotChecker) keepings(scope Options) map[graph.Object]*Keeping {
	var objects []graph.Object
	for _, p := range c.Problems {
		if o := c.Graph.At(p.Address); o != graph.None && !p.Warning && !p.InRoots {
			objects = append(objects, o)
		}
	}
	if len(objects) == 0 || !c.Whole() || !scope.Spaces {
		return nil
	}
	slices.Sort(objects)
	objects = slices.Compact(objects)
	keepings := make(map[graph.Object]*Keeping)
	for i, custody := range retain.Search(c.Snapshot).Custodies(c.names, objects) {
		keepings[objects[i]] = &Keeping{Custody: custody}
	}
	for _, pin := range c.Pins {
		if keeping := keepings[c.PinTarget(pin)]; keeping != nil {
			keeping.Pinned = true
		}
	}
	return keepings
}
