package analyze

import (
	"slices"
	"sync"
	"time"

	"github.com/heapsnap/heapsnap/analyze/internal/contents"
	"github.com/heapsnap/heapsnap/analyze/internal/names"
	"github.com/heapsnap/heapsnap/analyze/internal/pins"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A census is what is kept of one snapshot, to see trends.
type census struct {
	number int
	time   time.Duration
	// The application's lasting pins, and those that the census before had and
	// this one has not.
	held, released map[pins.SourceRef]uint64

	pinnedObjects uint64
	usage         *Usage // with FullHistory
}

// A historyLog turns successive snapshots into censuses.
type historyLog struct {
	censuses []census
	open     map[pinIdentity]pins.SourceRef // in the latest
}

// A pinIdentity follows a pin between snapshots: its object cannot move.
type pinIdentity struct {
	object snapshot.Address
	handle uint64
	id     snapshot.PinID
}

func (r *historyLog) add(heap *contents.Snapshot, s stages, table *names.Table, level History) {
	placement := s.placement()
	objects := placement.Objects()
	c := census{
		number: heap.Number, time: heap.Start.Time, pinnedObjects: uint64(len(objects)),
		held: make(map[pins.SourceRef]uint64), released: make(map[pins.SourceRef]uint64),
	}
	if level == FullHistory {
		c.usage = usageOf(s.layout())
	}
	// Owners cost a search of the whole heap, and a site makes them needless.
	owners := sync.OnceValue(func() []names.OwnerRef { return s.forest().Owners(objects) })
	open := make(map[pinIdentity]pins.SourceRef)
	for i, immovable := range placement.Immovable {
		for _, p := range placement.Pins[i] {
			if p.Kind == snapshot.PinStack {
				continue
			}
			source := pins.SourceRef{Stack: p.Stack, Type: heap.Graph.Type(immovable.Object)}
			if !table.HasSite(p.Stack) {
				place, _ := slices.BinarySearch(objects, immovable.Object)
				source.Owner = owners()[place]
			}
			open[pinIdentity{p.Object, p.Handle, p.ID}] = source
			c.held[source]++
		}
	}
	for identity, source := range r.open {
		if _, kept := open[identity]; !kept {
			c.released[source]++
		}
	}
	r.censuses, r.open = append(r.censuses, c), open
}

// A series is one source's pins at each census.
type series struct{ held, released []uint64 }

// seriesOf returns the series of the sources that have enough pins now to be growing.
func (h *Heap) seriesOf(suspects []Suspect) map[pins.Source]series {
	all := make(map[pins.Source]series)
	for _, s := range suspects {
		if s.Pins >= minRises {
			all[*s.list[0].Source] = series{make([]uint64, len(h.history)), make([]uint64, len(h.history))}
		}
	}
	for i, m := range h.history {
		for t, n := range m.held {
			if s, ok := all[t.Source(h.names)]; ok {
				s.held[i] += n
			}
		}
		for t, n := range m.released {
			if s, ok := all[t.Source(h.names)]; ok {
				s.released[i] += n
			}
		}
	}
	return all
}

// minRises is in how many intervals pins must rise. One rise is a pool filling.
const minRises = 2

// growing reports whether pins rise again and again, still do in the last third
// of the snapshots at a quarter of their overall pace, and by more than are
// released between any two. The last rules out noise in a busy, level count.
func (s series) growing() bool {
	last := len(s.held) - 1
	rises := 0
	for i := 1; i <= last; i++ {
		if s.held[i] > s.held[i-1] {
			rises++
		}
	}
	if rises < minRises || s.held[last] <= s.held[0]+slices.Max(s.released) {
		return false
	}
	window := (last + 2) / 3
	if s.held[last] <= s.held[last-window] {
		return false
	}
	overall, recent := s.held[last]-s.held[0], s.held[last]-s.held[last-window]
	return 4*recent*uint64(last) >= overall*uint64(window)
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
	point := TrendPoint{Snapshot: position, PinnedObjects: uint64(len(h.placement().Objects()))}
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
