package analyze

import (
	"cmp"
	"slices"

	"github.com/heapsnap/heapsnap/analyze/internal/pins"
	"github.com/heapsnap/heapsnap/analyze/internal/selector"
)

// A Source is the best name that the input has for where some pins come from:
// their site; failing that their owner; failing that, their type.
type Source struct {
	Key  Key    `json:"key"` // KeySite, KeyOwner, KeyType, or for a stack pin KeyThread
	Name string `json:"name"`
	// OwnerKind is set if Key is KeyOwner, and is OwnerNone for orphans.
	OwnerKind OwnerKind `json:"owner_kind,omitempty"`
}

func sourceOf(p *pins.Pin) Source {
	return Source{Key(p.Source.Key), p.Source.Name, OwnerKind(p.Source.OwnerKind)}
}

// Selector returns the text of a selector for the source's pins.
func (s Source) Selector() string {
	if s.OwnerKind == OwnerNone {
		return equals(KeyOwner, string(OwnerNone)) + " and " + equals(s.Key, s.Name)
	}
	return equals(s.Key, s.Name)
}

// A Suspect is the pins of one Source.
type Suspect struct {
	Source
	Tally
	Kinds []string `json:"kinds"`
	Types []string `json:"types"`

	list pins.List
}

// suspects groups pins by their source, the costliest first.
func (h *Heap) suspects(list pins.List) []Suspect {
	parts := list.BySource()
	suspects := make([]Suspect, len(parts))
	for i, part := range parts {
		suspects[i] = Suspect{sourceOf(part[0]), h.tally(part), part.Distinct(selector.Kind), part.Distinct(selector.Type), part}
	}
	slices.SortStableFunc(suspects, func(a, b Suspect) int { return cmp.Or(costlier(a.Tally, b.Tally), cmp.Compare(a.Name, b.Name)) })
	return suspects
}
