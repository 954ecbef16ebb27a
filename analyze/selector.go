package analyze

import (
	"github.com/heapsnap/heapsnap/analyze/internal/pins"
	"github.com/heapsnap/heapsnap/analyze/internal/selector"
)

// A Selector chooses pins. The zero Selector chooses all.
//
// It is terms joined by " and ". A term is "all", "literal", "orphan", or a key,
// an operator and a value:
//
//	type, holder, owner, space, thread, value = != ~ (contains) !~
//	site, caller, stack (any frame), group    = != ~ !~
//	kind                                      = !=
//	size, age, address                        = != < <= > >=
//
// A name may be spelled as the runtime does, or as the programmer wrote it.
// A value may be put in double quotes. A term on something that was not
// recorded for a pin does not hold for it.
type Selector struct{ parsed selector.Selector }

// A Key is a property of a pin, to select or group by.
type Key string

// The keys that pins can be grouped by.
const (
	KeyType   Key = "type"
	KeyKind   Key = "kind"
	KeySite   Key = "site"
	KeyOwner  Key = "owner"
	KeySpace  Key = "space"
	KeySize   Key = "size"
	KeyAge    Key = "age"
	KeyThread Key = "thread"
	// KeyHolder groups by the nearest holder, and selects by any of them.
	KeyHolder Key = "holder"
	KeyCaller Key = "caller"
)

// Keys returns the keys that pins can be grouped by.
func Keys() (keys []Key) {
	for _, key := range selector.GroupKeys() {
		keys = append(keys, Key(key))
	}
	return keys
}

// ParseSelector reads a selector such as "type=System.Byte[] and age>10s".
// Several texts must all hold.
func ParseSelector(texts ...string) (Selector, error) {
	parsed, err := selector.Parse(texts...)
	return Selector{parsed}, err
}

// String returns the selector as ParseSelector reads it.
func (s Selector) String() string { return s.parsed.String() }

// equals returns the text of the term key=value.
func equals(key Key, value string) string { return selector.Equals(selector.Key(key), value) }

// choose returns the pins that the selector chooses. If it asks about something
// that no pin has, choose warns of that, and says that it did.
func (s Selector) choose(all pins.List, status *Status) (chosen pins.List, warned bool) {
	for _, term := range s.parsed.Terms() {
		if len(all) > 0 && !couldMatch(term, all).Knows(term.Key) {
			status.warn("no pin's %s was recorded, so %q matches nothing", term.Key, s.String())
			return all.Matching(s.parsed), true
		}
	}
	return all.Matching(s.parsed), false
}

// couldMatch returns the pins that a term is meant for. A stack pin has a site
// where no handle has one, and must not hide that the others' were not recorded.
func couldMatch(term selector.Term, all pins.List) pins.List {
	if (term.Key == selector.Site || term.Key == selector.Stack || term.Key == selector.Caller) && all.Any((*pins.Pin).Lasting) && len(all.Matching(term.Selector)) == 0 {
		return all.Lasting()
	}
	return all
}

// selected returns the application's pins that a selector chooses.
func (h *Heap) selected(where Selector, status *Status) pins.List {
	chosen, _ := where.choose(h.table().Pins, status)
	return chosen
}
