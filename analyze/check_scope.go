package analyze

import (
	"fmt"
	"slices"
	"strings"

	"github.com/heapsnap/heapsnap/snapshot"
)

// An Ignore takes known pins out of a check.
type Ignore struct {
	Where  Selector
	Reason string
}

// Ignored is what one Ignore took out. A pin counts for each that matches it.
type Ignored struct {
	Where  string `json:"where"`
	Reason string `json:"reason"`
	Tally
}

// A scope is the pins that a check is about. Where a selector asks about what was
// not recorded, a gate may not assume the kinder answer, so there are two sets.
type scope struct {
	sure     []*pin
	possible []*pin // the sure ones too
	// doubt says why the two differ.
	doubt string
	// blind means that no pin has what the selector asks about.
	blind   bool
	ignored []Ignored
}

func (h *Heap) scope(b Budget) scope {
	lasting := filter(h.diagnosed(), (*pin).lasting)
	s := scope{ignored: []Ignored{}}
	ignored := make(map[*pin]bool)
	for _, ignore := range b.Ignores {
		matched := filter(lasting, func(p *pin) bool { return h.matches(ignore.Where, p) && h.openTerm(ignore.Where, p) == nil })
		for _, p := range matched {
			ignored[p] = true
		}
		s.ignored = append(s.ignored, Ignored{ignore.Where.String(), ignore.Reason, h.tally(matched)})
	}
	var open Key
	for _, p := range lasting {
		fails := func(t term) bool { return h.decides(t, p) && !h.holds(t, p) }
		if ignored[p] || slices.ContainsFunc(b.Where.terms, fails) {
			continue
		}
		s.possible = append(s.possible, p)
		if t := h.openTerm(b.Where, p); t != nil {
			open = t.key
		} else {
			s.sure = append(s.sure, p)
		}
	}
	if open == "" {
		return s
	}
	s.doubt = fmt.Sprintf("%q cannot be decided for %d of the pins, whose %s is not known", b.Where.String(), len(s.possible)-len(s.sure), open)
	if s.blind = !slices.ContainsFunc(lasting, func(p *pin) bool { return h.property(p, open).known }); s.blind {
		s.doubt = fmt.Sprintf("no pin's %s was recorded, so %q cannot be decided", open, b.Where.String())
	}
	return s
}

// openTerm returns a term that the input cannot decide for a pin, or nil.
func (h *Heap) openTerm(s Selector, p *pin) *term {
	if i := slices.IndexFunc(s.terms, func(t term) bool { return !h.decides(t, p) }); i >= 0 {
		return &s.terms[i]
	}
	return nil
}

// decides reports whether holds gives the truth, and not just what was recorded.
func (h *Heap) decides(t term, p *pin) bool {
	if t.key.bare() {
		return t.key == keyAll || h.whole()
	}
	known := h.property(p, t.key).known
	switch t.key {
	case KeySite, KeyThread:
		// Nobody pins an object of the pinned heap: it is born so.
		return known || p.Kind == snapshot.PinHeap
	case KeySpace:
		return known || h.hasBlocks()
	case keyValue:
		// Only strings have a value, so the lack of one tells unless all lack it.
		return known || len(h.previews) > 0
	case KeyAge:
		if known && p.Timing == snapshot.StartBefore {
			// The true age is this or more, so only "too old" is certain.
			return strings.ContainsAny(t.operator, "<>") && h.holds(t, p) == strings.HasPrefix(t.operator, ">")
		}
	}
	return known
}
