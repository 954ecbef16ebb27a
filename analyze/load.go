package analyze

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/heapsnap/heapsnap/snapshot"
)

// LoadOptions say what Load reads.
type LoadOptions struct {
	// Snapshot is the snapshot's number from 1, or from -1 for the last. Zero is
	// the last complete one, passing over one taken during shutdown.
	Snapshot int
	// History says what to learn from the snapshots before it.
	History History
	// NoValues leaves out the previews of strings.
	NoValues bool
}

// History is how much of the earlier snapshots a Heap remembers. Each level
// costs the time to read them.
type History int

// The levels of history.
const (
	NoHistory History = iota
	// PinHistory is enough to find pins that grow.
	PinHistory
	// FullHistory adds each snapshot's footprint and trapped bytes.
	FullHistory
)

// Load reads one snapshot of a stream. Input that is cut off, damaged or without
// a snapshot is no error: the Heap's results say what they rest on.
func Load(ctx context.Context, stream snapshot.Stream, options LoadOptions) (*Heap, error) {
	if indexed, ok := stream.(snapshot.IndexedStream); ok {
		if index, ok := indexed.Index(); ok {
			return loadIndexed(ctx, indexed, index, options)
		}
	}
	l := newLoader(options)
	if err := stream.Send(ctx, l); err != nil {
		return nil, err
	}
	return l.heap()
}

// loadIndexed reads only the snapshots that matter.
func loadIndexed(ctx context.Context, stream snapshot.IndexedStream, index *snapshot.Summary, options LoadOptions) (*Heap, error) {
	number, err := choose(index.Snapshots, options.Snapshot)
	if err != nil && len(index.Losses) > 0 {
		// The snapshot may be among what was lost.
		return (&loader{options: options, names: newNames(), summary: index}).heap()
	} else if err != nil {
		return nil, err
	}
	parts := snapshot.Selection{Events: options.History != NoHistory && index.FailedAllocations > 0}
	for n := 1; n <= number; n++ {
		if n == number || options.History != NoHistory {
			parts.Snapshots = append(parts.Snapshots, n)
		}
	}
	l := newLoader(LoadOptions{Snapshot: number, History: options.History})
	if err := stream.SendSelection(ctx, l, parts); err != nil {
		return nil, err
	}
	if len(l.summary.Losses) > len(index.Losses) {
		// The damage may call for another snapshot than the index promised.
		l = newLoader(options)
		if err := stream.SendSelection(ctx, l, everything(index)); err != nil {
			return nil, err
		}
	}
	l.options = options
	return l.heap()
}

func everything(index *snapshot.Summary) snapshot.Selection {
	parts := snapshot.Selection{Events: true}
	for i := range index.Snapshots {
		parts.Snapshots = append(parts.Snapshots, i+1)
	}
	return parts
}

// choose returns the number of the snapshot that LoadOptions.Snapshot means, or 0
// if there is none to choose from.
func choose(snapshots []snapshot.SnapshotSummary, wanted int) (int, error) {
	switch n := len(snapshots); {
	case n == 0:
		return 0, nil
	case n == 1 && (wanted > 1 || wanted < -1):
		return 0, fmt.Errorf("there is no snapshot @%d: the input has only one", wanted)
	case wanted > n || wanted < -n:
		return 0, fmt.Errorf("there is no snapshot @%d: choose from @1 to @%d", wanted, n)
	case wanted > 0:
		return wanted, nil
	case wanted < 0:
		return n + 1 + wanted, nil
	}
	best := 0
	for i, s := range snapshots {
		if worth(s.SnapshotEnd) >= worth(snapshots[best].SnapshotEnd) {
			best = i
		}
	}
	return best + 1, nil
}

// worth ranks snapshots for the default choice.
func worth(end snapshot.SnapshotEnd) int {
	switch {
	case end.Incomplete != "":
		return 0
	case end.Shutdown:
		return 1
	}
	return 2
}

// A loader is the Sink that keeps the snapshots that may yet be chosen.
type loader struct {
	options LoadOptions
	// passOver is how many of the first snapshots the default choice ignores.
	passOver int
	names    *names
	summary  *snapshot.Summary

	open    *stage
	held    []*stage
	history historian
	failure *snapshot.Event
}

func newLoader(options LoadOptions) *loader {
	return &loader{options: options, names: newNames(), summary: new(snapshot.Summary)}
}

