package analyze

import (
	"maps"
	"slices"
	"time"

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
}

const (
	timelineRows = 1 << 14
	// A collection waits this many later ones for its count of pins, which may
	// follow its end; and for its end, since others run inside a concurrent one.
	timelineWaitEnded = 16
	timelineWaitOpen  = 1 << 12
)

// timelineTally is TimelineCollections in the making.
type timelineTally struct {
	number, count, timed, concurrent, compacted uint64
	start, pause, longestPause                  time.Duration
	moves, unsizedMoves, movedBytes             uint64
	pinsMet, blocksTaken, blocksFreed           uint64
	pinChange                                   int64
	generation                                  uint8
	hasPinsMet, open, sampled                   bool
}

func (t *timelineTally) add(later timelineTally) {
	if t.count == 0 {
		*t = later
		return
	}
	t.count += later.count
	t.timed += later.timed
	t.concurrent += later.concurrent
	t.compacted += later.compacted
	t.pause += later.pause
	t.moves += later.moves
	t.unsizedMoves += later.unsizedMoves
	t.movedBytes += later.movedBytes
	t.blocksTaken += later.blocksTaken
	t.blocksFreed += later.blocksFreed
	t.longestPause = max(t.longestPause, later.longestPause)
	t.generation = max(t.generation, later.generation)
	t.pinsMet = max(t.pinsMet, later.pinsMet)
	t.pinChange = max(t.pinChange, later.pinChange)
	t.hasPinsMet = t.hasPinsMet || later.hasPinsMet
	t.sampled = t.sampled || later.sampled
}

func (t timelineTally) row(view timelineView) TimelineCollections {
	paused := t.timed > 0 && view.origin.Traits.Has(snapshot.HasClock)
	blocks := view.blocks && (t.sampled || !view.sampled)
	moved := view.moves || t.moves > 0
	return TimelineCollections{
		Number: t.number, Count: t.count, Generation: t.generation, Concurrent: t.concurrent, Compacted: t.compacted,
		Start:        view.time(t.start),
		Pause:        timelineValue(paused, t.pause),
		LongestPause: timelineValue(paused, t.longestPause),
		Moves:        timelineValue(moved, t.moves),
		MovedBytes:   timelineValue(moved && t.unsizedMoves == 0, t.movedBytes),
		PinsMet:      timelineValue(t.hasPinsMet, t.pinsMet),
		PinsOpen:     timelineValue(view.pins, view.olderPins+t.pinChange),
		BlocksTaken:  timelineValue(blocks, t.blocksTaken),
		BlocksFreed:  timelineValue(blocks, t.blocksFreed),
	}
}

type timelineCollector struct {
	recent []*timelineTally // in the order of their starts
	open   []*timelineTally // the innermost is last
	// The blocks that came and went since a collection last ended.
	blocksTaken, blocksFreed uint64

	rows        []timelineTally
	perRow      uint64
	generations map[uint8]timelineTally
}

func (c *timelineCollector) begin(e *snapshot.Event, pinChange int64) *timelineTally {
	for len(c.recent) > timelineWaitOpen || len(c.recent) > timelineWaitEnded && !c.recent[0].open {
		c.retire()
	}
	tally := &timelineTally{number: e.ID, count: 1, generation: e.Generation, start: e.Time, pinChange: pinChange}
	c.recent = append(c.recent, tally)
	return tally
}

func (c *timelineCollector) start(e *snapshot.Event, pinChange int64) {
	if len(c.open) == timelineWaitEnded { // their ends were lost
		c.open[0].open, c.open = false, c.open[1:]
	}
	tally := c.begin(e, pinChange)
	tally.open = true
	if e.Flags&snapshot.Concurrent != 0 {
		tally.concurrent = 1
	}
	c.open = append(c.open, tally)
}

