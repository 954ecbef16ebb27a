package htmlpage

import (
	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/phrase"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
)

// addMemory shows where the process's memory is, and adds the remarks that explain the tiles.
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
	s := section{
		ID: v.id("memory"), Title: "Memory", Nav: "Memory",
		Intro: "Where the " + phrase.Size(phrase.Accounted(m)) + " was before the snapshot" + phrase.NotResident(m) + ".",
	}
	for _, t := range []*table{partsTable(m, "In the heap", true), partsTable(m, "Outside the heap", false)} {
		if len(t.Rows) > 0 {
			s.SideBySide = append(s.SideBySide, t)
		}
	}
	v.Overview = append(v.Overview, s)
}

// partsTable lists the parts of the memory that are in the heap, or else the others.
func partsTable(m *analyze.Memory, title string, inHeap bool) *table {
	t := newTable("", render.TextColumn(title), render.FigureColumn("Share"), render.FigureColumn("Size"))
	t.rankBy(2, true)
	all, sum := phrase.Accounted(m), uint64(0)
	for _, part := range m.Parts {
		if part.Name.InHeap() != inHeap {
			continue
		}
		size := barCell(part.Bytes, all)
		size.Trapped, sum = part.Name == analyze.PartTrapped, sum+part.Bytes
		t.Rows = append(t.Rows, tableRow{Cells: []cell{textCell(phrase.Capitalized(phrase.Part(part.Name))), shareCell(part.Bytes, all), size}})
	}
	t.Columns[0].Title += ": " + phrase.Size(sum)
	return t
}
