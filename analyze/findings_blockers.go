package analyze

import (
	"github.com/heapsnap/heapsnap/analyze/internal/pins"
	"github.com/heapsnap/heapsnap/analyze/internal/selector"
)

// Blockers says what else must go before a finding's pins give their space back. A
// hole closes only when every pin above it is gone.
type Blockers struct {
	// Sources is empty if only stack pins are in the way, which go by themselves.
	Sources []SourceCount `json:"sources"`
	// RecoveredBytes predicts the gain from releasing their pins too.
	RecoveredBytes uint64 `json:"recovered_bytes"`
	// Selector and WrittenSelector choose their pins and the finding's.
	Selector        string `json:"selector"`
	WrittenSelector string `json:"-"`
}

// blockerRounds bounds the search for blockers. Each round is one compaction on paper.
const blockerRounds = 6

// predict says what releasing a finding's pins gains, and if that is little, why.
func (f finder) predict(found *Finding) {
	if found.Trapped() == 0 {
		return
	}
	found.RecoveredBytes = new(f.layout().Recovered(f.table().Without(found.list)))
	if *found.RecoveredBytes >= found.Trapped()/2 || found.Trapped() < noticeableBytes {
		return
	}
	released, recovered := found.list, *found.RecoveredBytes
	var others pins.List
	for range blockerRounds {
		heirs := f.lastingHeirs(released)
		if len(heirs) == 0 {
			// Only stack pins are left. If they keep the space anyway, naming others is no help.
			if alone := *found.RecoveredBytes; recovered <= alone+alone/10 {
				released, others, recovered = found.list, nil, alone
			}
			break
		}
		released, others = pins.Join(released, heirs), pins.Join(others, heirs)
		recovered = f.layout().Recovered(f.table().Without(released))
		if recovered >= found.Trapped()-found.Trapped()/10 {
			break
		}
	}
	choice := f.table().Exactly(released, "", selector.Selector{})
	found.Blockers = &Blockers{append([]SourceCount{}, sourceCounts(f.makers(others))...), recovered, choice.Recorded, choice.Written}
}

// lastingHeirs returns all the pins of the sources that take over a good part of the
// holes of some released pins. It leaves out stack pins.
func (f finder) lastingHeirs(released pins.List) pins.List {
	isReleased := make([]bool, len(f.table().Pins))
	for _, p := range released {
		isReleased[p.Index] = true
	}
	blame := f.layout().Predict(f.table().Without(released)).Blame
	remaining := f.table().Pins.Where(func(p *pins.Pin) bool { return !isReleased[p.Index] })
	inherited := make(map[*pins.Source]uint64)
	var all uint64
	for same := range remaining.ByObject() {
		after := blame[same[0].On.Index]
		more := after - min(same.Trapped(), after)
		all += more
		for _, p := range same {
			inherited[p.Maker()] += more
		}
	}
	heirs := remaining.Where(func(p *pins.Pin) bool { return inherited[p.Maker()] > all/10 })
	if len(heirs) == 0 { // many sources each take a little
		heirs = remaining.Where(func(p *pins.Pin) bool { return inherited[p.Maker()] > 0 })
	}
	return heirs.Lasting()
}
