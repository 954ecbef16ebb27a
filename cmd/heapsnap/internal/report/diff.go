package report

import (
	"fmt"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/phrase"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
	"github.com/heapsnap/heapsnap/internal/spelling"
)

// What the diff page shows without --top.
const (
	diffRows  = 10
	diffPaths = 3
)

// Difference shows what changed. The file is the argument that names the newer heap.
func Difference(out render.Output, result analyze.Difference, file string) error {
	d := phrase.NewDifference(result, file)
	var moreGroups, morePaths, moreTypes, moreHolders, moreNew, moreGone int
	d.Holders, moreHolders = render.Top(out, d.Holders, briefHolders)
	if !out.TopSet && out.Format != render.JSON {
		d.Holders = withoutSlightGrowth(d.Holders, result.After.Heap)
		moreHolders = len(result.Holders) - len(d.Holders)
	}
	d.Groups, moreGroups = render.Top(out, d.Groups, diffRows)
	d.NewPaths, morePaths = render.Top(out, d.NewPaths, diffPaths)
	d.Types, moreTypes = render.Top(out, d.Types, diffRows)
	d.NewFindings, moreNew = render.Top(out, d.NewFindings, briefFindings)
	d.GoneFindings, moreGone = render.Top(out, d.GoneFindings, diffRows)
	return show(out, d, func(p *page) {
		p.Lead(d.Tone, d.Headline)
		if d.Pins == nil {
			return
		}
		p.markIncomplete(d.Status)
		p.Fields(phrase.DiffOverview(&result)...)
		if result.Unchanged() {
			return
		}
		p.Table(totalsTable(&result))
		if len(d.Groups) > 0 {
			p.Heading("Pinned objects")
			p.Table(groupChangeTable(d.Groups))
			p.leftOut(moreGroups, "group")
		}
		for _, path := range d.NewPaths {
			p.Heading("New: " + phrase.PathEnd(path))
			p.Preformatted(pathLines(path, p.showsAll()))
		}
		p.leftOut(morePaths, "path")
		if len(d.NewFindings) > 0 {
			p.Heading("New findings")
			for _, f := range d.NewFindings {
				p.finding(f, phrase.NamedInBrief)
			}
			p.leftOut(moreNew, "finding")
		}
		if len(d.GoneFindings) > 0 {
			p.Heading("Findings that are gone")
			for _, f := range d.GoneFindings {
				p.Item(render.Item{Tone: render.Good, Label: fmt.Sprintf("was %s: %s", f.Severity, f.Kind), Text: f.Summary})
			}
			p.leftOut(moreGone, "finding")
		}
		if len(d.Holders) > 0 {
			p.Heading(phrase.GrowthHeading(&result))
			p.Table(holdingChangeTable(d.Holders))
			p.leftOut(moreHolders, "holder")
		}
		if len(d.Types) > 0 {
			p.Heading("All objects, by type")
			p.Table(typeChangeTable(d.Types))
			p.leftOut(moreTypes, "type")
		}
	})
}

func totalsTable(d *analyze.Difference) render.Table {
	t := render.NewTable(render.TextColumn("Total"), render.FigureColumn("Before"), render.FigureColumn("After"),
		render.FigureColumn("Change"))
	add := func(name string, before, after uint64, format func(uint64) string) {
		t.Add(name, format(before), format(after), phrase.Change(before, after, format))
	}
	add("pinned objects", d.Pins.Before, d.Pins.After, phrase.Count)
	add("objects", d.Before.Heap.Objects, d.After.Heap.Objects, phrase.Count)
	add("object bytes", d.Before.Heap.Bytes, d.After.Heap.Bytes, phrase.Size)
	before, after := d.Before.Fragmentation, d.After.Fragmentation
	if before == nil || after == nil {
		footprint := func(u *analyze.Usage) string {
			if u == nil {
				return phrase.NotRecorded
			}
			return phrase.Size(u.FootprintBytes)
		}
		t.Add("footprint", footprint(before), footprint(after), render.Unknown)
		return t
	}
	add("footprint", before.FootprintBytes, after.FootprintBytes, phrase.Size)
	add("free", before.FreeBytes, after.FreeBytes, phrase.Size)
	add("garbage", before.GarbageBytes, after.GarbageBytes, phrase.Size)
	add("trapped", before.TrappedBytes, after.TrappedBytes, phrase.Size)
	return t
}

func groupChangeTable(groups []analyze.GroupChange) render.Table {
	t := render.NewTable(render.FigureColumn("Added"), render.FigureColumn("Released"), render.FigureColumn("Kept"),
		render.FigureColumn("Trapped"), render.TextColumn("Type"), render.TextColumn("Source"))
	for _, g := range groups {
		trapped := render.Unknown
		if g.TrappedBefore != nil && g.TrappedAfter != nil {
			trapped = phrase.Change(*g.TrappedBefore, *g.TrappedAfter, phrase.Size)
		}
		t.Add(phrase.Count(g.Added), phrase.Count(g.Released), phrase.Count(g.Kept), trapped, spelling.Type(g.Type), phrase.Source(g.Source))
	}
	return t
}

func typeChangeTable(types []analyze.TypeChange) render.Table {
	t := render.NewTable(render.FigureColumn("Bytes"), render.FigureColumn("Objects"),
		render.FigureColumn("Bytes after"), render.FigureColumn("Objects after"), render.TextColumn("Type"))
	for _, c := range types {
		t.Add(phrase.Change(c.Before.Bytes, c.After.Bytes, phrase.Size),
			phrase.Change(c.Before.Objects, c.After.Objects, phrase.Count), phrase.Size(c.After.Bytes),
			phrase.Count(c.After.Objects), spelling.Type(c.Type))
	}
	return t
}
