package analyze

import (
	"maps"
	"slices"

	"github.com/heapsnap/heapsnap/analyze/internal/contents"
	"github.com/heapsnap/heapsnap/analyze/internal/graph"
	"github.com/heapsnap/heapsnap/analyze/internal/names"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A typeLog follows each type's bytes through the snapshots.
type typeLog struct {
	snapshots int
	firstLive uint64
	// series has a type's totals in the snapshots that have any of it.
	series map[snapshot.TypeID][]typePoint
	// early has the holdings of a type when it had just begun to grow. A type's largest
	// holder may be a constant one, and only a comparison tells.
	early map[snapshot.TypeID]*holdingTable
}

type typePoint struct {
	snapshot int // from 0
	Totals
}

// unpinned reports which objects count for growth. Growing pins have findings of their own.
func unpinned(g *graph.Graph, s stages) func(graph.Object) bool {
	forest, pinned := s.forest(), g.NewSet(s.placement().Objects()...)
	return func(o graph.Object) bool { return forest.Live(o) && !g.Is(o, snapshot.Hidden) && !pinned.Has(o) }
}

func (l *typeLog) add(heap *contents.Snapshot, s stages, table *names.Table, isLast bool) {
	if l.series == nil {
		l.series, l.early = make(map[snapshot.TypeID][]typePoint), make(map[snapshot.TypeID]*holdingTable)
	}
	l.snapshots++
	if isLast && l.snapshots <= minRises {
		return // too few to show growth
	}
	g, counts := heap.Graph, unpinned(heap.Graph, s)
	totals := make([]Totals, table.Types())
	for o := range g.Objects() {
		if id := g.Type(o); int(id) < len(totals) && counts(o) {
			totals[id].Objects++
			totals[id].Bytes += g.Size(o)
		}
	}
	var begun []snapshot.TypeID
	for i, total := range totals {
		if total.Objects == 0 {
			continue
		}
		id := snapshot.TypeID(i)
		l.series[id] = append(l.series[id], typePoint{l.snapshots - 1, total})
		if l.snapshots == 1 {
			l.firstLive += total.Bytes
		}
		grown := total.Bytes >= l.firstBytes(id)+l.leastRise()/earlyShare
		if grown && !isLast && l.early[id] == nil && len(l.early)+len(begun) < mostWatchedTypes {
			begun = append(begun, id)
		}
	}
	maps.Copy(l.early, l.sampleHoldings(g, s, table, begun))
}

func (l *typeLog) firstBytes(id snapshot.TypeID) uint64 {
	if first := l.series[id][0]; first.snapshot == 0 {
		return first.Bytes
	}
	return 0
}

func (l *typeLog) leastRise() uint64 { return max(leastTypeRise, l.firstLive/10) }

// sampleHoldings estimates the holdings of some types in the latest snapshot.
func (l *typeLog) sampleHoldings(g *graph.Graph, s stages, table *names.Table, ids []snapshot.TypeID) map[snapshot.TypeID]*holdingTable {
	if len(ids) == 0 {
		return nil
	}
	tables, samplers := make(map[snapshot.TypeID]*holdingTable), make([]*sampler, slices.Max(ids)+1)
	for _, id := range ids {
		points := l.series[id]
		tables[id], samplers[id] = newHoldingTable(table), newSampler(points[len(points)-1].Bytes/holderSamples)
	}
	counts, taken := unpinned(g, s), make(samples)
	for o := range g.Objects() {
		if id := g.Type(o); int(id) < len(samplers) && samplers[id] != nil && counts(o) {
			samplers[id].offer(g, o, taken)
		}
	}
	taken.addTo(g, s.forest(), table, func(o graph.Object) *holdingTable { return tables[g.Type(o)] })
	return tables
}
