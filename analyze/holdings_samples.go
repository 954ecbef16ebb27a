package analyze

import (
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/heapsnap/heapsnap/analyze/internal/graph"
	"github.com/heapsnap/heapsnap/analyze/internal/names"
	"github.com/heapsnap/heapsnap/analyze/internal/retain"
)

// Following the path to every object of a large heap takes longer than all else that
// analyze or diff does. So they may follow only samples: the object at every so many
// bytes, which stands for all since the sample before.
type samples map[graph.Object]Totals

// A sampler takes samples of the objects that it is offered. With a stride of 0 it takes all.
type sampler struct {
	stride, due uint64
	passed      Totals
	// The strides vary, or they could fall in step with a pattern of allocation.
	random *rand.Rand
}

func newSampler(stride uint64) *sampler {
	return &sampler{stride: stride, random: rand.New(rand.NewPCG(1, 1))}
}

func (s *sampler) offer(g *graph.Graph, o graph.Object, taken samples) {
	s.passed.Objects++
	s.passed.Bytes += g.Size(o)
	if s.passed.Bytes >= s.due {
		taken[o], s.passed, s.due = s.passed, Totals{}, s.stride/2+s.random.Uint64N(s.stride+1)
	}
}

// addTo adds each sample to the table that is chosen for it.
func (taken samples) addTo(g *graph.Graph, forest *retain.Forest, table *names.Table, choose func(graph.Object) *holdingTable) {
	objects := slices.Sorted(maps.Keys(taken))
	isTaken := g.NewSet(objects...)
	forest.VisitNearest(namedHolders, table, objects, func(o graph.Object, custody func() *retain.Custody) {
		if isTaken.Has(o) {
			row := choose(o).row(custody())
			row.Objects += taken[o].Objects
			row.addBytes(g.Type(o), taken[o].Bytes)
		}
	})
}
