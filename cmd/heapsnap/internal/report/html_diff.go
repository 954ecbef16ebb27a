package report

import (
	"strings"

	"github.com/heapsnap/heapsnap/analyze"
)

// diffPagePaths is how many of the new objects' paths the page shows.
const diffPagePaths = 6

// DifferencePage writes a diff as one HTML page. The args are the command's, and
// the file is the argument that names the newer heap.
func DifferencePage(out Output, result analyze.Difference, where analyze.Selector, args []string, file string) error {
	d := explainDifference(result, file)
	p := &htmlPage{
		Kind: "Diff", Title: strings.Join(args, " → "), Tone: toneClasses[d.tone], Label: "changed", Headline: d.Headline,
		Facts: facts(diffOverview(&result)),
	}
	p.warn(d.Status)
	if d.Pins == nil {
		p.Label, p.Facts = analyze.VerdictIncomplete, p.Facts[:2]
		return p.write(out)
	} else if result.Unchanged() {
		p.Label = "unchanged"
	}
	if text := where.String(); text != "all" {
		p.Facts = append(p.Facts, fact{"Where", text + " (the plan, the maps and the charts are of the whole heap)"})
	}
	p.Tiles, p.Changes = diffTiles(&result), changeSections(out, &result)
	for i := range d.GoneFindings {
		d.GoneFindings[i].Severity = "gone"
	}
	p.Findings = append(findingSection("findings", "New findings", d.NewFindings), findingSection("gone", "Findings that are gone", d.GoneFindings)...)

	before, after := d.Heaps.Before, d.Heaps.After
	p.addPlan(explainDiagnosis(after.Diagnose(), file))
	p.PlanIntro = "For the heap after the change."
	p.addMap(before, "Heap before", nil, mapBytes/2)
	p.addMap(after, "Heap after", p.addPins(out, after, where, "Pins after"), mapBytes/2)
	if d.MatchedBy == analyze.ByAttributes {
		p.Trend = newTrend(d.Trend, []string{"before", "after"})
	} else {
		p.Trend = newTrend(d.Trend, nil)
	}
	return p.write(out)
}

func diffTiles(d *analyze.Difference) []tile {
	trapped, footprint := tile{Name: "Trapped by pins", Value: "Unknown", Detail: notRecorded}, tile{Name: "Footprint", Value: "Unknown", Detail: notRecorded}
	if before, after := d.Before.Fragmentation, d.After.Fragmentation; before != nil && after != nil {
		trapped = changeTile(trapped.Name, before.TrappedBytes, after.TrappedBytes, size)
		trapped.Accent = after.TrappedBytes > before.TrappedBytes
		footprint = changeTile(footprint.Name, before.FootprintBytes, after.FootprintBytes, size)
	}
	return []tile{
		trapped, footprint, changeTile("Pinned objects", d.Pins.Before, d.Pins.After, count),
		changeTile("All objects", d.Before.Heap.Objects, d.After.Heap.Objects, count),
	}
}

func changeTile(name string, before, after uint64, format func(uint64) string) tile {
	if before == after {
		return tile{Name: name, Value: "No change", Detail: format(after)}
	}
	return tile{Name: name, Value: change(before, after, format), Detail: format(before) + " → " + format(after)}
}

func changeSections(out Output, d *analyze.Difference) (sections []htmlSection) {
	if len(d.Groups) > 0 {
		t := newHTMLTable("changes", "Site or owner", "Type", "#Added", "#Released", "#Kept", "#Trapped")
		leftOut := t.fill(out, len(d.Groups), tableBytes/4, func(i int) htmlRow { return groupChangeRow(d.Groups[i]) })
		sections = append(sections, htmlSection{ID: "changes", Title: "Pins added and released", Table: t, LeftOut: leftOutNote(leftOut, "group", "diff")})
	}
	if shown := d.NewPaths[:min(len(d.NewPaths), diffPagePaths)]; len(shown) > 0 {
		sections = append(sections, htmlSection{
			ID: "paths", Title: "What keeps the new ones alive", Listings: mapped(shown, pathListing),
			LeftOut: leftOutNote(len(d.NewPaths)-len(shown), "path", "diff"),
		})
	}
	if len(d.Types) > 0 {
		t := newHTMLTable("types", "Type", "#Objects", "#Objects after", "#Bytes", "#Bytes after")
		leftOut := t.fill(out, len(d.Types), tableBytes/4, func(i int) htmlRow { return typeChangeRow(d.Types[i]) })
		sections = append(sections, htmlSection{ID: "types", Title: "All objects, by type", Table: t, LeftOut: leftOutNote(leftOut, "type", "diff")})
	}
	return sections
}

func groupChangeRow(g analyze.GroupChange) htmlRow {
	trapped := unknownCell()
	if g.TrappedBefore != nil && g.TrappedAfter != nil {
		trapped = changeCell(*g.TrappedBefore, *g.TrappedAfter, size)
	}
	return htmlRow{Cells: []cell{
		textCell(describeSource(g.Source)), textCell(g.Type), numberCell(g.Added, count), numberCell(g.Released, count), numberCell(g.Kept, count), trapped,
	}}
}

func typeChangeRow(c analyze.TypeChange) htmlRow {
	return htmlRow{Cells: []cell{
		textCell(c.Type), changeCell(c.Before.Objects, c.After.Objects, count), numberCell(c.After.Objects, count),
		changeCell(c.Before.Bytes, c.After.Bytes, size), numberCell(c.After.Bytes, size),
	}}
}
