package analyze

import (
	"cmp"
	"slices"
	"strings"

	"github.com/heapsnap/heapsnap/snapshot"
)

// A property is what a key is for one pin.
type property struct {
	text   string
	number uint64
	known  bool
}

func textProperty(text string) property { return property{text: text, known: text != ""} }

func (h *Heap) property(p *pin, key Key) property {
	o := p.on.object
	switch key {
	case KeyType:
		return textProperty(h.typeOf(o))
	case KeyKind:
		return textProperty(p.Kind.String())
	case KeySite:
		return textProperty(h.names.site(p.Stack))
	case KeyOwner:
		return textProperty(h.names.owner(p.on.owner).Key())
	case KeySpace:
		return textProperty(h.spaceOf(o))
	case KeyThread:
		return textProperty(h.names.thread(p.Thread))
	case KeySize:
		return property{number: h.size(o), known: true}
	case KeyAge:
		age, known := h.ageOf(p)
		return property{number: uint64(age), known: known}
	case keyAddress:
		return property{number: uint64(h.addressOf(o)), known: true}
	case keyValue:
		text, known := h.previews[o]
		return property{text: text, known: known}
	}
	return property{}
}

func (h *Heap) holds(t term, p *pin) bool {
	switch {
	case t.key == keyAll:
		return true
	case t.key == keyLiteral:
		return h.isLiteral(p.on)
	case t.key == keyOrphan:
		return p.lasting() && h.isOrphan(p.on)
	case t.key == keyAddress && (t.operator == "=" || t.operator == "!="):
		// Native code knows a buffer by the address of its data, not its header.
		inside := t.number-uint64(h.addresses[p.on.object]) < max(h.size(p.on.object), 1)
		return inside == (t.operator == "=")
	}
	got := h.property(p, t.key)
	if !got.known {
		return false
	}
	order := strings.Compare(got.text, t.value)
	if t.key.numeric() {
		order = cmp.Compare(got.number, t.number)
	}
	switch t.operator {
	case "~", "!~":
		return strings.Contains(got.text, t.value) == (t.operator == "~")
	case "!=":
		return order != 0
	}
	return strings.Contains(t.operator, [...]string{"<", "=", ">"}[order+1])
}

func (h *Heap) matches(s Selector, p *pin) bool {
	return !slices.ContainsFunc(s.terms, func(t term) bool { return !h.holds(t, p) })
}

// selected returns the application's pins that a selector chooses. It warns if
// the selector asks about something that no pin has.
func (h *Heap) selected(s Selector, status *Status) []*pin {
	if key, ok := h.unrecordedKey(s); ok {
		status.warn("no pin's %s was recorded, so %q matches nothing", key, s.String())
	}
	return filter(h.diagnosed(), func(p *pin) bool { return h.matches(s, p) })
}

func (h *Heap) unrecordedKey(s Selector) (Key, bool) {
	pins := h.diagnosed()
	for _, t := range s.terms {
		if t.key.bare() || len(pins) == 0 {
			continue
		}
		// A stack pin has a site where no handle has one.
		candidates := pins
		if t.key == KeySite && slices.ContainsFunc(pins, (*pin).lasting) &&
			!slices.ContainsFunc(pins, func(p *pin) bool { return h.holds(t, p) }) {
			candidates = filter(pins, (*pin).lasting)
		}
		if !slices.ContainsFunc(candidates, func(p *pin) bool { return h.property(p, t.key).known }) {
			return t.key, true
		}
	}
	return "", false
}

// asPin lets a selector test an object that may not be pinned.
func asPin(o object) *pin {
	const noKind = snapshot.PinKind(255)
	return &pin{Pin: &snapshot.Pin{Kind: noKind}, on: &pinned{object: o}}
}
