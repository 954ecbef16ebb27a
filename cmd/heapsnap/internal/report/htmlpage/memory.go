package htmlpage

import (
	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/phrase"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
)

// addMemory shows the account, and what it takes to read the snapshot's figures rightly.
func (v *view) addMemory(d *analyze.Diagnosis) {
	for _, remark := range []fact{
		{"Before", phrase.CollectionChange(d)}, {"Gaps", phrase.ReusedGaps(d)}, {"Of all objects", phrase.ObjectsOutside(d)},
	} {
		if remark.Value != "" {
			v.Facts = append(v.Facts, remark)
		}
	}
	m := d.Memory
	if !phrase.HasAccount(m) {
		return
	}
	if totals := phrase.MemoryTotals(m); totals != "" {
		v.Facts = append(v.Facts, fact{"Memory", totals})
	}
	if len(m.Parts) == 0 {
		return
	}
	all := phrase.Accounted(m)
	t := newTable("", render.TextColumn("Part"), render.FigureColumn("Where"), render.FigureColumn("Share"), render.FigureColumn("Size"))
	t.rankBy(3, true)
	for _, part := range m.Parts {
		where, size := cell{Text: "outside", Numeric: true}, barCell(part.Bytes, all)
		if part.Name.InHeap() {
			where.Text = "in the heap"
		}
		size.Trapped = part.Name == analyze.PartTrapped
		t.Rows = append(t.Rows, tableRow{Cells: []cell{textCell(phrase.Capitalized(phrase.Part(part.Name))), where, shareCell(part.Bytes, all), size}})
	}
	v.Overview = append(v.Overview, section{
		ID: v.id("memory"), Title: "Memory", Nav: "Memory", Table: t,
		Intro: "The " + phrase.Size(all) + " as it was before the snapshot" + phrase.NotResident(m) + ".",
	})
}

// addEvents is the diagnosis of an input that has no snapshot.
func (v *view) addEvents(d *analyze.Diagnosis, file string) {
	if d.Events == nil {
		return
	}
	v.Facts = facts(phrase.EventFields(d))
	if len(d.Events.Samples) > 0 {
		v.Overview = append(v.Overview, section{
			ID: v.id("memory"), Title: "Memory", Table: plainTable(phrase.SampleTable(d.Events.Samples)),
			Intro: "After a few collections, from first to last.", Command: commandOn(d.Subject, "timeline", file),
		})
	}
}