func (l *loader) Write(record snapshot.Record) error {
	if err := l.summary.Write(record); err != nil {
		return err
	}
	l.names.add(record)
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
			return l.open.add(record)
		}
	}
	return nil
}

func (l *loader) begin(start snapshot.SnapshotStart) {
	number, wanted := len(l.summary.Snapshots), l.options.Snapshot
	if wanted <= 0 || number == wanted || number < wanted && l.options.History != NoHistory {
		l.open = &stage{number: number, start: start}
	}
}

func (l *loader) finish(end snapshot.SnapshotEnd) {
	s, failure := l.open, l.failure
	if l.open, l.failure = nil, nil; s == nil {
		return
	}
	s.end, s.failure = end, failure
	switch wanted := l.options.Snapshot; {
	case s.number < wanted, s.number <= l.passOver:
		l.retire(s)
	case wanted == 0 && len(l.held) > 0 && worth(end) < worth(l.held[0].end):
	default:
		if l.held = append(l.held, s); len(l.held) > max(1, -wanted) {
			l.retire(l.held[0])
			l.held = slices.Delete(l.held, 0, 1)
		}
	}
}

// retire keeps what the history needs of a snapshot that will not be chosen.
func (l *loader) retire(s *stage) {
	if l.options.History != NoHistory && s.end.Incomplete == "" && !s.end.Shutdown {
		l.history.add(newHeap(s, l.names, l.summary), l.options.History)
	}
}

func (l *loader) heap() (*Heap, error) {
	status := lossStatus(l.summary)
	number, err := l.choose()
	if err != nil && len(l.summary.Losses) == 0 {
		return nil, err
	}
	chosen := new(stage)
	if i := slices.IndexFunc(l.held, func(s *stage) bool { return s.number == number }); i >= 0 {
		chosen = l.held[i]
	}
	l.held = nil
	h := newHeap(chosen, l.names, l.summary)
	h.resolveEdges()
	if l.options.NoValues {
		clear(h.previews)
	}
	h.status = status
	h.judge(l.options.Snapshot, err)
	if l.options.History != NoHistory && h.whole() {
		l.history.add(h, l.options.History)
		h.history = l.history.moments
	}
	return h, nil
}

var errOneSnapshot = errors.New("there is only one snapshot, so nothing to compare; name two inputs")

func (l *loader) choose() (int, error) {
	all := l.summary.Snapshots
	if len(all) == 0 || l.passOver == 0 {
		return choose(all, l.options.Snapshot)
	}
	if len(all) <= l.passOver {
		return 0, errOneSnapshot
	}
	number, err := choose(all[l.passOver:], 0)
	return l.passOver + number, err
}

// judge adds to the status what the choice of snapshot, and its state, mean.
func (h *Heap) judge(wanted int, notFound error) {
	switch {
	case notFound != nil:
		h.status.Complete = false
		h.status.warn("%v", notFound)
	case !h.exists():
		h.status.Complete = false
		h.status.warn("%s", strings.Join(append([]string{"the input has no heap snapshot."}, notesOn(h.summary, snapshot.TopicSnapshots)...), " "))
	case !h.whole():
		h.status.Complete = false
		h.status.warn("snapshot %d is incomplete, so its counts are lower bounds: %s", h.contents.number, h.contents.end.Incomplete)
	case h.looksCorrupt():
		h.status.warn("the heap looks corrupt, so these answers may be off; heapsnap verify lists its problems")
	}
	if wanted != 0 || !h.whole() {
		return
	}
	for i, later := range h.summary.Snapshots[h.contents.number:] {
		if later.Incomplete != "" {
			h.status.Complete = false
			h.status.warn("using snapshot %d, because snapshot %d is incomplete: %s", h.contents.number, h.contents.number+i+1, later.Incomplete)
			return
		}
	}
}

// looksCorrupt makes the checks of Verify that cost next to nothing.
func (h *Heap) looksCorrupt() bool {
	for o := object(1); int(o) < h.len(); o++ {
		if h.endOf(o-1) > h.addresses[o] {
			return true
		}
	}
	return h.dangling.count > 0 || len(h.strayLinks) > 0 ||
		slices.ContainsFunc(h.contents.problems, func(p snapshot.Problem) bool { return !p.Warning }) ||
		slices.ContainsFunc(h.contents.roots, func(r snapshot.Root) bool { return h.rootTarget(r) == noObject }) ||
		slices.ContainsFunc(h.contents.pins, func(p snapshot.Pin) bool { return h.pinTarget(p) == noObject })
}
