package pins

import (
	"time"

	"github.com/heapsnap/heapsnap/analyze/internal/contents"
	"github.com/heapsnap/heapsnap/analyze/internal/graph"
	"github.com/heapsnap/heapsnap/analyze/internal/names"
	"github.com/heapsnap/heapsnap/analyze/internal/selector"
	"github.com/heapsnap/heapsnap/snapshot"
)

// Unplaced is a pin whose object no snapshot shows: one that was made later, or one
// that points at no object.
type Unplaced struct {
	snapshot.Pin
	At time.Duration // when it was seen
	// InUse marks a pin that a busy program just happened to hold then.
	InUse bool
}

// isApplications reports whether a pin can be the application's leak.
func isApplications(pin snapshot.Pin) bool { return !pin.Runtime && pin.Kind != snapshot.PinStack }

// Stray returns the application's lasting pins that point at no object.
func Stray(heap *contents.Snapshot) (stray []Unplaced) {
	for _, pin := range heap.Pins {
		if isApplications(pin) && heap.PinTarget(pin) == graph.None {
			stray = append(stray, Unplaced{Pin: pin, At: heap.Start.Time})
		}
	}
	return stray
}

// Age returns false unless the pin's start is known exactly.
func (p Unplaced) Age() (time.Duration, bool) {
	return max(p.At-p.Since, 0), p.Timing == snapshot.StartExact
}

// Subjects returns a function that gives a pin as a selector sees it. Nothing is known
// of its object.
func Subjects(table *names.Table) func(Unplaced) selector.Subject {
	stacks := newStackReader(table)
	return func(p Unplaced) selector.Subject { return unplacedSubject{p, stacks} }
}

type unplacedSubject struct {
	Unplaced
	stacks *stackReader
}

func (p unplacedSubject) Property(key selector.Key) selector.Property {
	switch key {
	case selector.Kind:
		return selector.Text(p.Kind.String())
	case selector.Site:
		if stack := p.stacks.read(p.Stack); stack != nil {
			return p.stacks.method(stack.path[0].Method)
		}
	case selector.Stack:
		if stack := p.stacks.read(p.Stack); stack != nil {
			return stack.methods
		}
	case selector.Thread:
		return selector.Text(p.stacks.names.Thread(p.Thread))
	case selector.Age:
		if age, known := p.Age(); known {
			return selector.Number(uint64(age))
		}
	}
	return selector.Property{}
}
