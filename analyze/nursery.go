package analyze

import (
	"cmp"
	"math"
	"slices"

	"github.com/heapsnap/heapsnap/snapshot"
)

// Pins that take a twentieth of the nursery are worth knowing of, and a fifth
// means a quarter more minor collections.
const (
	nurseryNoticeable = 20
	nurserySerious    = 5
)

// Nursery is the evidence for nursery-pressure.
type Nursery struct {
	Bytes     uint64 `json:"bytes"`
	Estimated bool   `json:"estimated"` // the size is the producer's guess
	// TakenBytes is the pinned objects, and the gaps below them too small to use.
	TakenBytes uint64 `json:"taken_bytes"`
	// CollectionFactor is roughly how many times more minor collections run.
	CollectionFactor float64 `json:"collection_factor"`
	// Shares says who takes it, the most first.
	Shares []NurseryShare `json:"shares"`
}

// A NurseryShare is what one source's pins take of the nursery.
type NurseryShare struct {
	Source
	Objects    uint64 `json:"objects"`
	TakenBytes uint64 `json:"taken_bytes"`
}

func (h *Heap) inNursery(p *pin) bool {
	b := h.layout().blockOf(p.on.object)
	return b != nil && h.names.spaces[b.Space].Policy == snapshot.Copies
}

func (h *Heap) nurseryPressure(pins []*pin) []Finding {
	if pins = filter(pins, h.inNursery); len(pins) == 0 {
		return nil
	}
	nursery := new(Nursery)
	for _, u := range h.layout().units {
		if u.space.Policy == snapshot.Copies {
			nursery.Bytes += u.blocks[0].span().Size
			nursery.Estimated = nursery.Estimated || u.space.Estimated
		}
	}
	tally := h.tally(pins)
	nursery.TakenBytes = min(tally.Bytes+tally.Trapped(), nursery.Bytes)
	if nursery.TakenBytes < nursery.Bytes/nurseryNoticeable {
		return nil
	}
	// A collection comes when the room between the pins is used up. The floor
	// keeps the figure finite for a nursery that is full.
	room := max(float64(nursery.Bytes-nursery.TakenBytes)/float64(nursery.Bytes), 0.01)
	nursery.CollectionFactor = math.Round(100/room) / 100
	for _, s := range h.suspects(pins) {
		nursery.Shares = append(nursery.Shares, NurseryShare{s.Source, s.Objects, s.Bytes + s.Trapped()})
	}
	slices.SortStableFunc(nursery.Shares, func(a, b NurseryShare) int { return cmp.Compare(b.TakenBytes, a.TakenBytes) })

	severity := Info
	if nursery.TakenBytes >= nursery.Bytes/nurserySerious {
		severity = Warning
	}
	f := h.newFinding(NurseryPressure, severity, equals(KeySpace, h.spaceOf(pins[0].on.object)), pins)
	f.Nursery = nursery
	return []Finding{f}
}
