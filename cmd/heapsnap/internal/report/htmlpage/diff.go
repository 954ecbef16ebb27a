package htmlpage

import (
	"slices"
	"strings"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/phrase"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
	"github.com/heapsnap/heapsnap/internal/spelling"
)

// diffPagePaths is how many of the new objects' paths the page shows.
const diffPagePaths = 6

// Difference makes the page of a diff. The args are the command's, the file is the
// argument that names the newer heap, and topRows is --top, or 0.
func Difference(result analyze.Difference, where analyze.Selector, args []string, file string, topRows int) *Page {
	d := phrase.NewDifference(result, file)
	v := &view{
		ID: "diff", Main: true, Label: "changed",
		Facts: facts(phrase.DiffOverview(&result)), bytes: viewsBytes, topRows: topRows,
	}
	page := &Page{Status: d.Status, kind: "Diff", title: strings.Join(args, " → "), views: []*view{v}}
	v.setHeadline(d.Tone, d.Headline)
	v.warnOfSides(&result)
	if d.Pins == nil {
		v.Label = analyze.VerdictIncomplete
		v.Facts = []fact{{"Before", phrase.Subject(d.Before.Subject)}, {"After", phrase.Subject(d.After.Subject)}}
		return page
	}
	if result.Unchanged() {
		v.Label = "unchanged"
	}
	if text := phrase.Narrowing(where); text != "" {
		v.Facts = append(v.Facts, fact{"Where", text + " (the plan, the maps and the charts are of the whole heap)"})
	}
	before, after := d.Heaps.Before, d.Heaps.After
	diagnosis, groups := phrase.NewDiagnosis(after.Diagnose(), file), v.newGroups(after, where, file)
	v.Calm = d.Tone <= render.Good && diagnosis.Tone <= render.Good
	v.Costly = trappingMatters(&diagnosis.Diagnosis)
	v.Tiles = diffTiles(&result)
	v.addPlan(diagnosis, groups)
	if v.Plan != nil {
		v.Plan.Intro = "For the heap after the change."
	}

	all := commandOn(d.After.Subject, "diff", args[0], slices.Concat(args[1:], whereFlag(where), []string{"--top", "0"})...)
	v.addChanges(&result, groups, all)
	if len(d.NewFindings) > 0 {
		show := func(f phrase.Finding) finding { return v.showFinding(f, groups) }
		v.Overview = append(v.Overview, v.findingsSection("findings", "New findings", d.NewFindings, show, all))
	}
	if len(d.GoneFindings) > 0 {
		v.Overview = append(v.Overview, v.findingsSection("gone", "Findings that are gone", d.GoneFindings, showGoneFinding, all))
	}
	v.addGrowth(&result, all)
	v.addGroups(groups, "Pins after")
	v.addTypeChanges(&result, all)

	older, remark := args[0], ""
	if d.MatchedBy == analyze.ByAttributes {
		page.trend = newTrend(d.Trend, []string{"before", "after"}, nil)
		remark = "Separate files cannot tell similar pins apart. Among those, the number of marks is right, but their places may not be."
	} else {
		older = phrase.AtSnapshot(file, d.Before.Snapshot.Number)
		page.trend = newTrend(d.Trend, nil, nil)
		if page.trend != nil {
			page.trend.setCommand(d.After.Subject, file)
		}
	}
	v.addHeaps(
		heapSource{part: "before", title: "Heap before", heap: before, file: older, changed: d.ReleasedPins, change: "Released"},
		heapSource{part: "map", title: "Heap after", heap: after, file: file, groups: groups, changed: d.AddedPins, change: "New", remark: remark},
	)
	return page
}

// warnOfSides says of each warning which side it is about, unless it is about both.
func (v *view) warnOfSides(d *analyze.Difference) {
	switch {
	case d.Complete:
	case d.Before.Complete == d.After.Complete:
		v.Warnings = []string{phrase.IncompleteInput}
	case d.Before.Complete:
		v.Warnings = []string{"After: " + phrase.IncompleteInput}
	default:
		v.Warnings = []string{"Before: " + phrase.IncompleteInput}
	}
	var warnings []string
	for _, text := range d.Warnings {
		switch before, after := slices.Contains(d.Before.Warnings, text), slices.Contains(d.After.Warnings, text); {
		case before == after:
			warnings = append(warnings, "Warning: "+text)
		case before:
			warnings = append(warnings, "Before: "+text)
		default:
			warnings = append(warnings, "After: "+text)
		}
	}
	v.Warnings = append(v.Warnings, v.firstRemarks(warnings)...)
}

