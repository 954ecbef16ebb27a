package phrase

import (
	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/internal/spelling"
)

// AnyOwner names an owner of any objects, where Owner names that of a pinned one.
func AnyOwner(owner analyze.Owner) string {
	switch {
	case owner.Kind == analyze.OwnerNone:
		return "their own pinned handles"
	case owner.Kind == analyze.OwnerMethod:
		return owner.Label()
	case owner.Name != "":
		return Owner(&owner)
	case owner.Kind == analyze.OwnerHandle:
		return "strong handles"
	case owner.Kind == analyze.OwnerFinalizer:
		return "the finalizer queue"
	case owner.Kind == analyze.OwnerRuntime:
		return "the runtime"
	}
	return "an unnamed " + string(owner.Kind)
}

// HeldBy names the nearest two holders and the owner, as far as they tell anything:
// "Shop.Session (field _buffer) of Shop.Cache in static Program.cache".
func HeldBy(held analyze.HeldBy) string {
	if len(held.Holders) == 0 {
		return AnyOwner(*held.Owner)
	}
	text := HolderField(held.Holders[0])
	if len(held.Holders) > 1 {
		text += " of " + spelling.Type(held.Holders[1].Type)
	}
	if held.Owner != nil {
		text += " in " + AnyOwner(*held.Owner)
	}
	return text
}
