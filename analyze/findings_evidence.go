package analyze

import (
	"cmp"
	"slices"

	"github.com/heapsnap/heapsnap/analyze/internal/group"
	"github.com/heapsnap/heapsnap/analyze/internal/pins"
	"github.com/heapsnap/heapsnap/analyze/internal/selector"
	"github.com/heapsnap/heapsnap/internal/lists"
	"github.com/heapsnap/heapsnap/snapshot"
)

// examples is how many objects a finding describes.
const examples = 3

// leadingTerms begin the selectors of some kinds of finding.
var leadingTerms = map[FindingKind]selector.Key{PinnedLiteral: selector.Literal, OrphanPin: selector.Orphan}

// finding gathers all that is known of a trouble's pins, and grades it.
func (f finder) finding(t trouble) Finding {
	found := f.describePins(t.kind, t.list)
	switch t.kind {
	case PinnedLiteral:
		found.MaybeInterned, found.Methods = f.has(snapshot.InternedAsLiterals), t.list.Methods()
		found.raise(SeverityWarning)
	case FinalizerPins:
		_, types := group.By(t.list.Where(func(p *pins.Pin) bool { return p.Finalizer != "" }), func(p *pins.Pin) string { return p.Finalizer })
		typ := largest(types)[0].Finalizer
		found.Finalizer = &Finalizer{typ, uint64(f.table().Waiting[typ])}
		found.raise(SeverityWarning)
	case LargePool:
		f.addPool(&found)
	case OrphanPin:
		found.raise(SeverityWarning)
	case ScatteredPins:
		found.Holes, found.Brief, found.Steady = t.list.Holes(), t.brief, t.steady
		found.Turnover = !t.harmless && f.turnsOver(t.list)
	}
	switch cost := f.costSeverity(t.list); {
	case cost == SeverityInfo:
	case found.Turnover && found.Trapped() <= mostBriefBytes:
		found.raise(SeverityWarning)
	default:
		found.add(ScatteredPins, cost)
	}
	if found.Orphans > 0 && t.kind != FinalizerPins && !found.Brief {
		found.add(OrphanPin, SeverityWarning)
	}
	if typ := f.table().Unmatched; typ != "" && found.Finalizer == nil && found.Site == nil && found.Orphans >= uint64(f.table().Waiting[typ]) {
		found.Finalizer = &Finalizer{typ, uint64(f.table().Waiting[typ])}
	}
	f.addNursery(&found)
	f.addGrowth(&found)
	if t.harmless {
		found.Severity = SeverityInfo
	}
	return found
}

// raise makes a finding at least so severe.
func (f *Finding) raise(least Severity) {
	if least.rank() > f.Severity.rank() {
		f.Severity = least
	}
}

// add notes a kind of trouble that the finding's pins make.
func (f *Finding) add(kind FindingKind, severity Severity) {
	if kind != f.Kind {
		f.Also = append(f.Also, kind)
	}
	f.raise(severity)
}

func (f finder) describePins(kind FindingKind, list pins.List) Finding {
	found := f.newFinding(kind, SeverityInfo)
	found.Tally, found.Examples, found.list = f.tally(list), f.describeAll(list, examples), list
	found.Oldest, found.AgeAtLeast = list.Oldest()
	found.Parts = sourceCounts(f.sources(list))
	found.Sources = lists.Map(found.Parts, func(part SourceCount) Source { return part.Source })
	if sites := list.Distinct(selector.Site); len(sites) == 1 && !list.Any(func(p *pins.Pin) bool { return p.Maker().Key != selector.Site }) {
		found.Site, found.Stack = &sites[0], commonStack(list, f.pinHistory())
	}
	if kind != PinnedLiteral {
		found.Holders, found.EachHeld = commonHolders(list, f.names)
	}
	found.Orphans = list.Orphans().Count()
	if kind != FinalizerPins && found.Orphans == found.Objects {
		if found.Site == nil {
			found.Sizes = commonSizes(list)
		} else if types := list.Distinct(selector.Type); len(types) == 1 {
			found.OrphanType = types[0]
		}
	}
	if pending := list.Where(func(p *pins.Pin) bool { return p.PendingIO != "" }); 2*len(pending) > len(list) {
		found.PendingIO = pending[0].PendingIO
		found.Operation, found.OperationPins = f.commonOperation(list)
	}
	choice := f.table().Exactly(list, leadingTerms[kind], f.within.parsed)
	found.Selector, found.WrittenSelector = choice.Recorded, choice.Written
	return found
}

// commonSizes returns the sizes that many of some objects have, and a tenth of them or more.
func commonSizes(list pins.List) (common []SizeCount) {
	const fewest = 8
	sizes, parts := group.By(list, func(p *pins.Pin) uint64 { return p.On.Size() })
	least := max(fewest, list.Count()/10)
	for i, size := range sizes {
		if objects := parts[i].Count(); objects >= least {
			common = append(common, SizeCount{size, objects})
		}
	}
	slices.SortFunc(common, func(a, b SizeCount) int {
		return cmp.Or(cmp.Compare(b.Objects, a.Objects), cmp.Compare(a.Size, b.Size))
	})
	return common
}
