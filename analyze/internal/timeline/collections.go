package timeline

import (
	"slices"
	"time"

	"github.com/heapsnap/heapsnap/snapshot"
)

const (
	// MaxRows is the most rows of collections. Beyond it, neighbours are merged.
	MaxRows = 1 << 14
	// A collection's totals may come after its end, so it is kept for this many later ones.
	waitEnded = 16
	// Many may run inside a concurrent one, so one that has not ended is kept for longer.
	waitOpen = 1 << 12
)

// Collections is one collection, or the sum of several.
type Collections struct {
	Number, Count         uint64
	Concurrent, Compacted uint64
	// Timed is how many have their pause in Pause.
	Timed                      uint64
	Start, Pause, LongestPause time.Duration
	// UnsizedMoves is how many of the moves are missing from MovedBytes.
	Moves, UnsizedMoves, MovedBytes   uint64
	PinsMet, BlocksTaken, BlocksFreed uint64
	// PinChange is how many more pins were open at the start than when the recording began.
	PinChange int64
	// These are the collector's own totals, from the latest collection that has them.
	Footprint, Free, Committed uint64
	// Reason is 0 if it is not known, or not the same for all.
	Reason                                          snapshot.SymbolID
	Generation                                      uint8
	HasPinsMet, HasFootprint, HasFree, HasCommitted bool
	// Sampled means that a snapshot showed the blocks just after it.
	Sampled bool

	open bool
}

func (t *Collections) add(later Collections) {
	if t.Count == 0 {
		*t = later
		return
	}
	t.Count += later.Count
	t.Timed += later.Timed
	t.Concurrent += later.Concurrent
	t.Compacted += later.Compacted
	t.Pause += later.Pause
	t.Moves += later.Moves
	t.UnsizedMoves += later.UnsizedMoves
	t.MovedBytes += later.MovedBytes
	t.BlocksTaken += later.BlocksTaken
	t.BlocksFreed += later.BlocksFreed
	t.LongestPause = max(t.LongestPause, later.LongestPause)
	t.Generation = max(t.Generation, later.Generation)
	t.PinsMet = max(t.PinsMet, later.PinsMet)
	t.PinChange = max(t.PinChange, later.PinChange)
	t.HasPinsMet = t.HasPinsMet || later.HasPinsMet
	t.Sampled = t.Sampled || later.Sampled
	if t.Reason != later.Reason {
		t.Reason = 0
	}
	if later.HasFootprint {
		t.HasFootprint, t.HasFree, t.HasCommitted = true, later.HasFree, later.HasCommitted
		t.Footprint, t.Free, t.Committed = later.Footprint, later.Free, later.Committed
	}
}

// A collectionLog keeps the latest collections apart, since more may be said of
// them, and adds the older ones to its rows and totals.
type collectionLog struct {
	recent []*Collections // in the order of their starts
	open   []*Collections // the innermost is last
	spare  *Collections   // a retired one, to use again
	// The blocks that came and went since a collection last ended.
	blocksTaken, blocksFreed uint64

	rows        []Collections
	perRow      uint64
	generations []Collections // by number; one that had no collection has no Count
}

func (c *collectionLog) begin(e *snapshot.Event, pinChange int64) *Collections {
	for len(c.recent) > waitOpen || len(c.recent) > waitEnded && !c.recent[0].open {
		c.retire()
	}
	tally := c.spare
	if tally == nil {
		tally = new(Collections)
	}
	c.spare, *tally = nil, Collections{Number: e.ID, Count: 1, Generation: e.Generation, Start: e.Time, PinChange: pinChange}
	c.recent = append(c.recent, tally)
	return tally
}

func (c *collectionLog) start(e *snapshot.Event, pinChange int64) {
	if len(c.open) == waitEnded { // their ends were lost
		c.open[0].open, c.open = false, c.open[1:]
	}
	tally := c.begin(e, pinChange)
	tally.open, tally.Reason = true, e.Name
	if e.Flags&snapshot.Concurrent != 0 {
		tally.Concurrent = 1
	}
	c.open = append(c.open, tally)
}

