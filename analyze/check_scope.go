package analyze

import (
	"fmt"

	"github.com/heapsnap/heapsnap/analyze/internal/pins"
	"github.com/heapsnap/heapsnap/analyze/internal/selector"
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
	sure     pins.List
	possible pins.List // the sure ones too
	// doubt says why the two differ.
	doubt string
	// blind means that no pin has what the selector asks about.
	blind   bool
	ignored []Ignored
}

func (h *Heap) scope(b Budget) scope {
	lasting := h.table().Pins.Lasting()
	s := scope{ignored: []Ignored{}}
	ignored := make(map[*pins.Pin]bool)
	for _, ignore := range b.Ignores {
		matched := lasting.Where(func(p *pins.Pin) bool { return ignore.Where.parsed.Decide(p).Sure() })
		for _, p := range matched {
			ignored[p] = true
		}
		s.ignored = append(s.ignored, Ignored{ignore.Where.String(), ignore.Reason, h.tally(matched)})
	}
	var open selector.Key
	for _, p := range lasting {
		decision := b.Where.parsed.Decide(p)
		if ignored[p] || !decision.Possible {
			continue
		}
		s.possible = append(s.possible, p)
		if decision.Sure() {
			s.sure = append(s.sure, p)
		} else {
			open = decision.Open
		}
	}
	switch {
	case open == "":
	case lasting.Knows(open):
		s.doubt = fmt.Sprintf("%q cannot be decided for %d of the pins, whose %s is not known", b.Where.String(), len(s.possible)-len(s.sure), open)
	default:
		s.blind, s.doubt = true, fmt.Sprintf("no pin's %s was recorded, so %q cannot be decided", open, b.Where.String())
	}
	return s
}
