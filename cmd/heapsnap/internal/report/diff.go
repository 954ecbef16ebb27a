package report

import (
	"fmt"

	"github.com/heapsnap/heapsnap/analyze"
)

// What the diff page shows without --top.
const (
	diffRows  = 10
	diffPaths = 3
)

// difference is an analyze.Difference put into words.
type difference struct {
	analyze.Difference
	Headline     string    `json:"headline"`
	NewFindings  []finding `json:"new_findings"`
	GoneFindings []finding `json:"gone_findings"`

	tone tone
}

func explainDifference(d analyze.Difference, file string) difference {
	explained := difference{
		Difference: d, NewFindings: explain(d.NewFindings, d.After.Subject, file), GoneFindings: explain(d.GoneFindings, d.Before.Subject, file),
	}
	for i := range explained.GoneFindings {
		explained.GoneFindings[i].Command = ""
	}
	explained.tone, explained.Headline = diffHeadline(&d)
	return explained
}

var matchingWords = map[analyze.Matching]string{
	analyze.ByMoves:      "by following each object through the moves",
	analyze.ByAddress:    "pinned objects by address and pin; moves were " + notRecorded,
	analyze.ByAttributes: "by type, literal, site and owner, since addresses mean nothing between files",
}

// Difference shows what changed. The file is the argument that names the newer heap.
func Difference(out Output, result analyze.Difference, file string) error {
	d := explainDifference(result, file)
	var moreGroups, morePaths, moreTypes, moreNew, moreGone int
	d.Groups, moreGroups = top(out, d.Groups, diffRows)
	d.NewPaths, morePaths = top(out, d.NewPaths, diffPaths)
	d.Types, moreTypes = top(out, d.Types, diffRows)
	d.NewFindings, moreNew = top(out, d.NewFindings, briefFindings)
	d.GoneFindings, moreGone = top(out, d.GoneFindings, diffRows)
	return show(out, d, func(p *page) {
		p.lead(d.tone, d.Headline)
		if d.Pins == nil {
			return
		}
		p.markIncomplete(d.Status)
		p.fields(diffOverview(&result)...)
		if result.Unchanged() {
			return
		}
		p.table(totalsTable(&result))
		if len(d.Groups) > 0 {
			p.heading("Pinned objects")
			p.table(groupChangeTable(d.Groups))
			p.leftOut(moreGroups, "group")
		}
		for _, path := range d.NewPaths {
			p.heading("New: " + describePathEnd(path))
			p.preformatted(pathLines(path))
		}
		p.leftOut(morePaths, "path")
		if len(d.NewFindings) > 0 {
			p.heading("New findings")
			for _, f := range d.NewFindings {
				p.finding(f, namedInBrief)
			}
			p.leftOut(moreNew, "finding")
		}
		if len(d.GoneFindings) > 0 {
			p.heading("Findings that are gone")
			for _, f := range d.GoneFindings {
				p.item(item{tone: good, label: fmt.Sprintf("was %s: %s", f.Severity, f.Kind), text: f.Summary})
			}
			p.leftOut(moreGone, "finding")
		}
		if len(d.Types) > 0 {
			p.heading("All objects, by type")
			p.table(typeChangeTable(d.Types))
			p.leftOut(moreTypes, "type")
		}
	})
}

func diffHeadline(d *analyze.Difference) (tone, string) {
	switch {
	case d.Pins == nil:
		return bad, "A snapshot is missing or incomplete, so what changed is unknown."
	case d.Unchanged():
		return good, "No difference."
	}
	text := fmt.Sprintf("%s added, %s released, %s kept.", plural(d.Pins.Added, "pinned object"), count(d.Pins.Released), count(d.Pins.Kept))
	if before, after := d.Before.Fragmentation, d.After.Fragmentation; before != nil && after != nil && before.TrappedBytes != after.TrappedBytes {
		text += fmt.Sprintf(" The heap's trapped bytes went from %s to %s.", size(before.TrappedBytes), size(after.TrappedBytes))
	}
	if len(d.NewFindings) > 0 {
		return severityTones[d.NewFindings[0].Severity], text
	}
	return neutral, text
}

func diffOverview(d *analyze.Difference) []field {
	fields := []field{{"Before", describeSubject(d.Before.Subject)}, {"After", describeSubject(d.After.Subject)}, {"Matched", matchingWords[d.MatchedBy]}}
	if o := d.Objects; o != nil {
		text := fmt.Sprintf("%s kept, %s new, %s gone", count(o.Kept), count(o.New), count(o.Gone))
		if !o.Exact {
			text += " (roughly: deaths were " + notRecorded + ")"
		}
		fields = append(fields, field{"Objects", text})
	}
	return fields
}

func totalsTable(d *analyze.Difference) table {
	t := newTable(textColumn("Total"), figureColumn("Before"), figureColumn("After"), figureColumn("Change"))
	add := func(name string, before, after uint64, format func(uint64) string) {
		t.add(name, format(before), format(after), change(before, after, format))
	}
	add("pinned objects", d.Pins.Before, d.Pins.After, count)
	add("objects", d.Before.Heap.Objects, d.After.Heap.Objects, count)
	add("object bytes", d.Before.Heap.Bytes, d.After.Heap.Bytes, size)
	before, after := d.Before.Fragmentation, d.After.Fragmentation
	if before == nil || after == nil {
		footprint := func(u *analyze.Usage) string {
			if u == nil {
				return notRecorded
			}
			return size(u.FootprintBytes)
		}
		t.add("footprint", footprint(before), footprint(after), "-")
		return t
	}
	add("footprint", before.FootprintBytes, after.FootprintBytes, size)
	add("free", before.FreeBytes, after.FreeBytes, size)
	add("garbage", before.GarbageBytes, after.GarbageBytes, size)
	add("trapped", before.TrappedBytes, after.TrappedBytes, size)
	return t
}

// change writes a difference with its sign.
func change(before, after uint64, format func(uint64) string) string {
	switch {
	case after > before:
		return "+" + format(after-before)
	case after < before:
		return "-" + format(before-after)
	}
	return "0"
}

func groupChangeTable(groups []analyze.GroupChange) table {
	t := newTable(figureColumn("Added"), figureColumn("Released"), figureColumn("Kept"), figureColumn("Trapped"), textColumn("Type"), textColumn("Site or owner"))
	for _, g := range groups {
		trapped := "-"
		if g.TrappedBefore != nil && g.TrappedAfter != nil {
			trapped = change(*g.TrappedBefore, *g.TrappedAfter, size)
		}
		t.add(count(g.Added), count(g.Released), count(g.Kept), trapped, g.Type, describeSource(g.Source))
	}
	return t
}

func typeChangeTable(types []analyze.TypeChange) table {
	t := newTable(figureColumn("Bytes"), figureColumn("Objects"), figureColumn("Bytes after"), figureColumn("Objects after"), textColumn("Type"))
	for _, c := range types {
		t.add(change(c.Before.Bytes, c.After.Bytes, size), change(c.Before.Objects, c.After.Objects, count), size(c.After.Bytes), count(c.After.Objects), c.Type)
	}
	return t
}
