package space

import (
	"cmp"
	"slices"
)

const (
	maxFixes = 5
	// A step must recover this much, and a hundredth of all that is trapped.
	minGain = 4 << 10

	// What each step tries: the most blamed sources alone, and those that hold the
	// top of the most trapped blocks together.
	singleTries = 12
	blockTries  = 6
	holeTries   = 3 // in each of those blocks
	// planWork bounds the work of one step's tries, as unit.work counts it. A heap with very
	// many pins gets fewer tries.
	planWork = 8 << 20
)

// A Step of a plan is some sources to stop pinning, and what that recovers after
// the steps before it.
type Step struct {
	Sources []int
	Gain    uint64
}

// Plan picks fixes greedily, by predicted gain for each source to fix. It also
// returns what each Immovable would be blamed for after them.
//
// Sources are numbers from 0. pinnedBy lists, for each Immovable, the sources that
// pin it, and NeverFixed for a pin that no plan can end.
func (l *Layout) Plan(sources int, pinnedBy [][]int) (steps []Step, blame []uint64) {
	p := newPlanner(l, sources, pinnedBy)
	for recovered := uint64(0); len(steps) < maxFixes; {
		step := p.bestStep(recovered)
		if step.Sources == nil {
			break
		}
		for _, i := range step.Sources {
			p.fixed[i] = true
		}
		steps, recovered = append(steps, step), recovered+step.Gain
	}
	// Most of what is left may stay open even with every source fixed. The pins that no
	// plan can end then get the blame.
	blame = p.blame()
	for i := range p.fixed {
		p.fixed[i] = true
	}
	if unfixable := p.blame(); sum(unfixable) > sum(blame)/2 {
		blame = unfixable
	}
	return steps, blame
}

func sum(values []uint64) (total uint64) {
	for _, value := range values {
		total += value
	}
	return total
}

type planner struct {
	layout   *Layout
	pinnedBy [][]int
	units    []*unit // that trap something
	fixed    []bool  // by source
	tries    int
}

func newPlanner(l *Layout, sources int, pinnedBy [][]int) *planner {
	p := &planner{layout: l, pinnedBy: pinnedBy, fixed: make([]bool, sources)}
	work := 1
	for _, u := range l.units {
		if u.trapped() > 0 {
			p.units = append(p.units, u)
			work += u.work()
		}
	}
	for _, heap := range l.rankedHeaps() {
		work += heap.regions.Work()
	}
	p.tries = max(planWork/work, 2)
	return p
}

// bestStep returns a step without sources if none gains enough.
func (p *planner) bestStep(recovered uint64) (best Step) {
	gainForEach := func(s Step) uint64 { return s.Gain / uint64(len(s.Sources)) }
	for _, candidate := range p.candidates() {
		step := Step{candidate, max(p.recoveredWith(candidate), recovered) - recovered}
		if step.Gain >= max(minGain, p.layout.Trapped/100) && (best.Sources == nil || gainForEach(step) > gainForEach(best)) {
			best = step
		}
	}
	return best
}

// NeverFixed stands for a pin that no source answers for.
const NeverFixed = -1

func (p *planner) stays(index int) bool {
	for _, source := range p.pinnedBy[index] {
		if source == NeverFixed || !p.fixed[source] {
			return true
		}
	}
	return false
}

func (p *planner) recoveredWith(candidate []int) (bytes uint64) {
	for _, i := range candidate {
		p.fixed[i] = true
	}
	bytes = p.layout.Recovered(p.stays)
	for _, i := range candidate {
		p.fixed[i] = false
	}
	return bytes
}

type blamedBlock struct {
	*Block
	bytes uint64
}

// blame returns what each immovable object traps after the fixes so far.
func (p *planner) blame() []uint64 {
	blame, c := make([]uint64, len(p.pinnedBy)), p.layout.newBlamer(p.stays)
	for _, u := range p.units {
		c.addBlame(blame, c.compact(u))
	}
	return blame
}

// candidates returns the sets of sources worth trying next, the likeliest first.
func (p *planner) candidates() [][]int {
	blame := p.blame()
	var blocks []blamedBlock
	for _, u := range p.units {
		for _, b := range u.blocks {
			blamed := blamedBlock{Block: b}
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
			for _, set := range p.topSets(blocks[i].Block, blame) {
				add(set)
			}
		}
	}
	return candidates[:min(len(candidates), p.tries)]
}

func (p *planner) mostBlamed(blame []uint64) (ranked []int) {
	bySource := make([]uint64, len(p.fixed))
	for index, bytes := range blame {
		for _, i := range p.pinnedBy[index] {
			if i != NeverFixed && !p.fixed[i] && bytes > 0 {
				if bySource[i] == 0 {
					ranked = append(ranked, i)
				}
				bySource[i] += bytes
			}
		}
	}
	slices.SortFunc(ranked, func(a, b int) int { return cmp.Or(cmp.Compare(bySource[b], bySource[a]), cmp.Compare(a, b)) })
	return ranked
}

// topSets goes down a block from its top, since a hole closes only when every pin above it
// is gone. It returns the sources that must go to close the largest hole, to close all the
// holes, and to close each of the top few.
func (p *planner) topSets(b *Block, blame []uint64) (sets [][]int) {
	var met, byLargest, byLast []int
	var largest uint64
	seen := make([]bool, len(p.fixed))
	for i := len(b.pinned) - 1; i >= 0 && !slices.Contains(p.pinnedBy[b.pinned[i].index], NeverFixed); i-- {
		index := b.pinned[i].index
		for _, source := range p.pinnedBy[index] {
			if !seen[source] && !p.fixed[source] {
				seen[source], met = true, append(met, source)
			}
		}
		if blame[index] == 0 {
			continue
		}
		if len(met) > len(byLast) && len(sets) < holeTries {
			sets = append(sets, met)
		}
		byLast = met
		if blame[index] > largest {
			byLargest, largest = met, blame[index]
		}
	}
	return append([][]int{byLargest, byLast}, sets...)
}
