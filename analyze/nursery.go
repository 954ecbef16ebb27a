package analyze

import (
	"cmp"
	"math"
	"slices"

	"github.com/heapsnap/heapsnap/analyze/internal/pins"
)

// Pins that take a twentieth of the nursery are worth knowing of, and a fifth
// means a quarter more minor collections.
const (
	nurseryNoticeable = 20
	nurserySerious    = 5
)

// allocationBuffer is the room that a thread takes from the nursery at a time.
const allocationBuffer = 4096

// Nursery is the evidence for nursery-pressure.
type Nursery struct {
	Bytes     uint64 `json:"bytes"`
	Estimated bool   `json:"estimated"` // the size is the producer's guess
	// TakenBytes is the pinned objects, and the gaps below them too small to use.
	TakenBytes uint64 `json:"taken_bytes"`
	// LargestGapBytes is the most room between two pins.
	LargestGapBytes uint64 `json:"largest_gap_bytes"`
	// CollectionFactor is roughly how many times more minor collections run. It is
	// nil if no gap has room to allocate in: new objects then bypass the nursery.
	CollectionFactor *float64 `json:"collection_factor"`
	// Shares says who takes it, the most first.
	Shares []NurseryShare `json:"shares"`
}

// A NurseryShare is what one source's pins take of the nursery.
type NurseryShare struct {
	Source
	Objects    uint64 `json:"objects"`
	TakenBytes uint64 `json:"taken_bytes"`
}

func (h *Heap) nurseryPressure(list pins.List) []Finding {
	list = list.Where(func(p *pins.Pin) bool { return p.On.InNursery() })
	if len(list) == 0 {
		return nil
	}
	room := h.layout().Nursery()
	nursery := &Nursery{Bytes: room.Bytes, LargestGapBytes: room.LargestGap, Estimated: room.Estimated}
	tally := h.tally(list)
	nursery.TakenBytes = min(tally.Bytes+tally.Trapped(), nursery.Bytes)
	choked := nursery.LargestGapBytes < allocationBuffer
	if nursery.TakenBytes < nursery.Bytes/nurseryNoticeable && !choked {
		return nil
	}
	if left := nursery.Bytes - nursery.TakenBytes; left > 0 && !choked {
		// A collection comes when the room between the pins is used up.
		nursery.CollectionFactor = new(math.Round(100*float64(nursery.Bytes)/float64(left)) / 100)
	}
	for _, s := range h.suspects(list) {
		nursery.Shares = append(nursery.Shares, NurseryShare{s.Source, s.Objects, s.Bytes + s.Trapped()})
	}
	slices.SortStableFunc(nursery.Shares, func(a, b NurseryShare) int { return cmp.Compare(b.TakenBytes, a.TakenBytes) })

	severity := SeverityInfo
	if nursery.TakenBytes >= nursery.Bytes/nurserySerious || choked {
		severity = SeverityWarning
	}
	f := h.newFinding(NurseryPressure, severity, equals(KeySpace, list[0].On.Space()), list)
	f.Nursery = nursery
	return []Finding{f}
}
