package pins

import (
	"github.com/heapsnap/heapsnap/analyze/internal/selector"
	"github.com/heapsnap/heapsnap/snapshot"
)

// Property answers a selector about the object itself. An object has no site,
// thread or age: its pins do.
func (o *Object) Property(key selector.Key) selector.Property {
	heap := o.stages.Heap
	switch key {
	case selector.Type:
		return selector.TypeName(o.Type())
	case selector.Kind:
		// An object without a pin differs from every kind.
		return selector.Text("none")
	case selector.Owner:
		name := o.stages.Names.Owner(o.Owner).Key()
		if o.Owner.Is(snapshot.OwnerStatic) {
			return selector.StaticName(name)
		}
		return selector.Text(name)
	case selector.Space:
		got := selector.Text(o.Space())
		got.Sure = got.Known || o.stages.Layout != nil
		return got
	case selector.Size:
		return selector.Number(o.Size())
	case selector.Address:
		got := selector.Number(uint64(o.Address()))
		got.From, got.Length = uint64(heap.Graph.Start(o.ID)), o.Size()
		return got
	case selector.Value:
		// Only strings have a value, so the lack of one tells unless all lack it.
		text, known := o.Preview()
		return selector.Property{Text: text, Known: known, Sure: len(heap.Previews) > 0}
	case selector.Literal:
		return selector.Property{True: o.Literal(), Sure: heap.Whole()}
	case selector.Orphan:
		return selector.Property{True: o.Orphan(), Sure: heap.Whole()}
	}
	return selector.Property{Sure: true}
}

// Property answers a selector about the pin, or else about its object.
func (p *Pin) Property(key selector.Key) selector.Property {
	switch key {
	case selector.Kind:
		return selector.Text(p.Kind.String())
	case selector.Site:
		return p.whoPinned(p.Site())
	case selector.Thread:
		return p.whoPinned(p.On.stages.Names.Thread(p.Thread))
	case selector.Age:
		age, known := p.Age()
		return selector.Property{Number: uint64(age), Known: known, Sure: known && p.Timing != snapshot.StartBefore}
	case selector.Orphan:
		got := p.On.Property(key)
		got.True = got.True && p.Lasting()
		return got
	}
	return p.On.Property(key)
}

// whoPinned is a site or a thread. Nobody pins an object of the pinned heap: it is
// born so, and surely has neither.
func (p *Pin) whoPinned(name string) selector.Property {
	got := selector.Text(name)
	got.Sure = got.Known || p.Kind == snapshot.PinHeap
	return got
}
