package pins

import (
	"time"

	"github.com/heapsnap/heapsnap/analyze/internal/graph"
	"github.com/heapsnap/heapsnap/analyze/internal/names"
	"github.com/heapsnap/heapsnap/snapshot"
)

// An Object is an object as selectors and results see it.
type Object struct {
	ID    graph.Object
	Index int // in the table
	// ByRuntime means that it stays pinned whatever the application does.
	ByRuntime bool
	Pins      List
	// Owner is unknown in a partial snapshot.
	Owner     names.OwnerRef
	LiteralOf []string // methods
	Trapped   uint64

	stages *Stages
}

// A Pin is one pin on an Object.
type Pin struct {
	*snapshot.Pin
	On      *Object
	Trapped uint64
	Source  *Source // shared by all the pins of that source
}

// Address returns the address that the runtime knows the object by.
func (o *Object) Address() snapshot.Address { return o.stages.Heap.Graph.Address(o.ID) }

// Size returns the object's size in bytes.
func (o *Object) Size() uint64 { return o.stages.Heap.Graph.Size(o.ID) }

// TypeID returns the object's type.
func (o *Object) TypeID() snapshot.TypeID { return o.stages.Heap.Graph.Type(o.ID) }

// Type returns the name of the object's type.
func (o *Object) Type() string { return o.stages.Names.Type(o.TypeID()) }

// Literal reports whether the object is a constant of the program's code.
func (o *Object) Literal() bool {
	return o.stages.Heap.Graph.Is(o.ID, snapshot.Literal) || len(o.LiteralOf) > 0
}

// Orphan reports whether nothing but its own pinned handle keeps the object alive.
func (o *Object) Orphan() bool { return o.Owner.Kind == names.KindNone && !o.Literal() }

// Preview returns the start of a string's text, if that was recorded.
func (o *Object) Preview() (string, bool) {
	text, known := o.stages.Heap.Previews[o.ID]
	return text, known
}

// Space returns the name of the object's space, or "" if that is unknown.
func (o *Object) Space() string {
	if space, known := o.space(); known {
		return space.Name
	}
	if o.stages.Heap.Graph.Is(o.ID, snapshot.Permanent) {
		return "permanent"
	}
	return ""
}

// InNursery reports whether the object is in a space that copies its survivors out.
func (o *Object) InNursery() bool {
	space, known := o.space()
	return known && space.Policy == snapshot.Copies
}

func (o *Object) space() (snapshot.Space, bool) {
	if o.stages.Layout == nil {
		return snapshot.Space{}, false
	}
	return o.stages.Layout.SpaceOf(o.ID)
}

// Lasting reports whether the pin can be a leak. Stack pins come and go.
func (p *Pin) Lasting() bool { return p.Kind != snapshot.PinStack }

// Site returns the method that made the pin, or "" if that was not recorded.
func (p *Pin) Site() string { return p.On.stages.Names.Site(p.Stack) }

// HasSite reports whether the pin's site was recorded.
func (p *Pin) HasSite() bool { return p.Site() != "" }

// Age returns false if the pin's start was not recorded.
func (p *Pin) Age() (time.Duration, bool) {
	return max(p.On.stages.Heap.Start.Time-p.Since, 0), p.Timing != snapshot.StartUnknown && p.Lasting()
}
