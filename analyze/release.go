package analyze

import (
	"github.com/heapsnap/heapsnap/analyze/internal/pins"
	"github.com/heapsnap/heapsnap/snapshot"
)

// A Release is some pins, and what is to be gained without them.
type Release struct {
	Subject
	// Objects is the live objects that the pins are on, the costliest first.
	Objects []PinnedObject `json:"objects"`
	// Collectable is the unreachable ones, whose pins cost nothing.
	Collectable []snapshot.Address `json:"collectable"`
	// Kept is the application's other pins on live objects.
	Kept Tally `json:"kept"`
	// FootprintBytes is the footprint now. It and WhatIf are nil without blocks.
	FootprintBytes *uint64 `json:"footprint_bytes"`
	WhatIf         *WhatIf `json:"what_if"`
}

// Release lists the application's pins that a selector chooses, also those on
// garbage, and predicts the heap without them. It costs one what-if.
func (h *Heap) Release(where Selector) Release {
	release := Release{Subject: h.Subject(), Collectable: []snapshot.Address{}}
	chosen := h.selected(where, &release.Status)
	release.Objects = h.describeAll(chosen, len(chosen))
	release.Kept = h.tally(h.table().Pins.Where(func(p *pins.Pin) bool { return !where.parsed.Matches(p) }))
	for _, p := range h.table().Collectable {
		if where.parsed.Matches(p) {
			release.Collectable = append(release.Collectable, p.On.Address())
		}
	}
	if h.hasLayout {
		release.FootprintBytes, release.WhatIf = new(h.layout().Footprint), h.whatIf([]Selector{where}, new(Status))
	}
	return release
}

// Addresses lists the chosen objects, live or not.
func (r Release) Addresses() []snapshot.Address {
	addresses := make([]snapshot.Address, 0, len(r.Objects)+len(r.Collectable))
	for _, o := range r.Objects {
		addresses = append(addresses, o.Address)
	}
	return append(addresses, r.Collectable...)
}
