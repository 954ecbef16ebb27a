package analyze

import (
	"cmp"
	"slices"
	"strings"

	"github.com/heapsnap/heapsnap/analyze/internal/group"
	"github.com/heapsnap/heapsnap/analyze/internal/pins"
	"github.com/heapsnap/heapsnap/analyze/internal/selector"
	"github.com/heapsnap/heapsnap/internal/lists"
)

// A Source is the best name that the input has for where some pins come from: their
// site with its caller; failing that their holders; failing that their owner; failing
// that, their type. All its pins are of one kind.
type Source struct {
	Key  Key    `json:"key"` // KeySite, KeyHolder, KeyOwner, KeyType, or for a stack pin KeyThread
	Name string `json:"name"`
	// OwnerKind is set if Key is KeyOwner or the holders end in an owner, whose name
	// is then OwnerName. It is OwnerNone for orphans.
	OwnerKind OwnerKind `json:"owner_kind,omitempty"`
	OwnerName string    `json:"owner_name,omitempty"`
	PinKind   string    `json:"pin_kind,omitempty"`
	// Caller goes with a site. Within goes with a holder, and is one further out.
	Caller string `json:"caller,omitempty"`
	Within string `json:"within,omitempty"`
	// Field is the variable, where the holder is a closure or a state machine.
	Field string `json:"field,omitempty"`
	// Finalizer is the type whose finalizer releases pins that have no better name.
	Finalizer string `json:"finalizer,omitempty"`
	// Like is set for pins that are older than the recording, and so have no stack.
	// It is the site whose pins look just like them.
	Like string `json:"like,omitempty"`
	// OnMethod means that the pins are on the method that Name names, and not on its literals.
	OnMethod bool `json:"-"`
}

func sourceOf(p *pins.Pin) Source { return newSource(p.Source) }

func newSource(s *pins.Source) Source {
	return Source{
		Key: Key(s.Key), Name: s.Name, OwnerKind: OwnerKind(s.Owner.Kind), OwnerName: s.Owner.Name, PinKind: s.Kind.String(),
		Caller: s.Caller, Within: s.Within, Field: s.Field, Finalizer: s.Finalizer, Like: s.Like, OnMethod: s.OnMethod,
	}
}

// Selector returns the text of a selector for the source's pins, and perhaps more. A
// Finding has one that is exact.
func (s Source) Selector() string {
	terms := []string{equals(s.Key, s.Name)}
	if s.OwnerKind == OwnerNone {
		terms = slices.Insert(terms, 0, equals(KeyOwner, string(OwnerNone)))
	}
	if s.Caller != "" {
		terms = append(terms, equals(KeyCaller, s.Caller))
	}
	if s.Within != "" {
		terms = append(terms, equals(KeyHolder, s.Within))
	}
	return strings.Join(terms, " and ")
}

// stable leaves out the parts of a name that depend on which other pins there are.
func (s Source) stable() Source {
	s.Like, s.Finalizer = "", ""
	return s
}

// A SourceCount is a source with the number of its objects.
type SourceCount struct {
	Source
	Objects uint64 `json:"objects"`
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
	suspects := h.sources(list)
	for i := range suspects {
		s := &suspects[i]
		s.Kinds, s.Types = s.list.Distinct(selector.Kind), s.list.Distinct(selector.Type)
	}
	return suspects
}

// sources is suspects without their Kinds and Types, which take two more passes.
func (h *Heap) sources(list pins.List) []Suspect {
	return h.suspectsBy(list, func(p *pins.Pin) *pins.Source { return p.Source })
}

// makers is sources for a list of things to fix: the pins that are older than the
// recording count for the site whose pins look like them.
func (h *Heap) makers(list pins.List) []Suspect { return h.suspectsBy(list, (*pins.Pin).Maker) }

func (h *Heap) suspectsBy(list pins.List, source func(*pins.Pin) *pins.Source) []Suspect {
	sources, parts := group.By(list, source)
	suspects := make([]Suspect, len(parts))
	for i, part := range parts {
		suspects[i] = Suspect{Source: newSource(sources[i]), Tally: h.tally(part), list: part}
	}
	slices.SortStableFunc(suspects, func(a, b Suspect) int { return cmp.Or(costlier(a.Tally, b.Tally), cmp.Compare(a.Name, b.Name)) })
	return suspects
}

func sourceCounts(suspects []Suspect) []SourceCount {
	return lists.Map(suspects, func(s Suspect) SourceCount { return SourceCount{s.Source, s.Objects} })
}
