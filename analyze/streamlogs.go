package analyze

import (
	"sync"

	"github.com/heapsnap/heapsnap/analyze/internal/names"
	"github.com/heapsnap/heapsnap/analyze/internal/pins"
	"github.com/heapsnap/heapsnap/analyze/internal/timeline"
	"github.com/heapsnap/heapsnap/snapshot"
)

// streamLogs is the Sink for what a stream says whichever snapshot is chosen: its
// names, its summary and the sums of its events. The two loaders of a diff share one.
type streamLogs struct {
	names     *names.Table
	summary   *snapshot.Summary
	pinEvents pins.EventLog
	// The turnover sees events, and the timeline exists, only with history.
	turnover *pins.Turnover
	timeline *timeline.Reader
	// events ends the timeline. It returns nil if there is none.
	events func() *timeline.Recording
}

func newStreamLogs(options LoadOptions) *streamLogs {
	s := &streamLogs{names: names.NewTable(options.Library.Prefixes()...), summary: new(snapshot.Summary), turnover: new(pins.Turnover)}
	s.events = sync.OnceValue(func() *timeline.Recording {
		reader := s.timeline
		if reader == nil {
			return nil
		}
		s.timeline = nil // it may hold a million pins
		return reader.Result()
	})
	if options.History != NoHistory {
		s.timeline = timeline.NewReader()
	}
	return s
}

func (s *streamLogs) Write(record snapshot.Record) error {
	if err := s.summary.Write(record); err != nil {
		return err
	}
	s.names.Add(record)
	s.pinEvents.Add(record)
	if start, ok := record.(snapshot.SnapshotStart); ok {
		s.turnover.Snapshot(start.Time)
	}
	if s.timeline == nil {
		return nil
	}
	if events, ok := record.(snapshot.Events); ok {
		for i := range events {
			s.turnover.Event(&events[i])
		}
	}
	return s.timeline.Write(record)
}
