package analyze

import (
	"time"
)

// A TimelinePeriod is a stretch of a recording, from the end of the one before.
// Its figures are those at its end, and its peaks the highest within it.
type TimelinePeriod struct {
	End               *time.Duration `json:"end"`
	Collections       *uint64        `json:"collections"` // that began in it
	Blocks            *int64         `json:"blocks"`
	ReservedBytes     *int64         `json:"reserved_bytes"`
	PeakReservedBytes *int64         `json:"peak_reserved_bytes"`
	OpenPins          *int64         `json:"open_pins"`
	PeakOpenPins      *int64         `json:"peak_open_pins"`
}

const (
	timelinePeriods = 16
	timelineSlices  = 1024
)

// A timelineLevel is how a quantity has changed since the recording began. What
// it began at may be learned only later.
type timelineLevel struct{ last, peak int64 }

func (l *timelineLevel) set(value int64) { l.last, l.peak = value, max(l.peak, value) }
func (l *timelineLevel) add(later timelineLevel) {
	l.last, l.peak = later.last, max(l.peak, later.peak)
}
func (l timelineLevel) carried() timelineLevel { return timelineLevel{l.last, l.last} }

type timelineSlice struct {
	collections         uint64
	blocks, bytes, pins timelineLevel
	sampled             bool // a snapshot showed the blocks
}

func (s *timelineSlice) add(later timelineSlice) {
	s.collections += later.collections
	s.sampled = s.sampled || later.sampled
	s.blocks.add(later.blocks)
	s.bytes.add(later.bytes)
	s.pins.add(later.pins)
}

// timelineSeries cuts time into equal slices, which double as it goes on.
type timelineSeries struct {
	slices []timelineSlice
	shift  int // a slice is 1<<shift nanoseconds long
}

// at returns the slice of a time, or the latest if time seems to go backwards.
func (s *timelineSeries) at(t time.Duration) *timelineSlice {
	if s.slices == nil {
		s.slices = make([]timelineSlice, 1, timelineSlices)
	}
	for t>>s.shift >= timelineSlices {
		s.slices = timelineMerge(s.slices, 2, (*timelineSlice).add)
		s.shift++
	}
	for time.Duration(len(s.slices)) <= t>>s.shift {
		last := s.slices[len(s.slices)-1]
		s.slices = append(s.slices, timelineSlice{blocks: last.blocks.carried(), bytes: last.bytes.carried(), pins: last.pins.carried()})
	}
	return &s.slices[len(s.slices)-1]
}

func (s *timelineSeries) result(view timelineView, end time.Duration, blocks *timelineBlocks) []TimelinePeriod {
	older := blocks.older
	s.at(end)
	perPeriod := (len(s.slices) + timelinePeriods - 1) / timelinePeriods
	merged := timelineMerge(s.slices, perPeriod, (*timelineSlice).add)
	periods := make([]TimelinePeriod, len(merged))
	for i, slice := range merged {
		periodEnd := end
		if i < len(merged)-1 {
			periodEnd = time.Duration((i+1)*perPeriod) << s.shift
		}
		known := view.blocks && (slice.sampled || !view.sampled) && periodEnd >= blocks.knownFrom
		periods[i] = TimelinePeriod{
			End:               view.time(periodEnd),
			Collections:       timelineValue(view.collections, slice.collections),
			Blocks:            timelineValue(known, older.count+slice.blocks.last),
			ReservedBytes:     timelineValue(known, older.bytes+slice.bytes.last),
			PeakReservedBytes: timelineValue(known, older.bytes+slice.bytes.peak),
			OpenPins:          timelineValue(view.pins, view.olderPins+slice.pins.last),
			PeakOpenPins:      timelineValue(view.pins, view.olderPins+slice.pins.peak),
		}
	}
	return periods
}
