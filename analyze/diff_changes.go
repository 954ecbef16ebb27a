package analyze

import (
	"cmp"
	"slices"

	"github.com/heapsnap/heapsnap/analyze/internal/pins"
	"github.com/heapsnap/heapsnap/analyze/internal/recent"
	"github.com/heapsnap/heapsnap/snapshot"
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
	d.AddedPins, d.ReleasedPins = after.unmatched(), before.unmatched()
	kept := uint64(len(after.objects) - len(d.AddedPins))
	d.Pins = &PinChanges{Before: uint64(len(before.objects)), After: uint64(len(after.objects)), Kept: kept}
	d.Pins.Added, d.Pins.Released = d.Pins.After-kept, d.Pins.Before-kept
	d.Groups = groupChanges(before, after)
	d.NewPaths = after.pathsOf(after.list.Where(func(p *pins.Pin) bool { return after.kept[p.On.Index] == nil }))
	d.Types = typeChanges(before.Heap, after.Heap)
	d.Holders, d.HoldersEstimated = holdingChanges(before.Heap, after.Heap, d.Types)

	var was, is []Finding
	sideBySide(
		func() { was = before.findings(before.list, where, where.parsed.ChoosesAll()) },
		func() { is = after.findings(after.list, where, where.parsed.ChoosesAll()) })
	d.NewFindings, d.GoneFindings = newFindings(was, is), goneFindings(was, is)
}

func groupChanges(before, after *side) []GroupChange {
	type groupKey struct {
		Source
		typ string
	}
	var groups []*GroupChange
	index := make(map[groupKey]*GroupChange)
	byName := func(first *pins.Pin) *GroupChange {
		key := groupKey{sourceOf(first), first.On.Type()}
		if index[key] == nil {
			index[key] = &GroupChange{Source: key.Source, Type: key.typ, TrappedBefore: before.tally(nil).TrappedBytes, TrappedAfter: after.tally(nil).TrappedBytes}
			groups = append(groups, index[key])
		}
		return index[key]
	}
	// Names are looked up once for each source and type. Each side has sources of its own.
	type ids struct {
		source *pins.Source
		typ    snapshot.TypeID
	}
	var known recent.Table[ids, *GroupChange]
	groupOf := func(list pins.List) *GroupChange {
		first := list[max(slices.IndexFunc(list, (*pins.Pin).Lasting), 0)]
		g, isNew := known.At(ids{first.Source, first.On.TypeID()})
		if isNew {
			*g = byName(first)
		}
		return *g
	}
	addBlame := func(to *uint64, list pins.List) {
		if to != nil {
			*to += list.Trapped()
		}
	}
	// A kept object stays in one group, even if its source has changed.
	laterGroup := make([]*GroupChange, len(after.kept))
	for _, list := range after.objects {
		g := groupOf(list)
		addBlame(g.TrappedAfter, list)
		g.After++
		if after.kept[list[0].On.Index] == nil {
			g.Added++
		} else {
			laterGroup[list[0].On.Index] = g
			g.Kept++
		}
	}
	for _, list := range before.objects {
		var g *GroupChange
		if later := before.kept[list[0].On.Index]; later != nil {
			g = laterGroup[later.Index]
		} else {
			g = groupOf(list)
			g.Released++
		}
		addBlame(g.TrappedBefore, list)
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
	was, is := totalsByTypeName(before), totalsByTypeName(after)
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
func totalsByTypeName(h *Heap) map[string]Totals {
	byName := make(map[string]Totals)
	for _, total := range groupTypes(h.snapshot.Graph, h.names, nil).totals {
		byName[total.Type] = total.Totals
	}
	return byName
}

// A findingKey is one kind of trouble with one source, or with none if it is about no pins.
type findingKey struct {
	kind FindingKind
	Source
}

func (f Finding) sourceKeys() (keys []findingKey) {
	for _, source := range f.Sources {
		for _, kind := range append([]FindingKind{f.Kind}, f.Also...) {
			keys = append(keys, findingKey{kind, source.stable()})
		}
	}
	if f.HeapGrowth != nil {
		return []findingKey{{f.Kind, Source{Key: KeyType, Name: f.HeapGrowth.Type}}}
	}
	if len(keys) == 0 {
		return []findingKey{{kind: f.Kind}}
	}
	return keys
}

// worstSeverities returns the highest severity that each key has among some findings.
func worstSeverities(findings []Finding) map[findingKey]Severity {
	worst := make(map[findingKey]Severity)
	for _, f := range findings {
		for _, key := range f.sourceKeys() {
			if f.Severity.rank() > worst[key].rank() {
				worst[key] = f.Severity
			}
		}
	}
	return worst
}

// newFindings returns the later findings that are new, or more severe, for one of
// their sources.
func newFindings(earlier, later []Finding) []Finding {
	before, found := worstSeverities(earlier), []Finding{}
	for _, f := range later {
		if slices.ContainsFunc(f.sourceKeys(), func(key findingKey) bool { return before[key].rank() < f.Severity.rank() }) {
			found = append(found, f)
		}
	}
	return found
}

// goneFindings returns the earlier findings that remain for none of their sources.
func goneFindings(earlier, later []Finding) []Finding {
	after, gone := worstSeverities(later), []Finding{}
	for _, f := range earlier {
		if !slices.ContainsFunc(f.sourceKeys(), func(key findingKey) bool { return after[key] != "" }) {
			gone = append(gone, f)
		}
	}
	return gone
}
