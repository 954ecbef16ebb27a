package analyze

import (
	"slices"
	"time"

	"github.com/heapsnap/heapsnap/snapshot"
)

// A moment is what is kept of one snapshot, to see trends.
type moment struct {
	number int
	time   time.Duration
	// The application's lasting pins, and those that the moment before had and
	// this one has not.
	held, released map[trail]uint64

	pinnedObjects uint64
	usage         *Usage // with FullHistory
}

// A historian turns successive snapshots into moments.
type historian struct {
	moments []moment
	open    map[pinIdentity]trail // in the latest
}

// A pinIdentity follows a pin between snapshots: its object cannot move.
type pinIdentity struct {
	object snapshot.Address
	handle uint64
	id     snapshot.PinID
}

func (r *historian) add(h *Heap, level History) {
	pins := filter(h.pinTable().pins, (*pin).lasting)
	// Owners cost a search of the whole heap, and a site makes them needless.
	lacksSite := func(p *pin) bool { return len(h.names.pastPlumbing(p.Stack)) == 0 }
	if slices.ContainsFunc(pins, lacksSite) {
		h.findOwners()
	}
	m := moment{
		number: h.contents.number, time: h.contents.start.Time, pinnedObjects: uint64(len(objectsOf(h.pinTable().pins))),
		held: make(map[trail]uint64), released: make(map[trail]uint64),
	}
	if level == FullHistory {
		m.usage = h.usage()
	}
	open := make(map[pinIdentity]trail, len(pins))
	for _, p := range pins {
		t := trail{stack: p.Stack, typ: h.types[p.on.object]}
		if lacksSite(p) {
			t.owner = p.on.owner
		}
		open[pinIdentity{p.Object, p.Handle, p.ID}] = t
		m.held[t]++
	}
	for identity, t := range r.open {
		if _, kept := open[identity]; !kept {
			m.released[t]++
		}
	}
	r.moments, r.open = append(r.moments, m), open
}

// A series is one source's pins at each moment.
type series struct{ held, released []uint64 }

// seriesOf returns the series of the sources that have enough pins now to be growing.
func (h *Heap) seriesOf(suspects []Suspect) map[Source]series {
	all := make(map[Source]series)
	for _, s := range suspects {
		if s.Pins >= minRises {
			all[s.Source] = series{make([]uint64, len(h.history)), make([]uint64, len(h.history))}
		}
	}
	for i, m := range h.history {
		for t, pins := range m.held {
			if s, ok := all[h.names.source(t)]; ok {
				s.held[i] += pins
			}
		}
		for t, pins := range m.released {
			if s, ok := all[h.names.source(t)]; ok {
				s.released[i] += pins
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

func (h *Heap) trendPoint(position int) TrendPoint {
	point := TrendPoint{Snapshot: position, PinnedObjects: uint64(len(objectsOf(h.pinTable().pins)))}
	if usage := h.usage(); usage != nil {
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
			points[i].FootprintBytes, points[i].TrappedBytes = &m.usage.FootprintBytes, &m.usage.TrappedBytes
		}
	}
	return points
}
