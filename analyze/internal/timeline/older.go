package timeline

import (
	"cmp"
	"slices"
	"time"

	"github.com/heapsnap/heapsnap/analyze/internal/contents"
	"github.com/heapsnap/heapsnap/snapshot"
)

// olderPins is the pins that a snapshot listed, and whose start no event told of. There
// may be millions, of which few ever end. So they are a sorted list, and not a map.
type olderPins struct {
	pins []olderPin
	// common has what all of them share: the state of the log when they were found.
	common openPin
}

type olderPin struct {
	key                   contents.PinKey
	id                    snapshot.PinID
	since                 time.Duration
	place                 int // in the snapshot
	stack                 snapshot.StackID
	timed, runtime, ended bool
}

// endablePins returns those of a snapshot's pins that events can end.
func endablePins(listed snapshot.Pins) []olderPin {
	endable := make([]olderPin, 0, len(listed))
	for _, pin := range listed {
		if pin.Kind == snapshot.PinHandle || pin.Kind == snapshot.PinFlag {
			endable = append(endable, olderPin{
				key: contents.KeyOfPin(pin.Handle, pin.Object), id: pin.ID, since: pin.Since,
				stack: pin.Stack, timed: pin.Timing != snapshot.StartUnknown, runtime: pin.Runtime,
			})
		}
	}
	return endable
}

// addOlder adds the pins of one snapshot that no event told of. Of those with one key,
// it takes the first.
func (p *pinLog) addOlder(listed []olderPin, now time.Duration) {
	for i := range listed {
		listed[i].place = i
	}
	listed = slices.DeleteFunc(listed, func(pin olderPin) bool { return p.open.Has(pin.id) })
	slices.SortFunc(listed, func(a, b olderPin) int { return cmp.Or(a.key.Compare(b.key), cmp.Compare(a.place, b.place)) })
	listed = slices.CompactFunc(listed, func(a, b olderPin) bool { return a.key == b.key })
	p.openOlder = olderPins{listed, p.unseenStart(now)}
	for i := range listed {
		if !listed[i].runtime {
			p.older++
		}
	}
}

// take ends the pin with a key, if that is open.
func (o *olderPins) take(key contents.PinKey) (openPin, bool) {
	i, found := slices.BinarySearchFunc(o.pins, key, func(pin olderPin, key contents.PinKey) int { return pin.key.Compare(key) })
	if !found || o.pins[i].ended {
		return openPin{}, false
	}
	o.pins[i].ended = true
	return o.expand(&o.pins[i]), true
}

func (o *olderPins) visitOpen(visit func(openPin)) {
	for i := range o.pins {
		if !o.pins[i].ended {
			visit(o.expand(&o.pins[i]))
		}
	}
}

func (o *olderPins) expand(older *olderPin) openPin {
	pin := o.common
	pin.stack, pin.runtime = older.stack, older.runtime
	if older.timed {
		pin.since = older.since
	}
	return pin
}
