package sim

import (
	"github.com/heapsnap/heapsnap/sim/internal/gc"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A FaultKind says what went wrong in a foreign call.
type FaultKind string

// The kinds of fault. The first four show in the next snapshot, and the last
// two in the events.
const (
	BadPointer     FaultKind = "pointer" // a field points at no object
	BadSize        FaultKind = "size"    // an object overlaps the next, or leaves its block
	BadRoot        FaultKind = "root"    // a static points at no object
	SkippedBarrier FaultKind = "barrier" // an old object points at a young one, and is not remembered
	MovedWhileLent FaultKind = "moved"
	FreedWhileLent FaultKind = "freed"
)

// A Fault is a wrong done to the heap, or to a call.
type Fault struct {
	Kind FaultKind
	// Address is the damaged object, the address that was lent, or for BadRoot
	// the root's new value.
	Address snapshot.Address
	// CallID is the ID of the call's events, Call its function, and Site the
	// method that made it.
	CallID     uint64
	Call, Site string
	// Snapshot numbers the first snapshot after the fault, from 1.
	Snapshot int
}

// damage is what a foreign call wrote. The collector's own tables keep the
// right values, and snapshots show the wrong one.
type damage struct {
	kind   FaultKind
	object gc.ID
	slot   int // or the index of a static
	value  uint64
}

func (c *Call) blame(kind FaultKind, address snapshot.Address) {
	if m := c.machine; m.truth != nil {
		m.truth.Faults = append(m.truth.Faults, Fault{kind, address, c.id, c.name, c.site, m.snapshots + 1})
	}
}

// wildAddress lies inside an object or far from the heap: never where one starts.
func (m *Machine) wildAddress(near gc.ID) uint64 {
	if m.random.IntN(2) == 0 {
		return uint64(m.heap.Object(near).Address) + slotBytes
	}
	return 0x4141_4141_0000 + m.random.Uint64N(1<<12)*slotBytes
}

func (c *Call) overwritePointer(victim Object, slot int) {
	m := c.machine
	row := m.rowWithSlot(victim, slot)
	m.damage = damage{BadPointer, row, slot, m.wildAddress(row)}
	c.blame(BadPointer, m.heap.Object(row).Address)
}

func (c *Call) overwriteSize(victim Object) {
	m := c.machine
	row := m.row(victim)
	m.damage = damage{kind: BadSize, object: row, value: m.heap.Room(row) + slotBytes*(1+m.random.Uint64N(32))}
	c.blame(BadSize, m.heap.Object(row).Address)
}

func (c *Call) overwriteStatic(name string) {
	m := c.machine
	i := m.staticIndex[name]
	m.damage = damage{kind: BadRoot, slot: i, value: m.wildAddress(m.statics[i].object)}
	c.blame(BadRoot, snapshot.Address(m.damage.value))
}

// storeWithoutBarrier does no harm where the barrier would have done nothing.
func (c *Call) storeWithoutBarrier(holder Object, slot int, target Object) {
	m := c.machine
	row := m.rowWithSlot(holder, slot)
	if m.heap.Young(row) || m.heap.Remembered(row) || !m.heap.Young(m.row(target)) {
		m.Set(holder, slot, target)
		return
	}
	m.heap.Slots(row)[slot] = target.row
	m.damage = damage{kind: SkippedBarrier}
	c.blame(SkippedBarrier, m.heap.Object(row).Address)
}

// crashIfDamaged ends the run where a real collector would follow the damage
// and crash. The last snapshot stands for the crash dump.
func (m *Machine) crashIfDamaged() {
	if m.damage.kind != "" {
		m.endEarly("crash in the collector", "the run ended early, where a real collector would have crashed on the damaged heap")
	}
}