func (c *collectionLog) end(e *snapshot.Event, pinChange int64) {
	var tally *Collections
	at := findCollection(c.open, e.ID)
	if at < 0 {
		tally = c.begin(e, pinChange)
	} else {
		tally = c.open[at]
		c.open = slices.Delete(c.open, at, at+1)
	}
	if e.Flags&snapshot.Concurrent != 0 {
		tally.Concurrent = 1
	}
	if e.Flags&snapshot.Compacted != 0 {
		tally.Compacted = 1
	}
	if tally.open && tally.Concurrent == 0 {
		tally.Timed, tally.Pause = 1, max(e.Time-tally.Start, 0)
		tally.LongestPause = tally.Pause
	}
	tally.open, tally.Generation = false, max(tally.Generation, e.Generation)
	c.takeBlocks(tally)
}

func (c *collectionLog) takeBlocks(tally *Collections) {
	tally.BlocksTaken += c.blocksTaken
	tally.BlocksFreed += c.blocksFreed
	c.blocksTaken, c.blocksFreed = 0, 0
}

// sampleBlocks gives the blocks that a snapshot revealed to the collection before it.
func (c *collectionLog) sampleBlocks() {
	if last := len(c.recent) - 1; last >= 0 {
		c.takeBlocks(c.recent[last])
		c.recent[last].Sampled = true
	}
}

// findCollection returns the place of the latest collection with a number, or -1.
func findCollection(tallies []*Collections, number uint64) int {
	for i, tally := range slices.Backward(tallies) {
		if tally.Number == number {
			return i
		}
	}
	return -1
}

// move leaves out a move outside any collection, such as a Smalltalk become.
func (c *collectionLog) move(e *snapshot.Event) {
	if len(c.open) == 0 || e.To == e.Address {
		return
	}
	tally := c.open[len(c.open)-1]
	tally.Moves++
	tally.MovedBytes += e.Size
	if e.Size == 0 {
		tally.UnsizedMoves++
	}
}

// total takes one of the collector's own counts for a collection.
func (c *collectionLog) total(e *snapshot.Event) {
	for _, tallies := range [][]*Collections{c.open, c.recent} {
		if at := findCollection(tallies, e.ID); at >= 0 {
			tallies[at].setTotal(e)
			return
		}
	}
}

func (t *Collections) setTotal(e *snapshot.Event) {
	switch e.Kind {
	case snapshot.EventPinsMet:
		t.PinsMet, t.HasPinsMet = e.Size, true
	case snapshot.EventFootprint:
		t.Footprint, t.HasFootprint = e.Size, true
	case snapshot.EventFreeBytes:
		t.Free, t.HasFree = e.Size, true
	case snapshot.EventCommitted:
		t.Committed, t.HasCommitted = e.Size, true
	}
}

func (c *collectionLog) block(e *snapshot.Event) {
	if e.Kind == snapshot.EventBlockAlloc {
		c.blocksTaken++
	} else {
		c.blocksFreed++
	}
}

// retire adds the oldest recent collection to the rows and totals.
func (c *collectionLog) retire() {
	tally := *c.recent[0]
	if !tally.open {
		c.spare = c.recent[0]
	}
	c.recent, c.perRow = c.recent[1:], max(c.perRow, 1)
	for len(c.generations) <= int(tally.Generation) {
		c.generations = append(c.generations, Collections{})
	}
	c.generations[tally.Generation].add(tally)

	if last := len(c.rows) - 1; last >= 0 && c.rows[last].Count < c.perRow {
		c.rows[last].add(tally)
		return
	}
	if len(c.rows) == MaxRows {
		c.rows, c.perRow = mergeRows(c.rows, 2, (*Collections).add), 2*c.perRow
	}
	c.rows = append(c.rows, tally)
}

// mergeRows replaces each run of n rows by their sum, in place.
func mergeRows[T any](rows []T, n int, add func(*T, T)) []T {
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

// result returns the sum for each generation, youngest first, and the rows.
func (c *collectionLog) result() (generations, rows []Collections) {
	for len(c.recent) > 0 {
		c.retire()
	}
	return slices.DeleteFunc(c.generations, func(sum Collections) bool { return sum.Count == 0 }), c.rows
}
