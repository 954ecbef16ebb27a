package analyze

import (
	"time"

	"github.com/heapsnap/heapsnap/analyze/internal/timeline"
	"github.com/heapsnap/heapsnap/snapshot"
)

// TimelineCollections is one collection, or the sum of several.
type TimelineCollections struct {
	Number     uint64         `json:"number"` // of the first
	Count      uint64         `json:"count"`
	Generation uint8          `json:"generation"` // the oldest collected
	Start      *time.Duration `json:"start"`
	// Pause leaves out concurrent collections, and those whose start or end was
	// not recorded.
	Pause        *time.Duration `json:"pause"`
	LongestPause *time.Duration `json:"longest_pause"`
	Concurrent   uint64         `json:"concurrent"` // how many ran beside the program
	Compacted    uint64         `json:"compacted"`  // how many are known to have compacted
	// Moves counts objects, or runs of them.
	Moves      *uint64 `json:"moves"`
	MovedBytes *uint64 `json:"moved_bytes"`
	// PinsMet is the collector's own count, and PinsOpen the application's pins
	// that were open at the start. For several collections each is the most in one.
	PinsMet  *uint64 `json:"pins_met"`
	PinsOpen *int64  `json:"pins_open"`
	// Blocks count from the end of the collection before.
	BlocksTaken *uint64 `json:"blocks_taken"`
	BlocksFreed *uint64 `json:"blocks_freed"`
	// Reason is why it ran. For several collections it is nil unless they agree.
	Reason *string `json:"reason"`
	// These are the collector's own totals after it, or after the last of several.
	FootprintBytes *uint64 `json:"footprint_bytes"`
	FreeBytes      *uint64 `json:"free_bytes"`
	CommittedBytes *uint64 `json:"committed_bytes"`
}

func collectionRows(sums []timeline.Collections, r *timeline.Recording) []TimelineCollections {
	origin, recorded := r.Summary.Origin, r.Recorded
	rows := make([]TimelineCollections, len(sums))
	for i, c := range sums {
		paused := c.Timed > 0 && origin.Traits.Has(snapshot.HasClock)
		moved := recorded.Moves || c.Moves > 0
		rows[i] = TimelineCollections{
			Number: c.Number, Count: c.Count, Generation: c.Generation, Concurrent: c.Concurrent, Compacted: c.Compacted,
			Start:        timeOf(origin, c.Start),
			Pause:        onlyIf(paused, c.Pause),
			LongestPause: onlyIf(paused, c.LongestPause),
			Moves:        onlyIf(moved, c.Moves),
			MovedBytes:   onlyIf(moved && c.UnsizedMoves == 0, c.MovedBytes),
			PinsMet:      onlyIf(c.HasPinsMet, c.PinsMet),
			PinsOpen:     onlyIf(recorded.Pins, recorded.OlderPins+c.PinChange),
			BlocksTaken:  onlyIf(recorded.KnowsBlocks(c.Sampled), c.BlocksTaken),
			BlocksFreed:  onlyIf(recorded.KnowsBlocks(c.Sampled), c.BlocksFreed),

			FootprintBytes: onlyIf(c.HasFootprint, c.Footprint),
			FreeBytes:      onlyIf(c.HasFree, c.Free),
			CommittedBytes: onlyIf(c.HasCommitted, c.Committed),
		}
		if c.Reason != 0 {
			rows[i].Reason = optional(r.Names.Symbol(c.Reason))
		}
	}
	return rows
}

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

func periodRows(r *timeline.Recording) []TimelinePeriod {
	rows := make([]TimelinePeriod, len(r.Periods))
	for i, p := range r.Periods {
		rows[i] = TimelinePeriod{
			End:               timeOf(r.Summary.Origin, p.End),
			Collections:       onlyIf(r.Recorded.Collections, p.Collections),
			Blocks:            onlyIf(p.KnowsBlocks, p.Blocks.Last),
			ReservedBytes:     onlyIf(p.KnowsBlocks, p.ReservedBytes.Last),
			PeakReservedBytes: onlyIf(p.KnowsBlocks, p.ReservedBytes.Peak),
			OpenPins:          onlyIf(r.Recorded.Pins, p.OpenPins.Last),
			PeakOpenPins:      onlyIf(r.Recorded.Pins, p.OpenPins.Peak),
		}
	}
	return rows
}

// A TimelineSite is the lifetimes of the pins made at one site. A pin that is
// still open counts with its age at the end, and one older than the recording
// with the part that was seen; the figures that they may raise are "at least".
type TimelineSite struct {
	Site *string `json:"site"`
	// Older marks the pins that have no site because they are older than the recording.
	Older bool   `json:"older_than_recording"`
	Pins  uint64 `json:"pins"`
	Open  uint64 `json:"still_open"`

	Median *time.Duration `json:"median"`
	// MedianExact is false past 4,096 pins, where the median is within 0.4%.
	MedianExact    bool           `json:"median_exact"`
	MedianAtLeast  bool           `json:"median_at_least"`
	Longest        *time.Duration `json:"longest"`
	LongestAtLeast bool           `json:"longest_at_least"`
	// Survived is the most collections that ended while one pin was open.
	Survived *uint64 `json:"collections_survived"`
}

func siteRow(s timeline.Site, r *timeline.Recording) TimelineSite {
	return TimelineSite{
		Site: optional(s.Name), Older: s.Older, Pins: s.Pins, Open: s.Open,
		Median: timeOf(r.Summary.Origin, s.Median), MedianExact: s.MedianExact, MedianAtLeast: s.MedianAtLeast,
		Longest: timeOf(r.Summary.Origin, s.Longest), LongestAtLeast: s.LongestAtLeast,
		Survived: onlyIf(r.Recorded.Collections, s.Survived),
	}
}
