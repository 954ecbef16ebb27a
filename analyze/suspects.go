package analyze

import (
	"cmp"
	"slices"

	"github.com/heapsnap/heapsnap/snapshot"
)

// A Source is the best name that the input has for where some pins come from:
// their site; failing that their owner; failing that, their type.
type Source struct {
	Key  Key    `json:"key"` // KeySite, KeyOwner, KeyType, or for a stack pin KeyThread
	Name string `json:"name"`
	// OwnerKind is set if Key is KeyOwner, and is OwnerNone for orphans.
	OwnerKind OwnerKind `json:"owner_kind,omitempty"`
}

// Selector returns the text of a selector for the source's pins.
func (s Source) Selector() string {
	if s.OwnerKind == OwnerNone {
		return equals(KeyOwner, string(OwnerNone)) + " and " + equals(s.Key, s.Name)
	}
	return equals(s.Key, s.Name)
}

// A trail is what is kept of a pin to name its Source once all names have come.
type trail struct {
	stack snapshot.StackID
	owner holder
	typ   snapshot.TypeID
}

func (n *names) source(t trail) Source {
	if site := n.site(t.stack); site != "" {
		return Source{Key: KeySite, Name: site}
	}
	if owner := n.owner(t.owner); owner.Name != "" {
		return Source{KeyOwner, owner.Name, owner.Kind}
	}
	source := Source{Key: KeyType, Name: n.typeName(t.typ)}
	if t.owner.kind == OwnerNone {
		source.OwnerKind = OwnerNone
	}
	return source
}

func (h *Heap) sourceOf(p *pin) Source {
	if thread := h.names.thread(p.Thread); !p.lasting() && thread != "" && !h.hasSite(p) {
		return Source{Key: KeyThread, Name: thread}
	}
	return h.names.source(trail{p.Stack, p.on.owner, h.types[p.on.object]})
}

// A Suspect is the pins of one Source.
type Suspect struct {
	Source
	Tally
	Kinds []string `json:"kinds"`
	Types []string `json:"types"`

	pins []*pin
}

// suspects groups pins by their source, the costliest first.
func (h *Heap) suspects(pins []*pin) []Suspect {
	sources, parts := partition(pins, h.sourceOf)
	suspects := make([]Suspect, len(sources))
	for i, part := range parts {
		suspects[i] = Suspect{sources[i], h.tally(part), h.distinct(part, KeyKind), h.distinct(part, KeyType), part}
	}
	slices.SortStableFunc(suspects, func(a, b Suspect) int { return cmp.Or(costlier(a.Tally, b.Tally), cmp.Compare(a.Name, b.Name)) })
	return suspects
}
