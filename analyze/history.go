package analyze

import (
	"time"

	"github.com/heapsnap/heapsnap/analyze/internal/contents"
	"github.com/heapsnap/heapsnap/analyze/internal/names"
	"github.com/heapsnap/heapsnap/analyze/internal/pins"
	"github.com/heapsnap/heapsnap/analyze/internal/space"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A census is what is kept of one snapshot, to see trends.
type census struct {
	number int
	time   time.Duration

	pinnedObjects uint64
	usage         *Usage // with FullHistory
	// native is the resident native memory, if the producer told it from the heap.
	native *uint64
}

// A historyLog turns successive snapshots into censuses.
type historyLog struct {
	censuses []census
	tracker  *pins.Tracker
	types    typeLog
}

func (r *historyLog) add(heap *contents.Snapshot, s stages, table *names.Table, level History, isLast bool) {
	c := census{number: heap.Number, time: heap.Start.Time, pinnedObjects: s.placement().Count()}
	figures := space.NewAccount(heap.Figures, nil, table)
	if _, toldApart := figures.Figure(snapshot.FigureResidentHeap); toldApart {
		native, recorded := figures.Figure(snapshot.FigureResidentNative)
		c.native = onlyIf(recorded, native)
	}
	if level == FullHistory {
		c.usage = usageOf(s.layout())
	}
	r.tracker.Add(heap, table, s.placement(), s.custodies, isLast)
	r.censuses = append(r.censuses, c)
}

// A TrendPoint is the state of a heap at one snapshot.
type TrendPoint struct {
	Snapshot      int            `json:"snapshot"`
	Time          *time.Duration `json:"time"`
	PinnedObjects uint64         `json:"pinned_objects"`
	// These need FullHistory.
	FootprintBytes *uint64 `json:"footprint_bytes"`
	TrappedBytes   *uint64 `json:"trapped_bytes"`
}

func trendPointOf(h *Heap, position int) TrendPoint {
	point := TrendPoint{Snapshot: position, PinnedObjects: h.placement().Count()}
	if usage := usageOf(h.layout()); usage != nil {
		point.FootprintBytes, point.TrappedBytes = &usage.FootprintBytes, &usage.TrappedBytes
	}
	return point
}

// Trend returns the complete snapshots up to this one, if Load was asked for history.
func (h *Heap) Trend() []TrendPoint {
	points := make([]TrendPoint, len(h.history))
	for i, m := range h.history {
		points[i] = TrendPoint{Snapshot: m.number, Time: timeOf(h.summary.Origin, m.time), PinnedObjects: m.pinnedObjects}
		if m.usage != nil {
			points[i].FootprintBytes, points[i].TrappedBytes = new(m.usage.FootprintBytes), new(m.usage.TrappedBytes)
		}
	}
	return points
}
