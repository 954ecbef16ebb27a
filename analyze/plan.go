package analyze

import (
	"github.com/heapsnap/heapsnap/analyze/internal/pins"
	"github.com/heapsnap/heapsnap/analyze/internal/space"
)

// A Fix is one step of a plan: the sources to stop pinning, and the predicted gain.
type Fix struct {
	// Sources has several entries if they help only together.
	Sources []Source `json:"sources"`
	Objects uint64   `json:"objects"`
	// Parts is Sources again, each with its own objects.
	Parts []SourceCount `json:"parts"`
	// GainBytes is what this step recovers after the ones before it.
	GainBytes       uint64 `json:"gain_bytes"`
	CumulativeBytes uint64 `json:"cumulative_bytes"`
}

// plan also says who would be blamed for what stays trapped after it. Stack pins
// are no part of a plan: they come and go by themselves.
func (h *Heap) plan() (fixes []Fix, left []Heir) {
	table := h.table()
	suspects := h.makers(table.Pins.Lasting())
	// Most objects have one source. They share a list of it, which append will copy.
	pinnedBy, neverFixed := make([][]int, len(table.Objects)), []int{space.NeverFixed}
	for i := range table.Objects {
		if table.Objects[i].ByRuntime || table.PinsOn(i).Any(func(p *pins.Pin) bool { return !p.Lasting() }) {
			pinnedBy[i] = neverFixed
		}
	}
	for i, suspect := range suspects {
		alone := []int{i}
		for same := range suspect.list.ByObject() {
			if sources := &pinnedBy[same[0].On.Index]; *sources == nil {
				*sources = alone
			} else {
				*sources = append(*sources, i)
			}
		}
	}
	steps, blame := h.layout().Plan(len(suspects), pinnedBy)

	fixes = []Fix{}
	var recovered uint64
	for _, step := range steps {
		recovered += step.Gain
		fix := Fix{GainBytes: step.Gain, CumulativeBytes: recovered}
		for _, i := range step.Sources {
			fix.Sources, fix.Objects = append(fix.Sources, suspects[i].Source), fix.Objects+suspects[i].Objects
			fix.Parts = append(fix.Parts, SourceCount{suspects[i].Source, suspects[i].Objects})
		}
		fixes = append(fixes, fix)
	}
	return fixes, h.heirsAmong(table.Pins, func(same pins.List) uint64 { return blame[same[0].On.Index] })
}
