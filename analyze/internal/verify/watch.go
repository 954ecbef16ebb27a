package verify

import (
	"github.com/google/btree"

	"github.com/heapsnap/heapsnap/snapshot"
)

// A promise is a pin or a loan: a reason why an object must stay at its address.
type promise struct {
	address snapshot.Address
	order   uint64
	typ     snapshot.TypeID
	call    *Call            // of a loan
	stack   snapshot.StackID // of a pin
	isRoot  bool

	doomed   bool // freed in the step under way, unless it also moves
	released bool
	broken   *Fault
}

const treeDegree = 16

// A watcher finds the promises that moves and deaths touch. It finds each at most twice, so
// that no run of events is quadratic. A step is the events between two starts or ends of
// collections. An object that moves in a step is not dead, even if its place is reclaimed.
type watcher struct {
	standing, dying *btree.BTreeG[*promise]
	promises        uint64
	probe           promise

	collections int  // that are open
	midStep     bool // a collection has begun to move or free
	// late promises were made in mid-step. Their addresses may be from after it.
	late []*promise
}

func newWatcher() watcher {
	less := func(a, b *promise) bool { return a.address < b.address || a.address == b.address && a.order < b.order }
	return watcher{standing: btree.NewG(treeDegree, less), dying: btree.NewG(treeDegree, less)}
}

func (w *watcher) watch(p *promise) {
	w.promises++
	p.order = w.promises
	if w.midStep {
		w.late = append(w.late, p)
	} else {
		w.standing.ReplaceOrInsert(p)
	}
}

func (w *watcher) unwatch(p *promise) {
	p.released = true
	w.standing.Delete(p)
	w.dying.Delete(p)
}

// moved stops watching the promises in a range, and returns them.
func (w *watcher) moved(start snapshot.Address, size uint64) []*promise {
	w.midStep = w.collections > 0
	promises := append(w.take(w.standing, start, size), w.take(w.dying, start, size)...)
	for _, p := range promises {
		p.doomed = false
	}
	return promises
}

// died returns the promises in a range. They may yet move in the same step.
func (w *watcher) died(start snapshot.Address, size uint64) []*promise {
	promises := w.take(w.standing, start, size)
	w.midStep = w.collections > 0
	if w.midStep {
		for _, p := range promises {
			p.doomed = true
			w.dying.ReplaceOrInsert(p)
		}
	}
	return promises
}

func (w *watcher) take(from *btree.BTreeG[*promise], start snapshot.Address, size uint64) (promises []*promise) {
	w.probe.address = start
	from.AscendGreaterOrEqual(&w.probe, func(p *promise) bool {
		inside := uint64(p.address-start) < size
		if inside {
			promises = append(promises, p)
		}
		return inside
	})
	for _, p := range promises {
		from.Delete(p)
	}
	return promises
}

// collectionEvent ends a step.
func (w *watcher) collectionEvent(starts bool) {
	if starts {
		w.collections++
	} else {
		w.collections = max(w.collections-1, 0)
	}
	for w.dying.Len() > 0 {
		p, _ := w.dying.DeleteMin()
		p.doomed = false
	}
	for _, p := range w.late {
		if !p.released {
			w.standing.ReplaceOrInsert(p)
		}
	}
	w.midStep, w.late = false, nil
}
