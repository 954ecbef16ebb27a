package timeline

import (
	"time"
)

const (
	maxPeriods = 16
	maxSlices  = 1024
)

// A Level is a quantity's last and highest value in some stretch of time. While the stream
// is read it counts from 0, since the value at the start may be learned only later.
type Level struct{ Last, Peak int64 }

func (l *Level) set(value int64) { l.Last, l.Peak = value, max(l.Peak, value) }
func (l *Level) add(later Level) {
	l.Last, l.Peak = later.Last, max(l.Peak, later.Peak)
}
func (l Level) carried() Level { return Level{l.Last, l.Last} }

type slice struct {
	collections         uint64
	blocks, bytes, pins Level
	sampled             bool // a snapshot showed the blocks
}

func (s *slice) add(later slice) {
	s.collections += later.collections
	s.sampled = s.sampled || later.sampled
	s.blocks.add(later.blocks)
	s.bytes.add(later.bytes)
	s.pins.add(later.pins)
}

// series cuts time into equal slices, which double as it goes on.
type series struct {
	slices []slice
	shift  int // a slice is 1<<shift nanoseconds long
}

// at returns the slice of a time, or the latest if time seems to go backwards.
func (s *series) at(t time.Duration) *slice {
	if s.slices == nil {
		s.slices = make([]slice, 1, maxSlices)
	}
	for t>>s.shift >= maxSlices {
		s.slices = mergeRows(s.slices, 2, (*slice).add)
		s.shift++
	}
	for time.Duration(len(s.slices)) <= t>>s.shift {
		last := s.slices[len(s.slices)-1]
		s.slices = append(s.slices, slice{blocks: last.blocks.carried(), bytes: last.bytes.carried(), pins: last.pins.carried()})
	}
	return &s.slices[len(s.slices)-1]
}

// A Period is a stretch of a recording, from the end of the one before.
type Period struct {
	End         time.Duration
	Collections uint64
	// These count what is older than the recording too.
	Blocks, ReservedBytes, OpenPins Level
	KnowsBlocks                     bool
}

func (l Level) plus(older int64) Level { return Level{older + l.Last, older + l.Peak} }

func (s *series) periods(recorded Coverage, end time.Duration, blocks *blockLog) []Period {
	s.at(end)
	perPeriod := (len(s.slices) + maxPeriods - 1) / maxPeriods
	merged := mergeRows(s.slices, perPeriod, (*slice).add)
	periods := make([]Period, len(merged))
	for i, sum := range merged {
		periodEnd := end
		if i < len(merged)-1 {
			periodEnd = time.Duration((i+1)*perPeriod) << s.shift
		}
		periods[i] = Period{
			End: periodEnd, Collections: sum.collections,
			Blocks: sum.blocks.plus(blocks.older.count), ReservedBytes: sum.bytes.plus(blocks.older.bytes), OpenPins: sum.pins.plus(recorded.OlderPins),
			KnowsBlocks: recorded.KnowsBlocks(sum.sampled) && periodEnd >= blocks.knownFrom,
		}
	}
	return periods
}
