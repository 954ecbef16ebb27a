package analyze

import (
	"cmp"

	"github.com/heapsnap/heapsnap/snapshot"
)

// An OwnerKind is the sort of thing that keeps an object alive.
type OwnerKind string

// The kinds of owner.
const (
	OwnerStatic    OwnerKind = "static"
	OwnerGlobal    OwnerKind = "global"
	OwnerMethod    OwnerKind = "method" // the object is, or hangs from, one of its literals
	OwnerClass     OwnerKind = "class"
	OwnerThread    OwnerKind = "thread"
	OwnerHandle    OwnerKind = "handle"
	OwnerFinalizer OwnerKind = "finalizer"
	OwnerRuntime   OwnerKind = "runtime"
	OwnerPin       OwnerKind = "pin"  // another object, that only its pinned handle keeps alive
	OwnerNone      OwnerKind = "none" // nothing but the object's own pinned handle
)

// An Owner is the nearest named thing that keeps an object alive, its own pin
// aside.
type Owner struct {
	Kind OwnerKind `json:"kind"`
	Name string    `json:"name"` // empty if it has none
}

// Key returns the text that the selector "owner=" and the group key "owner"
// have for this owner: its name, or failing that its kind.
func (o Owner) Key() string { return cmp.Or(o.Name, string(o.Kind)) }

// A holder is an Owner whose name may not have arrived yet. One of its names is set.
type holder struct {
	kind   OwnerKind
	text   string
	symbol snapshot.SymbolID
	thread snapshot.ThreadID
	stack  snapshot.StackID
	typ    snapshot.TypeID
}

func (n *names) owner(h holder) Owner {
	name := cmp.Or(h.text, n.symbol(h.symbol), n.site(h.stack), n.thread(h.thread))
	if h.kind == OwnerPin {
		name = "pinned " + n.typeName(h.typ)
	}
	return Owner{h.kind, name}
}

// ownerRanks orders the kinds that have names a person knows. Where several are
// equally near, the lowest is the owner.
var ownerRanks = map[OwnerKind]int{OwnerStatic: 1, OwnerGlobal: 2, OwnerMethod: 3, OwnerClass: 4, OwnerThread: 5}

func (h *Heap) rootTarget(root snapshot.Root) object {
	if root.Interior {
		return h.containing(root.Object)
	}
	return h.at(root.Object)
}

func (h *Heap) pinTarget(pin snapshot.Pin) object {
	if pin.Kind == snapshot.PinStack {
		return h.containing(pin.Object)
	}
	return h.at(pin.Object)
}
