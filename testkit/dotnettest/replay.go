package dotnettest

import (
	"cmp"
	"maps"
	"slices"
	"sort"
	"testing"
	"time"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

// CheckSound holds a lossless capture against itself. Each snapshot must be a
// closed graph that agrees with the runtime's totals, and the events must lead
// from each snapshot to the next. It returns how many objects it followed there.
func CheckSound(t testing.TB, c *heaptest.Capture) (followed int) {
	t.Helper()
	if len(c.Losses) > 0 {
		t.Fatalf("losses: %v", c.Losses)
	}
	r := replay{t: t, exact: c.Origin.Traits.Has(snapshot.HasReclaimEvents), pins: map[uint64]snapshot.Address{}, blocks: map[snapshot.Address]uint64{}}
	done := 0
	for _, heap := range c.Heaps {
		checkHeap(t, heap)
		r.play(c.EventList[done:heap.EventsBefore])
		done = heap.EventsBefore
		followed += r.compare(heap)
	}
	r.play(c.EventList[done:])
	return followed
}

// FreeBytes returns the used extents of a heap's blocks, less their objects.
func FreeBytes(heap *heaptest.Heap) (free, footprint uint64) {
	for _, block := range heap.Blocks {
		footprint += block.Used
	}
	free = footprint
	for _, object := range heap.Objects {
		if object.Flags&snapshot.Permanent == 0 {
			free -= object.Size
		}
	}
	return free, footprint
}

func checkHeap(t testing.TB, heap *heaptest.Heap) {
	t.Helper()
	if heap.Incomplete != "" {
		t.Fatalf("incomplete: %s", heap.Incomplete)
	}
	objects := heap.ByAddress()
	exists := func(what string, address snapshot.Address) {
		if _, ok := objects[address]; !ok {
			t.Fatalf("a %s points at %v, which is no object", what, address)
		}
	}
	for _, object := range heap.Objects {
		for _, edge := range object.Edges {
			exists("reference", edge.Target)
		}
		inBlock := slices.ContainsFunc(heap.Blocks, func(b snapshot.Block) bool {
			return object.Address >= b.Address && uint64(object.Address-b.Address)+object.Size <= b.Used
		})
		if permanent := object.Flags&snapshot.Permanent != 0; !heap.NoBlocks && inBlock == permanent {
			t.Fatalf("%v: in a block %t, permanent %t", object.Address, inBlock, permanent)
		}
	}
	for _, root := range heap.Roots {
		exists("root", root.Object)
	}
	for _, pin := range heap.Pins {
		exists("pin", pin.Object)
	}
	free, footprint := FreeBytes(heap)
	for _, figure := range heap.Figures {
		got, isCheck := map[snapshot.FigureKind]uint64{snapshot.FigureFreeBytes: free, snapshot.FigureFootprint: footprint}[figure.Kind]
		if isCheck && max(got, figure.Value)-min(got, figure.Value) > figure.Slack {
			t.Errorf("%v: computed %d, the runtime says %d ± %d", figure.Kind, got, figure.Value, figure.Slack)
		}
	}
}

type replay struct {
	t       testing.TB
	exact   bool // deaths are reported, so objects can be followed
	now     time.Duration
	pins    map[uint64]snapshot.Address // by id
	blocks  map[snapshot.Address]uint64
	objects []heaptest.Object // of the last snapshot, where they are now
	moves   []snapshot.Event
	deaths  []snapshot.Event
}

func (r *replay) play(events []snapshot.Event) {
	for _, e := range events {
		if e.Time < r.now {
			r.t.Fatalf("time runs backwards at %+v", e)
		}
		r.now = e.Time
		switch e.Kind {
		case snapshot.EventPin:
			r.pins[e.ID] = e.Address
		case snapshot.EventUnpin:
			if _, open := r.pins[e.ID]; !open && e.ID != 0 || e.Flags&snapshot.Derived != 0 {
				r.t.Fatalf("an unpin without a pin, or one that the runtime did not report: %+v", e)
			}
			delete(r.pins, e.ID)
		case snapshot.EventBlockAlloc, snapshot.EventBlockFree, snapshot.EventBlockReassign:
			r.block(e)
		case snapshot.EventMove:
			r.moves = append(r.moves, e)
		case snapshot.EventReclaim:
			r.deaths = append(r.deaths, e)
		case snapshot.EventCollectionStart, snapshot.EventCollectionEnd:
			r.step()
		}
	}
}

func (r *replay) block(e snapshot.Event) {
	size, live := r.blocks[e.Address]
	if live == (e.Kind == snapshot.EventBlockAlloc) {
		r.t.Fatalf("the block's state does not allow %+v", e)
	}
	switch e.Kind {
	case snapshot.EventBlockAlloc:
		r.blocks[e.Address] = e.Size
	case snapshot.EventBlockFree:
		delete(r.blocks, e.Address)
		for _, pinned := range r.pins {
			if uint64(pinned-e.Address) < size {
				r.t.Fatalf("%v is pinned in a block that is freed: %+v", pinned, e)
			}
		}
	}
}

func (r *replay) step() {
	byAddress := func(a, b snapshot.Event) int { return cmp.Compare(a.Address, b.Address) }
	slices.SortFunc(r.moves, byAddress)
	slices.SortFunc(r.deaths, byAddress)
	for _, pinned := range r.pins {
		if covering(r.moves, pinned) != nil || covering(r.deaths, pinned) != nil {
			r.t.Fatalf("%v moved or died while pinned, at %v", pinned, r.now)
		}
	}
	alive := r.objects[:0]
	for _, object := range r.objects {
		if move := covering(r.moves, object.Address); move != nil {
			object.Address += move.To - move.Address
		} else if covering(r.deaths, object.Address) != nil {
			continue
		}
		alive = append(alive, object)
	}
	r.objects, r.moves, r.deaths = alive, nil, nil
}

func covering(events []snapshot.Event, address snapshot.Address) *snapshot.Event {
	i := sort.Search(len(events), func(i int) bool { return events[i].Address > address }) - 1
	if i < 0 || uint64(address-events[i].Address) >= events[i].Size {
		return nil
	}
	return &events[i]
}

func (r *replay) compare(heap *heaptest.Heap) (followed int) {
	found := heap.ByAddress()
	for _, want := range r.objects {
		if got := found[want.Address]; got.Type != want.Type || got.Size != want.Size {
			r.t.Fatalf("the events lead an object of type %d and size %d to %v, which holds %+v", want.Type, want.Size, want.Address, got)
		}
	}
	listed := map[uint64]snapshot.Address{}
	for _, pin := range heap.Pins {
		if pin.ID != 0 {
			listed[uint64(pin.ID)] = pin.Object
		}
	}
	if !maps.Equal(listed, r.pins) {
		r.t.Fatalf("the snapshot lists %d pins with a start, and the events leave %d open", len(listed), len(r.pins))
	}
	if len(heap.Blocks) != len(r.blocks) && !heap.NoBlocks {
		r.t.Fatalf("the snapshot has %d blocks, and the events leave %d", len(heap.Blocks), len(r.blocks))
	}
	if followed = len(r.objects); r.exact {
		r.objects = slices.Clone(heap.Objects)
	}
	return followed
}

// PinnedIn returns the objects of a heap that the application pins in one way, by address.
func PinnedIn(heap *heaptest.Heap, kind snapshot.PinKind) (objects []snapshot.Address) {
	for _, pin := range heap.Pins {
		if pin.Kind == kind && !pin.Runtime {
			objects = append(objects, pin.Object)
		}
	}
	slices.Sort(objects)
	return slices.Compact(objects)
}
