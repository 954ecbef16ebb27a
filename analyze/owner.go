package analyze

import (
	"cmp"
	"strings"

	"github.com/heapsnap/heapsnap/analyze/internal/names"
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

// Label returns the owner's kind and name, as in "static Cache.Items". A name that
// begins with the kind, as "thread 12" does, stands alone.
func (o Owner) Label() string {
	if o.Kind == OwnerPin || strings.HasPrefix(strings.ToLower(o.Name), string(o.Kind)+" ") {
		return o.Name
	}
	return strings.TrimSpace(string(o.Kind) + " " + o.Name)
}

func newOwner(owner names.Owner) Owner { return Owner{OwnerKind(owner.Kind), owner.Name} }
