package pins

import (
	"time"

	"github.com/heapsnap/heapsnap/analyze/internal/graph"
	"github.com/heapsnap/heapsnap/analyze/internal/names"
	"github.com/heapsnap/heapsnap/analyze/internal/retain"
	"github.com/heapsnap/heapsnap/snapshot"
)

// An Object is an object as selectors and results see it. There may be millions, so it
// has little but what the findings read again and again.
type Object struct {
	ID graph.Object
	// ByRuntime means that it stays pinned whatever the application does.
	ByRuntime bool
	// inMethod means that LiteralOf has some.
	inMethod bool
	Index    int // in the table
	// Custody has no owner and no holders in a partial snapshot.
	*retain.Custody

	stages *Stages
}

// A Pin is one pin on an Object.
type Pin struct {
	*snapshot.Pin
	On      *Object
	Index   int // in the table
	Trapped uint64
	// Room is what the pin takes from a nursery, if pins take enough of it to matter.
	Room   uint64
	Source *Source // shared by all the pins of that source
	Call   *Call   // nil if it has no site
	// Finalizer is the type whose finalizer will release the pin, if nothing else will.
	Finalizer string
	// PendingIO is the type of the I/O operation that the pin is for, if it is.
	PendingIO string
	// Like is set for a pin without a site if the pins of one site look just like it.
	Like *Source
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
func (o *Object) Literal() bool { return o.inMethod || o.stages.Heap.Graph.Is(o.ID, snapshot.Literal) }

// LiteralOf returns the methods that have a pinned object as a literal.
func (o *Object) LiteralOf() []string {
	if !o.inMethod {
		return nil
	}
	return o.stages.literalOf[o.ID]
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
	if !o.stages.hasNursery {
		return false
	}
	space, known := o.space()
	return known && space.Policy == snapshot.Copies
}

func (o *Object) space() (snapshot.Space, bool) {
	if o.stages.Layout == nil {
		return snapshot.Space{}, false
	}
	return o.stages.Layout.SpaceOf(o.ID)
}

// OfPool reports whether the object's holder is one of the framework's pools.
func (o *Object) OfPool() bool {
	return len(o.Holders) > 0 && o.stages.Names.Role(o.Holders[0].Type) == snapshot.RolePool
}

// Lasting reports whether the pin can be a leak. Stack pins come and go.
func (p *Pin) Lasting() bool { return p.Kind != snapshot.PinStack }

// Site returns the method that made the pin, or "" if that was not recorded.
func (p *Pin) Site() string {
	if p.Call == nil {
		return ""
	}
	return p.Call.Path[0].Method
}

// HasSite reports whether the pin's site was recorded.
func (p *Pin) HasSite() bool { return p.Call != nil }

// Age returns false if the pin's start was not recorded.
func (p *Pin) Age() (time.Duration, bool) {
	return max(p.On.stages.Heap.Start.Time-p.Since, 0), p.Timing != snapshot.StartUnknown && p.Lasting()
}