func (c *timelineCollector) end(e *snapshot.Event, pinChange int64) {
	var tally *timelineTally
	at := timelineFind(c.open, e.ID)
	if at < 0 {
		tally = c.begin(e, pinChange)
	} else {
		tally = c.open[at]
		c.open = slices.Delete(c.open, at, at+1)
	}
	if e.Flags&snapshot.Concurrent != 0 {
		tally.concurrent = 1
	}
	if e.Flags&snapshot.Compacted != 0 {
		tally.compacted = 1
	}
	if tally.open && tally.concurrent == 0 {
		tally.timed, tally.pause = 1, max(e.Time-tally.start, 0)
		tally.longestPause = tally.pause
	}
	tally.open, tally.generation = false, max(tally.generation, e.Generation)
	c.takeBlocks(tally)
}

func (c *timelineCollector) takeBlocks(tally *timelineTally) {
	tally.blocksTaken += c.blocksTaken
	tally.blocksFreed += c.blocksFreed
	c.blocksTaken, c.blocksFreed = 0, 0
}

// sampleBlocks gives the blocks that a snapshot revealed to the collection before it.
func (c *timelineCollector) sampleBlocks() {
	if last := len(c.recent) - 1; last >= 0 {
		c.takeBlocks(c.recent[last])
		c.recent[last].sampled = true
	}
}

// timelineFind returns the place of the latest collection with a number, or -1.
func timelineFind(tallies []*timelineTally, number uint64) int {
	for i, tally := range slices.Backward(tallies) {
		if tally.number == number {
			return i
		}
	}
	return -1
}

// move leaves out a move outside any collection, such as a Smalltalk become.
func (c *timelineCollector) move(e *snapshot.Event) {
	if len(c.open) == 0 || e.To == e.Address {
		return
	}
	tally := c.open[len(c.open)-1]
	tally.moves++
	tally.movedBytes += e.Size
	if e.Size == 0 {
		tally.unsizedMoves++
	}
}

func (c *timelineCollector) pinsMet(e *snapshot.Event) {
	for _, tallies := range [][]*timelineTally{c.open, c.recent} {
		if at := timelineFind(tallies, e.ID); at >= 0 {
			tallies[at].pinsMet, tallies[at].hasPinsMet = e.Size, true
			return
		}
	}
}

func (c *timelineCollector) block(e *snapshot.Event) {
	if e.Kind == snapshot.EventBlockAlloc {
		c.blocksTaken++
	} else {
		c.blocksFreed++
	}
}

// retire adds the oldest recent collection to the rows and totals.
func (c *timelineCollector) retire() {
	tally := *c.recent[0]
	c.recent = c.recent[1:]
	if c.generations == nil {
		c.generations, c.perRow = make(map[uint8]timelineTally), 1
	}
	total := c.generations[tally.generation]
	total.add(tally)
	c.generations[tally.generation] = total

	if last := len(c.rows) - 1; last >= 0 && c.rows[last].count < c.perRow {
		c.rows[last].add(tally)
		return
	}
	if len(c.rows) == timelineRows {
		c.rows, c.perRow = timelineMerge(c.rows, 2, (*timelineTally).add), 2*c.perRow
	}
	c.rows = append(c.rows, tally)
}

// timelineMerge replaces each run of n rows by their sum, in place.
func timelineMerge[T any](rows []T, n int, add func(*T, T)) []T {
	merged := rows[:0]
	for run := range slices.Chunk(rows, n) {
		sum := run[0]
		for _, row := range run[1:] {
			add(&sum, row)
		}
		merged = append(merged, sum)
	}
	return merged
}

func (c *timelineCollector) result(view timelineView) (generations, rows []TimelineCollections) {
	for len(c.recent) > 0 {
		c.retire()
	}
	generations, rows = []TimelineCollections{}, make([]TimelineCollections, len(c.rows))
	for _, generation := range slices.Sorted(maps.Keys(c.generations)) {
		generations = append(generations, c.generations[generation].row(view))
	}
	for i, tally := range c.rows {
		rows[i] = tally.row(view)
	}
	return generations, rows
}
