package analyze

import (
	"cmp"
	"slices"

	"github.com/heapsnap/heapsnap/analyze/internal/group"
	"github.com/heapsnap/heapsnap/analyze/internal/pins"
	"github.com/heapsnap/heapsnap/internal/lists"
	"github.com/heapsnap/heapsnap/snapshot"
)

// The thresholds of findings. docs/findings.md explains them.
const (
	// Pins that trap this much are a warning, and an error if it is also a tenth
	// of the footprint. It is also the least that not-pins reports.
	seriousBytes = 1 << 20
	// Pins that trap less are not worth a finding.
	noticeableBytes = 64 << 10
	// Pins in use at the snapshot are excused up to this much. Pins that turn over are
	// no error up to it.
	mostBriefBytes = 32 << 20
	// A few pins that never change are a fixed cost, and are excused up to this much.
	// More of them may count as few if the snapshots show that they never change.
	mostSteadyBytes = 4 << 20
	mostOldPins     = 32
	mostSteadyPins  = 100
	// Fewer pins than this that wait for finalizers are chance.
	fewestFinalized = 8
	// A site has findings about the orphans of this many callers, and one for the rest.
	mostOrphanCallers = 3
)

// A trouble is a finding before its evidence is gathered.
type trouble struct {
	kind FindingKind
	list pins.List
	// cause is the same for troubles that are one.
	cause string
	// harmless keeps the finding at info, whatever it traps.
	harmless bool
	// brief and steady say why scattered pins are harmless.
	brief, steady bool
}

// precedence orders the kinds by how much they say of the cause. One cause is one
// finding, of the first kind that fits.
var precedence = []FindingKind{PinnedLiteral, FinalizerPins, GrowingPins, LargePool, NurseryPressure, OrphanPin, ScatteredPins}

// A finder looks for trouble among some of a heap's pins.
type finder struct {
	*Heap
	within Selector
}

// troubles puts each lasting pin in at most one trouble.
//
//  1. Literals go together by their site.
//  2. Each source is tried for the troubles that lie in how it is used: finalizers,
//     growth, a pool.
//  3. What is left is tried for what it costs: a crowded nursery, orphans, holes.
//  4. Troubles that have one cause are joined.
func (f finder) troubles(list pins.List) []trouble {
	literals, others := list.Split(func(p *pins.Pin) bool { return p.On.Literal() })
	var found []trouble
	_, sites := group.By(literals, (*pins.Pin).Site)
	for _, same := range sites {
		found = append(found, trouble{kind: PinnedLiteral, list: same})
	}
	var rest []pins.List
	for _, source := range costliestFirst(byMaker(others)) {
		troubles, left := f.troubleOfUse(source)
		found, rest = append(found, troubles...), append(rest, left)
	}
	crowding, left := f.nurseryTrouble(rest)
	found = slices.Concat(found, crowding, f.troubleOfCost(left))
	f.blameSites(found)
	return f.withoutAsides(joinCauses(found))
}

// byMaker splits pins by their source. Those that are older than the recording go with
// the site whose pins look like them.
func byMaker(list pins.List) []pins.List {
	_, parts := group.By(list, (*pins.Pin).Maker)
	return parts
}

// costliestFirst sorts sources, and leaves out the empty ones. Those that cost the same
// go by their lowest object.
func costliestFirst(sources []pins.List) []pins.List {
	type costed struct {
		pins   pins.List
		cost   uint64
		lowest int
	}
	var all []costed
	for _, source := range sources {
		if len(source) > 0 {
			all = append(all, costed{source, source.Cost(), source[0].On.Index})
		}
	}
	slices.SortStableFunc(all, func(a, b costed) int { return cmp.Or(cmp.Compare(b.cost, a.cost), cmp.Compare(a.lowest, b.lowest)) })
	return lists.Map(all, func(c costed) pins.List { return c.pins })
}

func troubleOf(kind FindingKind, list pins.List) trouble {
	return trouble{kind: kind, list: list, cause: list[0].Maker().Cause}
}

