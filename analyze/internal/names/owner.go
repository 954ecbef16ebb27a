package names

import (
	"cmp"

	"github.com/heapsnap/heapsnap/snapshot"
)

// The kinds of owner that are no snapshot.OwnerKind.
const (
	KindPin  = "pin"  // another object, that only its pinned handle keeps alive
	KindNone = "none" // nothing but the object's own pinned handle
)

// An OwnerRef is an owner whose name may not have arrived yet. At most one of the
// fields after Kind is needed to name it. The zero OwnerRef is an unknown owner.
type OwnerRef struct {
	Kind   string // the text of a snapshot.OwnerKind, KindPin or KindNone
	Text   string
	Symbol snapshot.SymbolID
	Thread snapshot.ThreadID
	Stack  snapshot.StackID
	// Type is that of the pinned object for KindPin, and of the waiting object for
	// a finalizer queue.
	Type snapshot.TypeID
}

// RootOwner returns the owner that a root stands for.
func RootOwner(root snapshot.Root) OwnerRef {
	return OwnerRef{Kind: root.Kind.String(), Symbol: root.Name, Thread: root.Thread}
}

// Is reports whether the owner is of a kind.
func (r OwnerRef) Is(kind snapshot.OwnerKind) bool { return r.Kind == kind.String() }

// An Owner is an OwnerRef with its name looked up.
type Owner struct {
	Kind string
	Name string // empty if it has none
}

// Key returns the owner's name, or failing that its kind.
func (o Owner) Key() string { return cmp.Or(o.Name, o.Kind) }

// Owner looks up an owner's name.
func (n *Table) Owner(ref OwnerRef) Owner {
	if ref.Kind == KindPin {
		return Owner{ref.Kind, "pinned " + n.Type(ref.Type)}
	}
	return Owner{ref.Kind, cmp.Or(ref.Text, n.Symbol(ref.Symbol), n.Site(ref.Stack), n.Thread(ref.Thread))}
}
