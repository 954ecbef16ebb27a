package pins

import (
	"cmp"
	"slices"

	"github.com/heapsnap/heapsnap/analyze/internal/contents"
	"github.com/heapsnap/heapsnap/analyze/internal/group"
	"github.com/heapsnap/heapsnap/analyze/internal/names"
	"github.com/heapsnap/heapsnap/analyze/internal/recent"
	"github.com/heapsnap/heapsnap/analyze/internal/retain"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A Tracker follows the application's lasting pins through a recording's snapshots.
//
// It follows the objects, and not their names: an owner may change from one snapshot
// to the next by accident. A pin that is still there at the end counts for the source
// that it has then. One that was released counts for the source that is most like it.
type Tracker struct {
	snapshots int
	// latest has what is known of each pin of the latest snapshot, by its index in the
	// table. Pins that are alike share one. A stack pin has none.
	latest []*tracked
	// open is the lasting pins of that snapshot, sorted by identity.
	open     []identified
	released recent.Table[stay, uint64]
	samples  recent.Table[callKey, sample]
	order    []*sample
}

// An identity tells a pin from all others, in any snapshot: its object cannot move.
type identity struct {
	object snapshot.Address
	handle uint64
	id     snapshot.PinID
	// place tells apart the pins of one object that have neither handle nor id.
	place int
}

// An identified is a pin's identity, with its index in its snapshot's table.
type identified struct {
	identity
	index int
}

func (a identity) compare(b identity) int {
	if a.object != b.object {
		return cmp.Compare(a.object, b.object)
	}
	return cmp.Or(cmp.Compare(a.handle, b.handle), cmp.Compare(a.id, b.id), cmp.Compare(a.place, b.place))
}

// identify returns a snapshot's lasting pins, sorted by identity. They mostly are
// already, since the objects are in address order.
func identify(placement *Placement) []identified {
	all := make([]identified, 0, len(placement.Pins))
	for i := range placement.Immovable {
		first, end := placement.pinsOn(i)
		for place, pin := range placement.Pins[first:end] {
			id := identity{object: pin.Object, handle: pin.Handle, id: pin.ID}
			if pin.Handle == 0 && pin.ID == 0 {
				id.place = place
			}
			if pin.Kind != snapshot.PinStack {
				all = append(all, identified{id, first + place})
			}
		}
	}
	slices.SortFunc(all, func(a, b identified) int { return cmp.Or(a.compare(b.identity), cmp.Compare(a.index, b.index)) })
	return all
}

// A profile is what is kept of a pin to find its like once all names have come.
type profile struct {
	callKey
	custody *retain.Custody // only without a site
	size    uint64          // only without a site or holders
}

type tracked struct {
	profile
	first int // the first snapshot that had it, from 0
}

// A stay is pins that were alike, and in the same snapshots.
type stay struct {
	*tracked
	end int
}

// Add takes in the next snapshot. It calls for the custodies of the placement's objects
// only if a pin has no site. None may follow the last.
func (t *Tracker) Add(heap *contents.Snapshot, table *names.Table, placement *Placement, custodies func() []*retain.Custody, isLast bool) {
	var open []identified
	if t.snapshots > 0 || !isLast { // a lone snapshot has nothing to be matched with
		open = identify(placement)
	}
	latest := t.carryOver(open, len(placement.Pins))
	var alike recent.Table[tracked, tracked]
	var sites recent.Table[snapshot.StackID, bool]
	target := -1
	for i, immovable := range placement.Immovable {
		if !immovable.ByApplication {
			continue
		}
		target++
		typ, size := heap.Graph.Type(immovable.Object), heap.Graph.Size(immovable.Object)
		for j, end := placement.pinsOn(i); j < end; j++ {
			pin := placement.Pins[j]
			if pin.Kind == snapshot.PinStack {
				continue
			}
			now := tracked{profile{callKey: callKey{pin.Stack, typ, pin.Kind}}, t.snapshots}
			hasSite, isNew := sites.At(pin.Stack)
			if isNew {
				*hasSite = table.HasSite(pin.Stack)
			}
			if !*hasSite {
				now.profile = withoutSite(now.callKey, custodies()[target], size)
			}
			if before := latest[j]; before != nil {
				now.first = before.first
			} else if *hasSite {
				t.sampleOf(now.callKey).add(pin, size)
			}
			if latest[j], isNew = alike.At(now); isNew {
				*latest[j] = now
			}
		}
	}
	t.open, t.latest = withoutRepeats(open, latest), latest
	if isLast {
		t.open = nil
	}
	t.snapshots++
}

// withoutRepeats makes a pin that is listed twice count once, as it was listed last.
func withoutRepeats(open []identified, known []*tracked) []identified {
	once := open[:0]
	for same := range group.Runs(open, func(pin identified) identity { return pin.identity }) {
		for _, pin := range same {
			known[pin.index] = known[same[len(same)-1].index]
		}
		once = append(once, same[0])
	}
	return once
}

// carryOver returns what is known of each of the next snapshot's pins, which is nil for a
// new one. It counts the pins that are gone as released.
func (t *Tracker) carryOver(next []identified, pins int) []*tracked {
	known := make([]*tracked, pins)
	for _, pin := range t.open {
		kept := false
		for ; len(next) > 0 && next[0].compare(pin.identity) <= 0; next = next[1:] {
			if next[0].identity == pin.identity {
				known[next[0].index], kept = t.latest[pin.index], true
			}
		}
		if !kept {
			released, _ := t.released.At(stay{t.latest[pin.index], t.snapshots})
			*released++
		}
	}
	return known
}

func withoutSite(key callKey, custody *retain.Custody, size uint64) profile {
	like := profile{callKey: key, custody: custody}
	if len(custody.Holders) == 0 {
		like.size = size
	}
	return like
}

func (t *Tracker) sampleOf(key callKey) *sample {
	s, isNew := t.samples.At(key)
	if isNew {
		s.callKey, t.order = key, append(t.order, s)
	}
	return s
}
