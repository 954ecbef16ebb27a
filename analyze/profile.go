package analyze

import (
	"slices"

	"github.com/heapsnap/heapsnap/snapshot"
)

// A Profile puts each of the application's pins in one sample, and counts each
// pinned object's bytes in one, so that the samples add up to the heap's totals.
type Profile struct {
	Subject
	// Stacks has the pins that have a site. In a partial snapshot, which has no
	// paths, it has the others too, without frames.
	Stacks []PinStack
	// Paths has the rest.
	Paths []Path
	Total Tally
}

// Profile sums up the chosen pins by their stacks, or else by their retaining paths.
func (h *Heap) Profile(where Selector) Profile {
	profile := Profile{Subject: h.Subject()}
	pins := h.selected(where, &profile.Status)
	profile.Total = h.tally(pins)
	byStack := func(p *pin) bool { return h.hasSite(p) || !h.whole() }
	// An object's bytes go with its first pin that has a stack, if any has.
	bearers := make(map[*pinned]*pin)
	for _, p := range slices.Backward(pins) {
		if byStack(p) {
			bearers[p.on] = p
		}
	}
	profile.Stacks = h.profileStacks(filter(pins, byStack), bearers)
	for _, counted := range []bool{false, true} {
		rest := filter(pins, func(p *pin) bool { return !byStack(p) && (bearers[p.on] != nil) == counted })
		if len(rest) == 0 {
			continue
		}
		for _, path := range h.pathsOf(rest) {
			if counted {
				path.Objects, path.Bytes = 0, 0
			}
			profile.Paths = append(profile.Paths, path)
		}
	}
	return profile
}

func (h *Heap) profileStacks(pins []*pin, bearers map[*pinned]*pin) (stacks []PinStack) {
	type sample struct {
		stack snapshot.StackID
		typ   snapshot.TypeID
	}
	keys, parts := partition(pins, func(p *pin) sample { return sample{p.Stack, h.types[p.on.object]} })
	for i, key := range keys {
		tally, borne := h.tally(parts[i]), h.tally(filter(parts[i], func(p *pin) bool { return bearers[p.on] == p }))
		tally.Objects, tally.Bytes = borne.Objects, borne.Bytes
		stacks = append(stacks, PinStack{tally, h.names.typeName(key.typ), h.names.frames(key.stack)})
	}
	return stacks
}
