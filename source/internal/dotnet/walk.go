package dotnet

import (
	"cmp"
	"slices"

	"github.com/heapsnap/heapsnap/snapshot"
)

const (
	// maxHeldEvents bounds how long a finished walk waits for news of a loss.
	maxHeldEvents = 1 << 16
	// fullBatchBytes is less than any batch that the runtime sent because it was full.
	fullBatchBytes = 64000

	walkHasGaps = "the runtime dropped part of the heap walk because its buffer was full: " + biggerBuffer
)

// A walk is a snapshot in the making.
//
// The runtime admits to dropped events late, often after the collection's end.
// So a walk checks its own numbering and totals, and once it has ended it waits
// a while, holding later events back, before it calls itself whole.
type walk struct {
	gc                *collection
	thread, endThread snapshot.ThreadID
	ended             bool

	nodeBatches, edgeBatches, rootBatches, linkBatches batches

	graph      graph
	placer     placer
	roots      rootSet
	operations operationGraph

	released map[uint64]bool // handles that were freed or set during the walk
	pinsMet  int             // the runtime's count of pins that are not frozen
}

// batches follows the numbering of one kind of batch.
type batches struct {
	next     uint32
	lastFull bool // more may have followed
}

func (w *walk) spoil(why string) { w.gc.spoil(why) }

// batch reads the header of a batch, and returns how many records follow.
func (w *walk) batch(f *fields, series *batches, recordSize int) int {
	index, count := batchHeader(f, recordSize)
	if index != series.next {
		w.spoil(walkHasGaps)
	}
	*series = batches{next: index + 1, lastFull: count*recordSize > fullBatchBytes}
	return count
}

func batchHeader(f *fields, recordSize int) (index uint32, count int) {
	index, count = f.U32(), f.Count(recordSize)
	f.Bytes(clrInstanceIDFieldSize)
	if f.Len() < count*recordSize {
		f.Bytes(uint64(count * recordSize)) // fails
		return index, 0
	}
	return index, count
}

func (t *Translator) walkEvent(id uint32, f *fields) {
	w := t.openWalk()
	if w == nil {
		return
	}
	switch id {
	case gcBulkNode:
		t.nodes(w, f)
	case gcBulkEdge:
		t.edges(w, f)
	case gcBulkRootEdge:
		t.roots(w, f)
	case gcBulkDependentEdge:
		t.dependentEdges(w, f)
	case gcBulkRootStaticVar:
		t.statics(f)
	}
}

// openWalk returns the walk that the current event belongs to, or nil if it is
// not wanted: any collection that races with a request walks the heap too.
func (t *Translator) openWalk() *walk {
	if t.walk != nil && !t.walk.ended {
		return t.walk
	}
	if t.gc == nil && t.lossNews {
		t.closeSnapshot()
		t.gc = &collection{forced: true, unseen: true, announced: true, spoiled: walkHasGaps}
	}
	c := t.running()
	if c == nil || !c.forced {
		return nil
	}
	// A request may come in the middle of a walk that another recorder asked for.
	c.passedOver = c.passedOver || t.process != nil && !t.request.open
	if c.passedOver {
		return nil
	}
	t.request.open = false
	slices.SortFunc(c.newGround, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	t.walk = &walk{gc: c, thread: t.thread, placer: placer{gc: c}, released: make(map[uint64]bool)}
	t.out.BeginSnapshot(snapshot.SnapshotStart{Time: t.now})
	t.beginInspection()
	return t.walk
}

// endWalk records what had to wait for the end of the walk's collection.
func (t *Translator) endWalk(c *collection) {
	w := t.walk
	if w == nil || w.gc != c {
		return
	}
	if !t.drainGraph(w) || w.nodeBatches.next == 0 || w.rootBatches.next == 0 ||
		len(c.before) > 0 && len(c.after) == 0 {
		w.spoil(walkHasGaps)
	}
	for _, block := range blocksOf(c.after) {
		t.out.Block(block)
	}
	t.endInspection()
	t.recordPins(w)
	t.recordLiterals(w)
	w.ended, w.endThread = true, t.thread
}

// closeSnapshot gives the open snapshot its verdict.
func (t *Translator) closeSnapshot() {
	w := t.walk
	if w == nil {
		return
	}
	c := w.gc
	if !w.ended {
		w.spoil(walkHasGaps)
		c.after = nil
		t.abandonCollection()
		t.endWalk(c)
	}
	if w.lacksLastBatch() {
		w.spoil(walkHasGaps)
	}
	if free, footprint, ok := c.figures(); ok && c.spoiled == "" {
		t.out.Figure(free)
		t.out.Figure(footprint)
	}
	if c.spoiled == "" {
		t.recordMemory(c)
	}
	if len(c.after) == 0 && c.spoiled == "" {
		t.Note(snapshot.TopicBlocks, noteNoRanges)
	}
	t.nameUnknownTypes(t.lost > 0 || c.spoiled != "")
	t.out.EndSnapshot(snapshot.SnapshotEnd{Incomplete: c.spoiled, NoBlocks: len(c.after) == 0, After: c.history.aftermath()})
	t.snapshots, t.lastProblem = t.snapshots+1, c.spoiled
	for _, event := range t.held {
		t.out.Event(event)
	}
	t.walk, t.held = nil, t.held[:0]
}

// lacksLastBatch covers what numbering cannot: a series that ends on a full
// batch has either lost its tail, or fitted exactly. The runtime's totals decide.
func (w *walk) lacksLastBatch() bool {
	if w.rootBatches.lastFull && w.roots.unfrozenPins < w.pinsMet {
		return true
	}
	free, footprint, ok := w.gc.figures()
	return ok && w.nodeBatches.lastFull && w.placer.heapBytes+free.Value+free.Slack < footprint.Value
}
