package analyze

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/heapsnap/heapsnap/analyze/internal/pins"
	"github.com/heapsnap/heapsnap/analyze/internal/selector"
	"github.com/heapsnap/heapsnap/internal/lists"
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
	// late is the pins that were made after the snapshot, and stray those on no object.
	late, stray unplaced
	// matched is how many of the snapshot's pins Where chooses, ignored or not.
	matched, total uint64
}

// unplaced is the pins in a scope whose objects are not known.
type unplaced struct {
	sure, possible []pins.Unplaced
	anyMatched     bool // by Where, ignored or not
}

func (h *Heap) narrow(b Budget, all []pins.Unplaced) (u unplaced) {
	subjectOf := pins.Subjects(h.names)
	for _, p := range all {
		subject := subjectOf(p)
		decision := b.Where.parsed.Decide(subject)
		u.anyMatched = u.anyMatched || decision.Possible
		if !decision.Possible || slices.ContainsFunc(b.Ignores, func(i Ignore) bool { return i.Where.parsed.Decide(subject).Sure() }) {
			continue
		}
		u.possible = append(u.possible, p)
		if decision.Sure() {
			u.sure = append(u.sure, p)
		}
	}
	return u
}

// whyNoMatch is for a selector that chooses no pin. That passes, as a leak that was
// fixed must, but it may as well be a slip of the pen.
func (h *Heap) whyNoMatch(where Selector, s scope) string {
	const mostNames = 3
	text := fmt.Sprintf("%q matched 0 of %s", where.String(), english.Plural(int(s.total), "pin", ""))
	lasting := h.table().Pins.Lasting()
	for _, term := range where.parsed.Terms() {
		if term.Key.Numeric() || len(lasting.Matching(term.Selector)) > 0 {
			continue
		}
		if nearest := term.Nearest(lasting.Distinct(term.Key), mostNames); len(nearest) > 0 {
			text += fmt.Sprintf("; the nearest by %s: %s", term.Key, strings.Join(lists.Map(nearest, strconv.Quote), ", "))
		}
	}
	return text
}

func (h *Heap) scope(b Budget) scope {
	lasting := h.table().Pins.Lasting()
	s := scope{ignored: []Ignored{}, total: uint64(len(lasting))}
	s.late, s.stray = h.narrow(b, h.tail.Late), h.narrow(b, pins.Stray(h.snapshot))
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
		if decision.Sure() {
			s.matched++
		}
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
