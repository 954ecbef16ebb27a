package analyze

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/heapsnap/heapsnap/analyze/internal/contents"
	"github.com/heapsnap/heapsnap/analyze/internal/names"
	"github.com/heapsnap/heapsnap/analyze/internal/pins"
	"github.com/heapsnap/heapsnap/analyze/internal/space"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A loader is the Sink that keeps the snapshots that may yet be chosen.
type loader struct {
	options LoadOptions
	// passOver is how many of the first snapshots the default choice ignores.
	passOver int
	*streamLogs

	open    *contents.Builder
	held    []*contents.Builder
	history historyLog
	failure *snapshot.Event
	worst   *WorseSnapshot
}

func newLoader(options LoadOptions) *loader {
	return &loader{options: options, streamLogs: newStreamLogs(options), history: historyLog{tracker: new(pins.Tracker)}}
}

func (l *loader) Write(record snapshot.Record) error {
	if err := l.streamLogs.Write(record); err != nil {
		return err
	}
	return l.keep(record)
}

// keep takes in a record that the stream's logs have already seen.
func (l *loader) keep(record snapshot.Record) error {
	switch r := record.(type) {
	case snapshot.SnapshotStart:
		l.begin(r)
	case snapshot.SnapshotEnd:
		l.finish(r)
	case snapshot.Events:
		for i := range r {
			if r[i].Kind == snapshot.EventAllocationFailed {
				l.failure = new(r[i])
			}
		}
	default:
		if l.open != nil {
			return l.open.Add(record)
		}
	}
	return nil
}

func (l *loader) begin(start snapshot.SnapshotStart) {
	number, wanted := len(l.summary.Snapshots), l.options.Snapshot
	if wanted <= 0 || number == wanted || number < wanted && l.options.History != NoHistory {
		l.open = contents.NewBuilder(number, start)
	}
}

func (l *loader) finish(end snapshot.SnapshotEnd) {
	s, failure := l.open, l.failure
	l.open, l.failure = nil, nil
	if s == nil {
		return
	}
	s.End, s.Failure = end, failure
	switch wanted := l.options.Snapshot; {
	case s.Number < wanted, s.Number <= l.passOver:
		l.retire(s)
	case wanted == 0 && len(l.held) > 0 && contents.Preference(end) < contents.Preference(l.held[0].End):
	default:
		l.held = append(l.held, s)
		if len(l.held) > max(1, -wanted) {
			l.retire(l.held[0])
			l.held = slices.Delete(l.held, 0, 1)
		}
	}
}

// retire keeps what the history needs of a snapshot that will not be chosen.
func (l *loader) retire(s *contents.Builder) {
	if l.options.History != NoHistory && s.End.Incomplete == "" && !s.End.Shutdown {
		l.worst = worseOf(l.worst, l.newHeap(s, false))
	}
}

// newHeap builds a snapshot, and adds it to the history. The Heap of an earlier
// snapshot is good only until the next one is added.
func (l *loader) newHeap(s *contents.Builder, isChosen bool) *Heap {
	s.NoValues = l.options.NoValues
	built := s.Build()
	h := &Heap{
		snapshot: built, names: l.names, summary: l.summary, library: l.options.Library,
		releases: l.turnover.Releases(l.names), stages: newStages(built, l.names),
	}
	tracker := l.history.tracker
	h.pinHistory = sync.OnceValue(func() *pins.History { return tracker.History(h.table()) })
	if l.options.History != NoHistory && built.Whole() {
		l.history.add(built, h.stages, l.names, l.options.History, isChosen)
		l.history.types.add(built, h.stages, l.names, isChosen)
		h.history, h.typeLog = l.history.censuses, l.history.types
	}
	return h
}

func (l *loader) heap() (*Heap, error) {
	number, err := l.choose()
	if err != nil && len(l.summary.Losses) == 0 {
		return nil, err
	}
	chosen := new(contents.Builder)
	if i := slices.IndexFunc(l.held, func(s *contents.Builder) bool { return s.Number == number }); i >= 0 {
		chosen = l.held[i]
	}
	l.held = nil
	events := l.events()
	h := l.newHeap(chosen, true)
	h.status = l.status(h.snapshot, err)
	h.events, h.worst = events, l.worst
	// A recorder that stops at its last snapshot has nothing to tell of what came after.
	if l.options.Snapshot == 0 && h.snapshot.Whole() && l.summary.Origin.Ending.Kind != snapshot.EndingDetached {
		h.tail = l.pinEvents.Since(h.snapshot, l.summary)
	}
	return h, nil
}

var errOneSnapshot = errors.New("there is only one snapshot, so nothing to compare; name two inputs")

func (l *loader) choose() (int, error) {
	all := l.summary.Snapshots
	if len(all) == 0 || l.passOver == 0 {
		return contents.Choose(all, l.options.Snapshot)
	}
	if len(all) <= l.passOver {
		return 0, errOneSnapshot
	}
	number, err := contents.Choose(all[l.passOver:], 0)
	return l.passOver + number, err
}

// status says what the losses, the choice of snapshot, and its state mean.
func (l *loader) status(chosen *contents.Snapshot, notFound error) Status {
	status := lossStatus(l.summary)
	switch {
	case notFound != nil:
		status.Complete = false
		status.warn("%v", notFound)
	case !chosen.Exists():
		status.Complete = false
		status.warnOfNoSnapshot(l.summary)
	case !chosen.Whole():
		status.Complete = false
		status.warn("snapshot %d is incomplete, so its counts are lower bounds: %s", chosen.Number, chosen.End.Incomplete)
	case chosen.LooksCorrupt():
		status.warn("the heap looks corrupt, so these answers may be off; heapsnap verify lists its problems")
	}
	if id, unknown := space.UnknownSpace(chosen.Blocks, l.names); unknown && chosen.HasBlocks() {
		status.warn("%s, so what the pins trap is not known", whyUnknown(id, l.names))
	}
	if l.options.Snapshot != 0 || !chosen.Whole() {
		return status
	}
	for i, later := range l.summary.Snapshots[chosen.Number:] {
		if later.Incomplete != "" {
			status.Complete = false
			status.warn("using snapshot %d, because snapshot %d is incomplete: %s", chosen.Number, chosen.Number+i+1, later.Incomplete)
			break
		}
	}
	return status
}

func whyUnknown(id snapshot.SpaceID, table *names.Table) string {
	if _, defined := table.Space(id); !defined {
		return fmt.Sprintf("the producer put blocks in space %d and never defined it", id)
	}
	return fmt.Sprintf("the policy of space %q was not recorded, or needs a later heapsnap", table.SpaceName(id))
}
