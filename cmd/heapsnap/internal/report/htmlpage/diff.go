package htmlpage

import (
	"strings"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/phrase"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
	"github.com/heapsnap/heapsnap/internal/lists"
	"github.com/heapsnap/heapsnap/internal/spelling"
)

// diffPagePaths is how many of the new objects' paths the page shows.
const diffPagePaths = 6

// Difference writes a diff as one HTML page. The args are the command's, and
// the file is the argument that names the newer heap.
func Difference(out render.Output, result analyze.Difference, where analyze.Selector, args []string, file string) error {
	d := phrase.NewDifference(result, file)
	p := &page{
		Kind: "Diff", Title: strings.Join(args, " → "), Tone: toneClasses[d.Tone], Label: "changed", Headline: d.Headline,
		Facts: facts(phrase.DiffOverview(&result)),
	}
	p.warn(d.Status)
	if d.Pins == nil {
		p.Label, p.Facts = analyze.VerdictIncomplete, p.Facts[:2]
		return p.write(out)
	}
	if result.Unchanged() {
		p.Label = "unchanged"
	}
	if text := phrase.Narrowing(where); text != "" {
		p.Facts = append(p.Facts, fact{"Where", text + " (the plan, the maps and the charts are of the whole heap)"})
	}
	p.Tiles, p.Changes = diffTiles(&result), changeSections(out, &result)
	for i := range d.GoneFindings {
		d.GoneFindings[i].Severity = "gone"
	}
	p.Findings = append(findingSection("findings", "New findings", d.NewFindings),
		findingSection("gone", "Findings that are gone", d.GoneFindings)...)

	before, after := d.Heaps.Before, d.Heaps.After
	p.addPlan(phrase.NewDiagnosis(after.Diagnose(), file))
	p.PlanIntro = "For the heap after the change."
	p.addMap(before, "Heap before", nil, mapBytes/2)
	rowOfPin := p.addPins(out, after, where, "Pins after")
	p.addMap(after, "Heap after", rowOfPin, mapBytes/2)
	if d.MatchedBy == analyze.ByAttributes {
		p.Trend = newTrend(d.Trend, []string{"before", "after"})
	} else {
		p.Trend = newTrend(d.Trend, nil)
	}
	return p.write(out)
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

func changeSections(out render.Output, d *analyze.Difference) (sections []section) {
	if len(d.Groups) > 0 {
		t := newTable("changes", render.TextColumn("Source"), render.TextColumn("Type"),
			render.FigureColumn("Added"), render.FigureColumn("Released"), render.FigureColumn("Kept"), render.FigureColumn("Trapped"))
		leftOut := t.fill(out, len(d.Groups), tableBytes/4, func(i int) tableRow { return groupChangeRow(d.Groups[i]) })
		sections = append(sections, section{
			ID:      "changes",
			Title:   "Pins added and released",
			Table:   t,
			LeftOut: leftOutNote(leftOut, "group", "diff"),
		})
	}
	if shown := d.NewPaths[:min(len(d.NewPaths), diffPagePaths)]; len(shown) > 0 {
		sections = append(sections, section{
			ID: "paths", Title: "What keeps the new ones alive", Listings: lists.Map(shown, pathListing),
			LeftOut: leftOutNote(len(d.NewPaths)-len(shown), "path", "diff"),
		})
	}
	if len(d.Holders) > 0 {
		sections = append(sections, grownHolders(out, d))
	}
	if len(d.Types) > 0 {
		t := newTable("types", render.TextColumn("Type"), render.FigureColumn("Objects"),
			render.FigureColumn("Objects after"), render.FigureColumn("Bytes"), render.FigureColumn("Bytes after"))
		leftOut := t.fill(out, len(d.Types), tableBytes/4, func(i int) tableRow { return typeChangeRow(d.Types[i]) })
		sections = append(sections, section{
			ID:      "types",
			Title:   "All objects, by type",
			Table:   t,
			LeftOut: leftOutNote(leftOut, "type", "diff"),
		})
	}
	return sections
}

func groupChangeRow(g analyze.GroupChange) tableRow {
	trapped := unknownCell()
	if g.TrappedBefore != nil && g.TrappedAfter != nil {
		trapped = changeCell(*g.TrappedBefore, *g.TrappedAfter, phrase.Size)
	}
	return tableRow{Cells: []cell{
		textCell(phrase.Source(g.Source)), textCell(spelling.Type(g.Type)), numberCell(g.Added, phrase.Count),
		numberCell(g.Released, phrase.Count), numberCell(g.Kept, phrase.Count), trapped,
	}}
}

func typeChangeRow(c analyze.TypeChange) tableRow {
	return tableRow{Cells: []cell{
		textCell(spelling.Type(c.Type)), changeCell(c.Before.Objects, c.After.Objects, phrase.Count), numberCell(c.After.Objects, phrase.Count),
		changeCell(c.Before.Bytes, c.After.Bytes, phrase.Size), numberCell(c.After.Bytes, phrase.Size),
	}}
}