func diffTiles(d *analyze.Difference) []tile {
	trapped, footprint := unknownTile("Trapped by pins"), unknownTile("Footprint")
	if before, after := d.Before.Fragmentation, d.After.Fragmentation; before != nil && after != nil {
		trapped = changeTile(trapped.Name, before.TrappedBytes, after.TrappedBytes, phrase.Size)
		trapped.Accent = after.TrappedBytes > before.TrappedBytes
		footprint = changeTile(footprint.Name, before.FootprintBytes, after.FootprintBytes, phrase.Size)
	}
	return []tile{
		trapped, footprint, changeTile("Pinned objects", d.Pins.Before, d.Pins.After, phrase.Count),
		changeTile("All objects", d.Before.Heap.Objects, d.After.Heap.Objects, phrase.Count),
	}
}

func changeTile(name string, before, after uint64, format func(uint64) string) tile {
	if before == after {
		return tile{Name: name, Value: "No change", Detail: format(after)}
	}
	return tile{Name: name, Value: phrase.Change(before, after, format), Detail: format(before) + " → " + format(after)}
}

func (v *view) addChanges(d *analyze.Difference, groups *groups, command string) {
	if len(d.Groups) > 0 {
		t := newTable("changes", render.TextColumn("Source"), render.TextColumn("Type"),
			render.FigureColumn("Added"), render.FigureColumn("Released"), render.FigureColumn("Kept"), render.FigureColumn("Trapped"))
		leftOut := v.fill(t, len(d.Groups), listShare, func(i int) tableRow { return v.groupChangeRow(d.Groups[i], groups) })
		s := section{ID: v.id("changes"), Title: "Pins added and released", Nav: "Changes", Table: t}
		v.Overview = append(v.Overview, cutShort(s, leftOut, "group", command))
	}
	if len(d.NewPaths) > 0 {
		shown := fitting("listing", min(len(d.NewPaths), diffPagePaths), v.bytes/listShare, func(i int) listing { return v.pathListing(d.NewPaths[i]) })
		s := section{ID: v.id("paths"), Title: "What keeps the new ones alive", Listings: shown}
		v.Overview = append(v.Overview, cutShort(s, len(d.NewPaths)-len(shown), "path", command))
	}
}

func (v *view) addGrowth(d *analyze.Difference, command string) {
	if len(d.Holders) == 0 {
		return
	}
	t := newTable("holders", render.TextColumn("Held by"), render.TextColumn("Largest type"), render.FigureColumn("Objects"), render.FigureColumn("Bytes"))
	leftOut := v.fill(t, len(d.Holders), listShare, func(i int) tableRow { return holdingChangeRow(d.Holders[i]) })
	s := section{ID: v.id("holders"), Title: phrase.GrowthHeading(d), Nav: "Holders", Table: t}
	v.Overview = append(v.Overview, cutShort(s, leftOut, "holder", command))
}

func (v *view) addTypeChanges(d *analyze.Difference, command string) {
	if len(d.Types) == 0 {
		return
	}
	t := newTable("types", render.TextColumn("Type"), render.FigureColumn("Objects"),
		render.FigureColumn("Objects after"), render.FigureColumn("Bytes"), render.FigureColumn("Bytes after"))
	leftOut := v.fill(t, len(d.Types), listShare, func(i int) tableRow { return typeChangeRow(d.Types[i]) })
	s := section{ID: v.id("types"), Title: "All objects, by type", Nav: "Types", Table: t}
	v.Details = append(v.Details, cutShort(s, leftOut, "type", command))
}

func (v *view) groupChangeRow(g analyze.GroupChange, groups *groups) tableRow {
	source, trapped := textCell(phrase.Source(g.Source)), unknownCell()
	if i := slices.IndexFunc(groups.shown(), func(d analyze.Dossier) bool { return d.Source == g.Source && d.Type == g.Type }); i >= 0 {
		source.Href = v.linksToRows([]int{i}, groups)[0].Href
	}
	if g.TrappedBefore != nil && g.TrappedAfter != nil {
		trapped = changeCell(*g.TrappedBefore, *g.TrappedAfter, phrase.Size)
	}
	return tableRow{Cells: []cell{
		source, textCell(spelling.Type(g.Type)), numberCell(g.Added, phrase.Count),
		numberCell(g.Released, phrase.Count), numberCell(g.Kept, phrase.Count), trapped,
	}}
}

func holdingChangeRow(c analyze.HoldingChange) tableRow {
	return tableRow{Cells: []cell{
		textCell(phrase.HeldBy(c.HeldBy)), textCell(spelling.Type(c.LargestType)),
		changeCell(c.Before.Objects, c.After.Objects, phrase.Count), changeCell(c.Before.Bytes, c.After.Bytes, phrase.Size),
	}}
}

func typeChangeRow(c analyze.TypeChange) tableRow {
	return tableRow{Cells: []cell{
		textCell(spelling.Type(c.Type)), changeCell(c.Before.Objects, c.After.Objects, phrase.Count), numberCell(c.After.Objects, phrase.Count),
		changeCell(c.Before.Bytes, c.After.Bytes, phrase.Size), numberCell(c.After.Bytes, phrase.Size),
	}}
}
