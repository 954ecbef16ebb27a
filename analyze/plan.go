package analyze

import (
	"cmp"
	"slices"
)

// A Fix is one step of a plan: the sources to stop pinning, and the predicted gain.
type Fix struct {
	// Sources has several entries if they help only together.
	Sources []Source `json:"sources"`
	Objects uint64   `json:"objects"`
	// GainBytes is what this step recovers after the ones before it.
	GainBytes       uint64 `json:"gain_bytes"`
	CumulativeBytes uint64 `json:"cumulative_bytes"`
}

const (
	maxFixes = 5
	// A step must recover this much, and a hundredth of all that is trapped.
	minGain = 4 << 10

	// What each step tries: the most blamed sources alone, and those that hold the
	// top of the most trapped blocks together.
	singleTries = 12
	blockTries  = 6
	cutTries    = 3
	// planWork bounds a step's tries on a heap with very many pins, in pieces slid.
	planWork = 8 << 20
)

// A planner picks fixes greedily, by predicted gain for each source to fix.
// Stack pins are no part of a plan: they come and go by themselves.
type planner struct {
	suspects []Suspect
	sourceOf [][]int // for each immovable object, the suspects that pin it
	units    []*unit // that trap something
	fixed    []bool
	tries    int
}

// neverFixed stands for a pin that no suspect answers for.
const neverFixed = -1

// plan also says who would be blamed for what stays trapped after it.
func (h *Heap) plan() (fixes []Fix, left []Heir) {
	l := h.layout()
	p := newPlanner(h)
	fixes = []Fix{}
	for recovered := uint64(0); len(fixes) < maxFixes; {
		var best []int
		var bestGain uint64
		for _, candidate := range p.candidates() {
			gain := max(p.recoveredWith(candidate), recovered) - recovered
			if gain >= max(minGain, l.trapped/100) && (best == nil || gain/uint64(len(candidate)) > bestGain/uint64(len(best))) {
				best, bestGain = candidate, gain
			}
		}
		if best == nil {
			break
		}
		recovered += bestGain
		fix := Fix{GainBytes: bestGain, CumulativeBytes: recovered}
		for _, i := range slices.Sorted(slices.Values(best)) {
			p.fixed[i] = true
			fix.Sources, fix.Objects = append(fix.Sources, p.suspects[i].Source), fix.Objects+p.suspects[i].Objects
		}
		fixes = append(fixes, fix)
	}
	// If stack pins would keep most of the rest open whatever else is fixed, they hold it.
	blame := p.blame()
	for i := range p.fixed {
		p.fixed[i] = true
	}
	if underStacks := p.blame(); sum(underStacks) > sum(blame)/2 {
		blame = underStacks
	}
	remaining := filter(h.diagnosed(), func(pin *pin) bool { return blame[pin.on.index] > 0 })
	return fixes, h.heirs(remaining, func(same []*pin) uint64 { return blame[same[0].on.index] })
}

func sum(values []uint64) (total uint64) {
	for _, value := range values {
		total += value
	}
	return total
}

func newPlanner(h *Heap) *planner {
	suspects := h.suspects(filter(h.diagnosed(), (*pin).lasting))
	immovable := h.pinTable().immovable
	p := &planner{suspects: suspects, sourceOf: make([][]int, len(immovable)), fixed: make([]bool, len(suspects))}
	for i := range immovable {
		if on := &immovable[i]; on.byRuntime || slices.ContainsFunc(on.pins, func(p *pin) bool { return !p.lasting() }) {
			p.sourceOf[i] = []int{neverFixed}
		}
	}
	for i, suspect := range suspects {
		for same := range byObject(suspect.pins) {
			p.sourceOf[same[0].on.index] = append(p.sourceOf[same[0].on.index], i)
		}
	}
	work := 1
	for _, u := range h.layout().units {
		if u.trapped() > 0 {
			p.units = append(p.units, u)
			work += len(u.pieces) + len(u.blocks) + len(u.withPins.claims)
		}
	}
	p.tries = max(planWork/work, 2)
	return p
}

