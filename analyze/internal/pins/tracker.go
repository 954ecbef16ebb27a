package pins

import (
	"slices"
	"sync"

	"github.com/heapsnap/heapsnap/analyze/internal/contents"
	"github.com/heapsnap/heapsnap/analyze/internal/names"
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
	open      map[identity]tracked
	released  map[stay]uint64
	samples   map[callKey]*sample
	order     []*sample
}

// An identity tells a pin from all others, in any snapshot: its object cannot move.
type identity struct {
	object snapshot.Address
	handle uint64
	id     snapshot.PinID
	// place tells apart the pins of one object that have neither handle nor id.
	place int
}

func identityOf(pin *snapshot.Pin, place int) identity {
	if pin.Handle != 0 || pin.ID != 0 {
		place = 0
	}
	return identity{pin.Object, pin.Handle, pin.ID, place}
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
	tracked
	end int
}

// Add takes in the next snapshot. It calls for the forest only if a pin has no site.
func (t *Tracker) Add(heap *contents.Snapshot, table *names.Table, placement *Placement, forest func() *retain.Forest) {
	if t.snapshots == 0 {
		t.released, t.samples = make(map[stay]uint64), make(map[callKey]*sample)
	}
	objects := placement.Objects()
	custodies := sync.OnceValue(func() []*retain.Custody { return forest().Custodies(table, objects) })
	open := make(map[identity]tracked, len(t.open))
	for i, immovable := range placement.Immovable {
		for j, pin := range placement.Pins[i] {
			if pin.Kind == snapshot.PinStack {
				continue
			}
			size := heap.Graph.Size(immovable.Object)
			now := tracked{profile{callKey: callKey{pin.Stack, heap.Graph.Type(immovable.Object), pin.Kind}}, t.snapshots}
			if !table.HasSite(pin.Stack) {
				place, _ := slices.BinarySearch(objects, immovable.Object)
				now.profile = withoutSite(now.callKey, custodies()[place], size)
			}
			if before, kept := t.open[identityOf(pin, j)]; kept {
				now.first = before.first
			} else if now.custody == nil {
				t.sampleOf(now.callKey).add(pin, size)
			}
			open[identityOf(pin, j)] = now
		}
	}
	for id, pin := range t.open {
		if _, kept := open[id]; !kept {
			t.released[stay{pin, t.snapshots}]++
		}
	}
	t.open = open
	t.snapshots++
}

func withoutSite(key callKey, custody *retain.Custody, size uint64) profile {
	like := profile{callKey: key, custody: custody}
	if len(custody.Holders) == 0 {
		like.size = size
	}
	return like
}

func (t *Tracker) sampleOf(key callKey) *sample {
	if t.samples[key] == nil {
		t.samples[key] = &sample{callKey: key}
		t.order = append(t.order, t.samples[key])
	}
	return t.samples[key]
}
