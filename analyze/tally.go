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
	// NurseryBytes is the room that the objects take from a nursery. It counts only
	// where pins take enough of the nursery to make collections more frequent.
	NurseryBytes uint64 `json:"nursery_bytes,omitempty"`
}

// Trapped returns TrappedBytes, or 0 if that was not recorded.
func (t Tally) Trapped() uint64 {
	if t.TrappedBytes == nil {
		return 0
	}
	return *t.TrappedBytes
}

func (h *Heap) tally(list pins.List) Tally {
	tally := Tally{Pins: uint64(len(list))}
	var trapped uint64
	var latest *pins.Object
	for _, p := range list {
		trapped, tally.NurseryBytes = trapped+p.Trapped, tally.NurseryBytes+p.Room
		if p.On != latest {
			latest, tally.Objects, tally.Bytes = p.On, tally.Objects+1, tally.Bytes+p.On.Size()
		}
	}
	tally.TrappedBytes = onlyIf(h.hasLayout, trapped)
	return tally
}

// costlier orders tallies by the bytes that they keep from the program, then their own, then pins, most first.
func costlier(a, b Tally) int {
	return cmp.Or(cmp.Compare(b.Trapped()+b.NurseryBytes, a.Trapped()+a.NurseryBytes), cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(b.Pins, a.Pins))
}