func (p *planner) stays(on *pinned) bool {
	return slices.ContainsFunc(p.sourceOf[on.index], func(i int) bool { return i == neverFixed || !p.fixed[i] })
}

func (p *planner) recoveredWith(candidate []int) (bytes uint64) {
	for _, i := range candidate {
		p.fixed[i] = true
	}
	for _, u := range p.units {
		bytes += u.recovered(u.compact(p.stays))
	}
	for _, i := range candidate {
		p.fixed[i] = false
	}
	return bytes
}

type blamedBlock struct {
	*block
	bytes uint64
}

// blame returns what each immovable object traps after the fixes so far.
func (p *planner) blame() []uint64 {
	blame := make([]uint64, len(p.sourceOf))
	for _, u := range p.units {
		u.blame(u.compact(p.stays), func(on *pinned, bytes uint64) { blame[on.index] += bytes })
	}
	return blame
}

// candidates returns the sets of suspects worth trying next, the likeliest first.
func (p *planner) candidates() [][]int {
	blame := p.blame()
	var blocks []blamedBlock
	for _, u := range p.units {
		for _, b := range u.blocks {
			blamed := blamedBlock{block: b}
			for i := range b.pinned {
				blamed.bytes += blame[b.pinned[i].index]
			}
			if blamed.bytes > 0 {
				blocks = append(blocks, blamed)
			}
		}
	}
	slices.SortStableFunc(blocks, func(a, b blamedBlock) int { return cmp.Compare(b.bytes, a.bytes) })

	ranked := p.mostBlamed(blame)
	var candidates [][]int
	add := func(set []int) {
		set = slices.Sorted(slices.Values(set))
		if len(set) > 0 && !slices.ContainsFunc(candidates, func(c []int) bool { return slices.Equal(c, set) }) {
			candidates = append(candidates, set)
		}
	}
	for i := range max(singleTries, blockTries) {
		if i < min(len(ranked), singleTries) {
			add(ranked[i : i+1])
		}
		if i < min(len(blocks), blockTries) {
			for _, set := range p.topSets(blocks[i].block, blame) {
				add(set)
			}
		}
	}
	return candidates[:min(len(candidates), p.tries)]
}

func (p *planner) mostBlamed(blame []uint64) (ranked []int) {
	bySuspect := make([]uint64, len(p.suspects))
	for index, bytes := range blame {
		for _, i := range p.sourceOf[index] {
			if i != neverFixed && !p.fixed[i] && bytes > 0 {
				if bySuspect[i] == 0 {
					ranked = append(ranked, i)
				}
				bySuspect[i] += bytes
			}
		}
	}
	slices.SortFunc(ranked, func(a, b int) int { return cmp.Or(cmp.Compare(bySuspect[b], bySuspect[a]), cmp.Compare(a, b)) })
	return ranked
}

// topSets goes down a block from its top, since a hole closes only when every
// pin above it is gone. It returns the suspects met by the first few holes, by
// the largest, and by the last.
func (p *planner) topSets(b *block, blame []uint64) (sets [][]int) {
	var met, byLargest, byLast []int
	var largest uint64
	seen := make(map[int]bool)
	for i := len(b.pinned) - 1; i >= 0 && !slices.Contains(p.sourceOf[b.pinned[i].index], neverFixed); i-- {
		index := b.pinned[i].index
		for _, suspect := range p.sourceOf[index] {
			if !seen[suspect] && !p.fixed[suspect] {
				seen[suspect], met = true, append(met, suspect)
			}
		}
		if blame[index] == 0 {
			continue
		}
		if len(met) > len(byLast) && len(sets) < cutTries {
			sets = append(sets, met)
		}
		if byLast = met; blame[index] > largest {
			byLargest, largest = met, blame[index]
		}
	}
	return append([][]int{byLargest, byLast}, sets...)
}