func (f finder) troubleOfUse(source pins.List) (found []trouble, left pins.List) {
	finalized, others := source.Split(func(p *pins.Pin) bool { return p.Finalizer != "" })
	switch {
	case len(finalized) > len(others):
		// The others are still in use, and will go the same way.
		t := troubleOf(FinalizerPins, source)
		t.harmless = len(finalized) < fewestFinalized && source.Trapped() < seriousBytes
		return []trouble{t}, nil
	case f.growthOf(source).matters():
		return []trouble{troubleOf(GrowingPins, source)}, nil
	case f.isLargePool(source):
		return []trouble{troubleOf(LargePool, source)}, nil
	case len(finalized) >= fewestFinalized:
		return []trouble{troubleOf(FinalizerPins, finalized)}, others
	}
	return nil, source
}

// troubleOfCost gives each source that has orphans, or traps much, a trouble of its
// own. The other sources that trap something share one.
func (f finder) troubleOfCost(sources []pins.List) (found []trouble) {
	var minor, brief, steady []pins.List
	orphanCallers := make(map[string]int)
	for _, source := range costliestFirst(sources) {
		inUse, source := f.splitBrief(source)
		brief = append(brief, inUse)
		orphans, held := source.Split(func(p *pins.Pin) bool { return p.On.Orphan() })
		held = held.Where(func(p *pins.Pin) bool { return !p.On.InNursery() })
		if len(orphans) > 0 && held.Trapped() < max(seriousBytes, orphans.Trapped()) {
			t, name := troubleOf(OrphanPin, orphans), orphans[0].Maker().Name
			orphanCallers[name]++
			if orphanCallers[name] > mostOrphanCallers && orphans.Trapped() < seriousBytes {
				t.cause = name
			}
			found = append(found, t)
		} else {
			held = pins.Join(held, orphans)
		}
		switch pooled := sitsTogether(held); {
		case pooled && held.Trapped() <= max(held.Bytes(), seriousBytes) && len(held.Orphans()) == 0, held.Trapped() == 0:
		case f.isSteady(held):
			steady = append(steady, held)
		case held.Trapped() >= seriousBytes:
			t := troubleOf(ScatteredPins, held)
			t.harmless = pooled
			found = append(found, t)
		default:
			minor = append(minor, held)
		}
	}
	if small := pins.Join(minor...); small.Trapped() >= noticeableBytes {
		found = append(found, trouble{kind: ScatteredPins, list: small})
	}
	if fixed := pins.Join(steady...); fixed.Trapped() >= noticeableBytes {
		found = append(found, trouble{kind: ScatteredPins, list: fixed, harmless: true, steady: true})
	}
	if inUse := pins.Join(brief...); inUse.Trapped() >= seriousBytes {
		found = append(found, trouble{kind: ScatteredPins, list: inUse, harmless: true, brief: true})
	}
	return found
}

// splitBrief sets apart the pins that were only in use, if the rest of their source is
// harmless too. The newest pins of a leak stay with it.
func (f finder) splitBrief(source pins.List) (inUse, rest pins.List) {
	inUse, rest = f.releases.InUse(source)
	if inUse.Trapped() > mostBriefBytes || !f.isSteady(rest) {
		return nil, source
	}
	return inUse, rest
}

// isSteady reports whether some pins are few, cost little, and were there all along: in
// every snapshot, or with too few of those, from before the recording.
func (f finder) isSteady(list pins.List) bool {
	switch {
	case len(list) > mostSteadyPins || list.Trapped() >= mostSteadyBytes || len(list.Orphans()) > 0:
		return false
	case len(f.history) > minRises:
		return len(list.Where(f.pinHistory().InEverySnapshot)) == len(list)
	}
	return len(list) <= mostOldPins && !list.Any(func(p *pins.Pin) bool { return p.Timing != snapshot.StartBefore })
}

// withoutAsides leaves out the pins that the snapshots show to be harmless, if there is
// real trouble to speak of.
func (f finder) withoutAsides(found []trouble) []trouble {
	isAside := func(t trouble) bool { return (t.brief || t.steady) && len(f.history) > minRises }
	if slices.ContainsFunc(found, func(t trouble) bool { return !t.harmless }) {
		return slices.DeleteFunc(found, isAside)
	}
	return found
}

// costSeverity grades pins by what they trap.
func (f finder) costSeverity(list pins.List) Severity {
	switch trapped := list.Trapped(); {
	case trapped < seriousBytes:
		return SeverityInfo
	case trapped >= f.layout().Footprint/10:
		return SeverityError
	}
	return SeverityWarning
}
