package pins

import (
	"slices"

	"github.com/heapsnap/heapsnap/analyze/internal/names"

	"github.com/heapsnap/heapsnap/analyze/internal/retain"
	"github.com/heapsnap/heapsnap/analyze/internal/selector"
	"github.com/heapsnap/heapsnap/internal/lists"
	"github.com/heapsnap/heapsnap/snapshot"
)

// spellings make the properties of names, each once.
type spellings struct {
	typeName, staticName, methodName func(string) selector.Property
}

func newSpellings() spellings {
	return spellings{
		selector.Remembering(selector.TypeName), selector.Remembering(selector.StaticName), selector.Remembering(selector.MethodName),
	}
}

// Property answers a selector about the object itself. An object has no site,
// thread or age: its pins do.
func (o *Object) Property(key selector.Key) selector.Property {
	heap := o.stages.Heap
	switch key {
	case selector.Type:
		return o.stages.typeName(o.Type())
	case selector.Kind:
		// An object without a pin differs from every kind.
		return selector.Text("none")
	case selector.Owner:
		return o.stages.ownerName(o.stages.Names.Owner(o.Owner))
	case selector.Holder:
		return o.holders()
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

// holders shows the nearest holder, and matches any of them.
func (o *Object) holders() selector.Property {
	switch {
	case !o.stages.Names.Marked() || o.Owner.Kind == "":
		return selector.Property{}
	case len(o.Holders) == 0:
		return selector.None()
	}
	all := lists.Map(o.Holders, func(h retain.Holder) selector.Property { return o.stages.typeName(o.stages.Names.Type(h.Type)) })
	got := selector.AnyOf(all[0], all[1:]...)
	got.Sure = !slices.ContainsFunc(all, func(name selector.Property) bool { return !name.Sure })
	return got
}

// Property answers a selector about the pin, or else about its object.
func (p *Pin) Property(key selector.Key) selector.Property {
	switch key {
	case selector.Kind:
		return selector.Text(p.Kind.String())
	case selector.Site, selector.Caller, selector.Stack:
		return p.callProperty(key)
	case selector.Thread:
		return p.whoPinned(p.On.stages.Names.Thread(p.Thread))
	case selector.Group:
		return selector.Text(p.groupID())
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

func (p *Pin) callProperty(key selector.Key) selector.Property {
	switch {
	case p.Call == nil:
		return p.whoPinned("")
	case key == selector.Site:
		return p.Call.site
	case key == selector.Stack:
		return p.Call.stack.methods
	case p.Call.Caller == "":
		return selector.None()
	}
	return p.On.stages.methodName(p.Call.Caller)
}

// whoPinned is a site or a thread. Nobody pins an object of the pinned heap: it is
// born so, and surely has neither.
func (p *Pin) whoPinned(name string) selector.Property {
	got := selector.Text(name)
	got.Sure = got.Sure || p.Kind == snapshot.PinHeap
	return got
}

func (s *Stages) ownerName(owner names.Owner) selector.Property {
	switch owner.Kind {
	case snapshot.OwnerStatic.String():
		return s.staticName(owner.Key())
	case snapshot.OwnerThread.String():
		return s.methodName(owner.Key())
	}
	return selector.Text(owner.Key())
}

// An ownerAlone is an owner as a selector sees it, apart from any object.
type ownerAlone struct {
	names.Owner
	stages *Stages
}

func (o ownerAlone) Property(key selector.Key) selector.Property {
	if key != selector.Owner {
		return selector.Property{Sure: true}
	}
	return o.stages.ownerName(o.Owner)
}

// ChoosesOwner reports whether a selector's terms hold for an owner's name.
func (t *Table) ChoosesOwner(where selector.Selector, owner names.Owner) bool {
	return where.Matches(ownerAlone{owner, t.stages})
}
