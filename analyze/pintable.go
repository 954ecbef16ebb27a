package analyze

import (
	"cmp"
	"slices"
	"time"

	"github.com/heapsnap/heapsnap/snapshot"
)

// A pinTable joins a snapshot's pins to their objects.
type pinTable struct {
	// immovable is every pinned object that a collection would keep, in address
	// order, and pins is the application's pins on them, in the same order.
	immovable []pinned
	pins      []*pin

	runtimeObjects     uint64
	collectableObjects uint64
	hasOwners          bool
	hasLiterals        bool
}

// A pinned is an object that cannot move.
type pinned struct {
	object    object
	index     int  // in immovable
	byRuntime bool // it stays pinned whatever the application does
	pins      []*pin
	owner     holder
	literalOf []string
	trapped   uint64
}

// A pin is one of the application's pins on a live object.
type pin struct {
	*snapshot.Pin
	on      *pinned
	trapped uint64
}

// lasting reports whether the pin can be a leak. Stack pins come and go.
func (p *pin) lasting() bool { return p.Kind != snapshot.PinStack }

// pinTable leaves owners, literals and blame for those who ask: see diagnosed.
func (h *Heap) pinTable() *pinTable {
	if h.cachedPins != nil {
		return h.cachedPins
	}
	type placedPin struct {
		object object
		pin    *snapshot.Pin
	}
	var placed []placedPin
	for i, p := range h.contents.pins {
		if o := h.pinTarget(p); o != noObject {
			placed = append(placed, placedPin{o, &h.contents.pins[i]})
		}
	}
	slices.SortStableFunc(placed, func(a, b placedPin) int { return cmp.Compare(a.object, b.object) })

	t := &pinTable{immovable: make([]pinned, 0, len(placed)), pins: make([]*pin, 0, len(placed))}
	storage := make([]pin, 0, len(placed))
	for same := range runsOf(placed, func(p placedPin) object { return p.object }) {
		o := same[0].object
		isRuntime := func(p placedPin) bool { return p.pin.Runtime || h.is(o, snapshot.Hidden) }
		isRoot := func(p placedPin) bool { return p.pin.Kind.IsRoot() }
		if !slices.ContainsFunc(same, isRoot) && !h.survives(o) {
			t.collectableObjects++
			continue
		}
		t.immovable = append(t.immovable, pinned{object: o, index: len(t.immovable), byRuntime: slices.ContainsFunc(same, isRuntime)})
		on, first := &t.immovable[len(t.immovable)-1], len(t.pins)
		for _, p := range same {
			if !isRuntime(p) {
				storage = append(storage, pin{Pin: p.pin, on: on})
				t.pins = append(t.pins, &storage[len(storage)-1])
			}
		}
		if on.pins = slices.Clip(t.pins[first:]); len(on.pins) == 0 {
			t.runtimeObjects++
		}
	}
	h.cachedPins = t
	return t
}

// survives reports whether a collection would keep an object. In a partial
// snapshot any object may be alive.
func (h *Heap) survives(o object) bool {
	return !h.whole() || h.tree().live(o) || h.is(o, snapshot.Hidden)
}

// diagnosed returns the application's pins with all that is known of them.
func (h *Heap) diagnosed() []*pin {
	h.findOwners()
	h.findLiterals()
	h.layout()
	return h.pinTable().pins
}

func (h *Heap) findOwners() {
	t := h.pinTable()
	if t.hasOwners || !h.whole() || len(t.pins) == 0 {
		return
	}
	t.hasOwners = true
	targets := objectsOf(t.pins)
	wanted := newBitset(h.len())
	for _, o := range targets {
		wanted.add(o)
	}
	h.tree().ownersOf(targets, func(o object, owner holder) {
		if wanted.has(o) {
			t.find(o).owner = owner
		}
	})
}

func (t *pinTable) find(o object) *pinned {
	i, _ := slices.BinarySearchFunc(t.immovable, o, func(p pinned, o object) int { return cmp.Compare(p.object, o) })
	return &t.immovable[i]
}

// ownerOf is nil in a partial snapshot.
func (h *Heap) ownerOf(p *pinned) *Owner {
	if p.owner.kind == "" {
		return nil
	}
	return new(h.names.owner(p.owner))
}

func (h *Heap) isLiteral(p *pinned) bool {
	return h.is(p.object, snapshot.Literal) || len(p.literalOf) > 0
}

func (h *Heap) isOrphan(p *pinned) bool { return p.owner.kind == OwnerNone && !h.isLiteral(p) }

// ageOf returns false if the pin's start was not recorded.
func (h *Heap) ageOf(p *pin) (time.Duration, bool) {
	return max(h.contents.start.Time-p.Since, 0), p.Timing != snapshot.StartUnknown && p.lasting()
}

// runsOf yields the stretches of consecutive items that have the same key.
func runsOf[T any, K comparable](items []T, key func(T) K) func(func([]T) bool) {
	return func(yield func([]T) bool) {
		for rest := items; len(rest) > 0; {
			n := 1
			for n < len(rest) && key(rest[n]) == key(rest[0]) {
				n++
			}
			if !yield(rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}

// byObject yields a list of pins, which is in address order, object by object.
func byObject(pins []*pin) func(func([]*pin) bool) {
	return runsOf(pins, func(p *pin) *pinned { return p.on })
}

func objectsOf(pins []*pin) []object {
	var objects []object
	for same := range byObject(pins) {
		objects = append(objects, same[0].on.object)
	}
	return objects
}

func filter(pins []*pin, keep func(*pin) bool) []*pin {
	var kept []*pin
	for _, p := range pins {
		if keep(p) {
			kept = append(kept, p)
		}
	}
	return kept
}

// partition splits pins by a key, in the order in which the keys first occur.
func partition[K comparable](pins []*pin, key func(*pin) K) (keys []K, parts [][]*pin) {
	index := make(map[K]int)
	for _, p := range pins {
		k := key(p)
		i, seen := index[k]
		if !seen {
			i, index[k] = len(keys), len(keys)
			keys, parts = append(keys, k), append(parts, nil)
		}
		parts[i] = append(parts[i], p)
	}
	return keys, parts
}

// A Tally sums up some pins.
type Tally struct {
	Objects uint64 `json:"objects"`
	Pins    uint64 `json:"pins"`
	Bytes   uint64 `json:"bytes"`
	// TrappedBytes is their blame.
	TrappedBytes *uint64 `json:"trapped_bytes"`
}

// Trapped returns TrappedBytes, or 0 if that was not recorded.
func (t Tally) Trapped() uint64 {
	if t.TrappedBytes == nil {
		return 0
	}
	return *t.TrappedBytes
}

func (h *Heap) tally(pins []*pin) Tally {
	tally := Tally{Pins: uint64(len(pins))}
	for same := range byObject(pins) {
		tally.Objects++
		tally.Bytes += h.size(same[0].on.object)
	}
	if h.hasBlocks() {
		tally.TrappedBytes = new(trappedBy(pins))
	}
	return tally
}

func trappedBy(pins []*pin) (bytes uint64) {
	for _, p := range pins {
		bytes += p.trapped
	}
	return bytes
}

// costlier orders tallies by trapped bytes, then bytes, then pins, most first.
func costlier(a, b Tally) int {
	return cmp.Or(cmp.Compare(b.Trapped(), a.Trapped()), cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(b.Pins, a.Pins))
}
