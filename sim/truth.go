package sim

import (
	"cmp"
	"slices"
	"time"

	"github.com/heapsnap/heapsnap/sim/internal/gc"
	"github.com/heapsnap/heapsnap/snapshot"
)

// Truth is what the simulator knows of a run from its own tables, not from the
// records. It describes the heap as it would be without its Faults.
type Truth struct {
	Snapshots []SnapshotTruth
	Faults    []Fault
	// FailedAllocation is the size of the request that ended the run at its
	// Limit, or 0.
	FailedAllocation uint64
}

// A SnapshotTruth is the truth at one snapshot.
type SnapshotTruth struct {
	Stats
	Label string
	// Objects has the address of each object in the heap, garbage included.
	Objects map[Object]snapshot.Address
	// Bytes is the size of them all, and GarbageBytes of the unreachable ones.
	Bytes, GarbageBytes uint64
	// Pins are in order of address, then of age.
	Pins []PinTruth
}

// A PinTruth is one open pin. An orphan and a pinned literal are leaks.
type PinTruth struct {
	Object  Object
	Address snapshot.Address
	Size    uint64
	Kind    snapshot.PinKind
	Site    string
	Age     time.Duration
	// Collectable means that the next full collection frees the object.
	Collectable bool
	// Orphan means that nothing keeps the object alive but its own handles.
	Orphan bool
	// Literal means that the object was compiled as one, and LiteralOf names its
	// method while that is alive.
	Literal   bool
	LiteralOf string
}

func (m *Machine) tellTruth(label string) SnapshotTruth {
	truth := SnapshotTruth{Stats: m.Stats(), Label: label, Objects: make(map[Object]snapshot.Address)}
	holders := m.findHolders()
	methodOf := make(map[gc.ID]string)
	for _, objects := range m.heap.Blocks() {
		for _, id := range objects {
			o := m.heap.Object(id)
			truth.Objects[m.object(id)] = o.Address
			truth.Bytes += uint64(o.Size)
			if _, alive := holders[id]; !alive && o.Flags&snapshot.Permanent == 0 {
				truth.GarbageBytes += uint64(o.Size)
			} else if o.Flags&snapshot.Code != 0 {
				for _, literal := range m.heap.Slots(id) {
					methodOf[literal] = m.texts[id]
				}
			}
		}
	}
	for pin := range m.heap.Pins() {
		o := m.heap.Object(pin.Object)
		holder, alive := holders[pin.Object]
		truth.Pins = append(truth.Pins, PinTruth{
			Object: m.object(pin.Object), Address: o.Address, Size: uint64(o.Size),
			Kind: pin.Kind, Site: pin.Site, Age: m.heap.Now - pin.Since,
			Collectable: !alive,
			Orphan:      holder == pin.Object && o.Flags&snapshot.Permanent == 0,
			Literal:     o.Flags&snapshot.Literal != 0, LiteralOf: methodOf[pin.Object],
		})
	}
	slices.SortStableFunc(truth.Pins, func(a, b PinTruth) int {
		return cmp.Or(cmp.Compare(a.Address, b.Address), cmp.Compare(b.Age, a.Age))
	})
	return truth
}

// findHolders maps each reachable object to the one pinned object whose handle
// alone keeps it alive, or to 0 if a root does, or more than one such object.
func (m *Machine) findHolders() map[gc.ID]gc.ID {
	holders := make(map[gc.ID]gc.ID)
	var work []gc.ID
	hold := func(id, by gc.ID) {
		known, seen := holders[id]
		if id == 0 || seen && (known == 0 || known == by) {
			return
		}
		if seen {
			by = 0
		}
		holders[id] = by
		work = append(work, id)
	}
	program{m}.VisitRoots(func(id gc.ID) { hold(id, 0) })
	for pin := range m.heap.Pins() {
		if pin.Kind.IsRoot() {
			hold(pin.Object, pin.Object)
		}
	}
	for len(work) > 0 {
		id := work[len(work)-1]
		work = work[:len(work)-1]
		for _, target := range m.heap.Slots(id) {
			hold(target, holders[id])
		}
	}
	return holders
}
