package analyze

import (
	"slices"

	"github.com/heapsnap/heapsnap/analyze/internal/group"
	"github.com/heapsnap/heapsnap/analyze/internal/pins"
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
	list := h.selected(where, &profile.Status)
	profile.Total = h.tally(list)
	byStack := func(p *pins.Pin) bool { return p.HasSite() || !h.snapshot.Whole() }
	// An object's bytes go with its first pin that has a stack, if any has.
	bearers := make(map[*pins.Object]*pins.Pin)
	for _, p := range slices.Backward(list) {
		if byStack(p) {
			bearers[p.On] = p
		}
	}
	profile.Stacks = h.profileStacks(list.Where(byStack), bearers)
	for _, counted := range []bool{false, true} {
		rest := list.Where(func(p *pins.Pin) bool { return !byStack(p) && (bearers[p.On] != nil) == counted })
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

func (h *Heap) profileStacks(list pins.List, bearers map[*pins.Object]*pins.Pin) (stacks []PinStack) {
	type sample struct {
		stack snapshot.StackID
		typ   snapshot.TypeID
	}
	keys, parts := group.By(list, func(p *pins.Pin) sample { return sample{p.Stack, p.On.TypeID()} })
	for i, key := range keys {
		tally, borne := h.tally(parts[i]), h.tally(parts[i].Where(func(p *pins.Pin) bool { return bearers[p.On] == p }))
		tally.Objects, tally.Bytes = borne.Objects, borne.Bytes
		stacks = append(stacks, PinStack{Tally: tally, Type: h.names.Type(key.typ), Frames: h.names.Frames(key.stack)})
	}
	return stacks
}
