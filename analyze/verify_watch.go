package analyze

import (
	"github.com/google/btree"

	"github.com/heapsnap/heapsnap/snapshot"
)

// A hold is a pin or a loan: a reason why an object must stay at its address.
type hold struct {
	address snapshot.Address
	order   uint64
	typ     snapshot.TypeID
	call    *happening       // of a loan
	stack   snapshot.StackID // of a pin
	isRoot  bool

	doomed   bool // freed in the step under way, unless it also moves
	released bool
	broken   *sighting
}

const treeDegree = 16

// A watcher finds the holds that moves and deaths touch. It finds each at most
// twice, so that no run of events is quadratic.
type watcher struct {
	standing, dying *btree.BTreeG[*hold]
	holds           uint64
	probe           hold

	collections int  // that are open
	midStep     bool // a collection has begun to move or free
	// late holds were made in mid-step. Their addresses may be from after it.
	late []*hold
}

func newWatcher() watcher {
	less := func(a, b *hold) bool { return a.address < b.address || a.address == b.address && a.order < b.order }
	return watcher{standing: btree.NewG(treeDegree, less), dying: btree.NewG(treeDegree, less)}
}

func (w *watcher) watch(h *hold) {
	w.holds++
	if h.order = w.holds; w.midStep {
		w.late = append(w.late, h)
	} else {
		w.standing.ReplaceOrInsert(h)
	}
}

func (w *watcher) unwatch(h *hold) {
	h.released = true
	w.standing.Delete(h)
	w.dying.Delete(h)
}

// moved stops watching the holds in a range, and returns them.
func (w *watcher) moved(start snapshot.Address, size uint64) []*hold {
	w.midStep = w.collections > 0
	holds := append(w.take(w.standing, start, size), w.take(w.dying, start, size)...)
	for _, h := range holds {
		h.doomed = false
	}
	return holds
}

// died returns the holds in a range. They may yet move in the same step.
func (w *watcher) died(start snapshot.Address, size uint64) []*hold {
	holds := w.take(w.standing, start, size)
	if w.midStep = w.collections > 0; w.midStep {
		for _, h := range holds {
			h.doomed = true
			w.dying.ReplaceOrInsert(h)
		}
	}
	return holds
}

func (w *watcher) take(from *btree.BTreeG[*hold], start snapshot.Address, size uint64) (holds []*hold) {
	w.probe.address = start
	from.AscendGreaterOrEqual(&w.probe, func(h *hold) bool {
		inside := uint64(h.address-start) < size
		if inside {
			holds = append(holds, h)
		}
		return inside
	})
	for _, h := range holds {
		from.Delete(h)
	}
	return holds
}

// collectionEvent ends a step.
func (w *watcher) collectionEvent(starts bool) {
	if starts {
		w.collections++
	} else {
		w.collections = max(w.collections-1, 0)
	}
	for h, ok := w.dying.DeleteMin(); ok; h, ok = w.dying.DeleteMin() {
		h.doomed = false
	}
	for _, h := range w.late {
		if !h.released {
			w.standing.ReplaceOrInsert(h)
		}
	}
	w.midStep, w.late = false, nil
}

// maxFreedBlocks is the least number of freed blocks that are remembered.
const maxFreedBlocks = 1 << 16

// A blockLedger follows the blocks that are allocated, and the latest freed.
type blockLedger struct {
	live               *btree.BTreeG[snapshot.Block]
	freed, freedBefore map[snapshot.Address]bool
}

func newBlockLedger() blockLedger {
	less := func(a, b snapshot.Block) bool { return a.Address < b.Address }
	return blockLedger{live: btree.NewG(treeDegree, less), freed: make(map[snapshot.Address]bool)}
}

func (l *blockLedger) take(b snapshot.Block) { l.live.ReplaceOrInsert(b) }

func (l *blockLedger) at(address snapshot.Address) (snapshot.Block, bool) {
	return l.live.Get(snapshot.Block{Address: address})
}

func (l *blockLedger) holding(address snapshot.Address) (block snapshot.Block, ok bool) {
	l.live.DescendLessOrEqual(snapshot.Block{Address: address}, func(b snapshot.Block) bool {
		block, ok = b, uint64(address-b.Address) < b.Reserved
		return false
	})
	return block, ok
}

func (l *blockLedger) reassign(address snapshot.Address, space snapshot.SpaceID) {
	if b, live := l.at(address); live {
		b.Space = space
		l.take(b)
	}
}

func (l *blockLedger) free(address snapshot.Address) {
	l.live.Delete(snapshot.Block{Address: address})
	if len(l.freed) == maxFreedBlocks {
		l.freedBefore, l.freed = l.freed, make(map[snapshot.Address]bool)
	}
	l.freed[address] = true
}

func (l *blockLedger) wasFreed(address snapshot.Address) bool {
	return l.freed[address] || l.freedBefore[address]
}
