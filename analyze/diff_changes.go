package analyze

import (
	"cmp"
	"slices"
)

// A GroupChange is the pinned objects of one source and type. An object counts
// once, with its first pin that is no stack pin.
type GroupChange struct {
	Source
	Type string `json:"type"`
	PinChanges
	TrappedBefore *uint64 `json:"trapped_before"`
	TrappedAfter  *uint64 `json:"trapped_after"`
}

// A TypeChange is a type whose objects, pinned or not, differ in number or size.
type TypeChange struct {
	Type   string `json:"type"`
	Before Totals `json:"before"`
	After  Totals `json:"after"`
}

func (d *Difference) addChanges(before, after *side, where Selector) {
	kept := uint64(len(after.kept))
	d.Pins = &PinChanges{Before: uint64(len(before.objects)), After: uint64(len(after.objects)), Kept: kept}
	d.Pins.Added, d.Pins.Released = d.Pins.After-kept, d.Pins.Before-kept
	d.Groups = groupChanges(before, after)
	d.NewPaths = after.pathsOf(filter(after.pins, func(p *pin) bool { return after.kept[p.on] == nil }))
	d.Types = typeChanges(before.Heap, after.Heap)

	was, is := before.findings(before.pins, where.choosesAll()), after.findings(after.pins, where.choosesAll())
	d.NewFindings, d.GoneFindings = findingsBeyond(is, was, true), findingsBeyond(was, is, false)
}

func groupChanges(before, after *side) []GroupChange {
	type groupKey struct {
		Source
		typ string
	}
	var groups []*GroupChange
	index := make(map[groupKey]*GroupChange)
	groupOf := func(s *side, pins []*pin) *GroupChange {
		first := pins[max(slices.IndexFunc(pins, (*pin).lasting), 0)]
		key := groupKey{s.sourceOf(first), s.typeOf(first.on.object)}
		if index[key] == nil {
			index[key] = &GroupChange{Source: key.Source, Type: key.typ, TrappedBefore: before.tally(nil).TrappedBytes, TrappedAfter: after.tally(nil).TrappedBytes}
			groups = append(groups, index[key])
		}
		return index[key]
	}
	addBlame := func(to *uint64, pins []*pin) {
		if to != nil {
			*to += trappedBy(pins)
		}
	}
	// A kept object stays in one group, even if its source has changed.
	laterGroup := make(map[*pinned]*GroupChange, len(after.kept))
	for _, pins := range after.objects {
		g := groupOf(after, pins)
		addBlame(g.TrappedAfter, pins)
		if g.After++; after.kept[pins[0].on] == nil {
			g.Added++
		} else {
			laterGroup[pins[0].on] = g
			g.Kept++
		}
	}
	for _, pins := range before.objects {
		g := laterGroup[before.kept[pins[0].on]]
		if g == nil {
			g = groupOf(before, pins)
			g.Released++
		}
		addBlame(g.TrappedBefore, pins)
		g.Before++
	}

	changed := []GroupChange{}
	for _, g := range groups {
		if g.Added+g.Released > 0 {
			changed = append(changed, *g)
		}
	}
	slices.SortStableFunc(changed, func(a, b GroupChange) int {
		return cmp.Or(cmp.Compare(b.trappedChange(), a.trappedChange()), cmp.Compare(b.Added, a.Added), cmp.Compare(b.Released, a.Released))
	})
	return changed
}

func (g GroupChange) trappedChange() uint64 {
	if g.TrappedBefore == nil || g.TrappedAfter == nil {
		return 0
	}
	return distance(*g.TrappedBefore, *g.TrappedAfter)
}

func distance(a, b uint64) uint64 { return max(a, b) - min(a, b) }

func typeChanges(before, after *Heap) []TypeChange {
	was, is := before.totalsByTypeName(), after.totalsByTypeName()
	changes := []TypeChange{}
	for name, totals := range was {
		if totals != is[name] {
			changes = append(changes, TypeChange{name, totals, is[name]})
		}
	}
	for name, totals := range is {
		if _, existed := was[name]; !existed {
			changes = append(changes, TypeChange{Type: name, After: totals})
		}
	}
	slices.SortFunc(changes, func(a, b TypeChange) int {
		return cmp.Or(cmp.Compare(distance(b.Before.Bytes, b.After.Bytes), distance(a.Before.Bytes, a.After.Bytes)), cmp.Compare(a.Type, b.Type))
	})
	return changes
}

// totalsByTypeName joins types of one name, since ids differ between inputs.
func (h *Heap) totalsByTypeName() map[string]Totals {
	byName := make(map[string]Totals)
	for _, total := range h.groupTypes().totals {
		byName[total.Type] = total.Totals
	}
	return byName
}

// findingsBeyond returns the findings that others lack: those whose kind is not
// there for one of their sources, or, if orWorse, is there but less severe.
func findingsBeyond(findings, others []Finding, orWorse bool) []Finding {
	type subject struct {
		kind FindingKind
		Source
	}
	subjects := func(f Finding) []subject {
		all := []subject{{kind: f.Kind}}
		for _, source := range f.Sources {
			all = append(all, subject{f.Kind, source})
		}
		return all
	}
	ranks := make(map[subject]int)
	for _, f := range others {
		for _, s := range subjects(f) {
			ranks[s] = max(ranks[s], f.Severity.rank()+1)
		}
	}
	beyond := []Finding{}
	for _, f := range findings {
		all := subjects(f)
		isNew := func(s subject) bool { return ranks[s] == 0 || ranks[s] <= f.Severity.rank() }
		remains := func(s subject) bool { return ranks[s] > 0 }
		if orWorse && slices.ContainsFunc(all, isNew) || !orWorse && !slices.ContainsFunc(all[min(1, len(all)-1):], remains) {
			beyond = append(beyond, f)
		}
	}
	return beyond
}
