package analyze

import (
	"cmp"

	"github.com/heapsnap/heapsnap/analyze/internal/pins"
)

// A Tally sums up some pins.
type Tally struct {
	Objects uint64 `json:"objects"`
	Pins    uint64 `json:"pins"`
	Bytes   uint64 `json:"bytes"`
	// TrappedBytes is their blame.
	TrappedBytes *uint64 `json:"trapped_bytes"`
}

// Trapped returns TrappedBytes, or 0 if that was not recorded.
func (t Tally) Trapped() uint64 {
	if t.TrappedBytes == nil {
		return 0
	}
	return *t.TrappedBytes
}

func (h *Heap) tally(list pins.List) Tally {
	tally := Tally{Pins: uint64(len(list)), TrappedBytes: onlyIf(h.hasLayout, list.Trapped())}
	for same := range list.ByObject() {
		tally.Objects++
		tally.Bytes += same[0].On.Size()
	}
	return tally
}

// costlier orders tallies by trapped bytes, then bytes, then pins, most first.
func costlier(a, b Tally) int {
	return cmp.Or(cmp.Compare(b.Trapped(), a.Trapped()), cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(b.Pins, a.Pins))
}
