package htmlpage

import (
	"strings"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/phrase"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
)

// addMemory shows the account, and what it takes to read the snapshot's figures rightly.
func (p *page) addMemory(d *analyze.Diagnosis) {
	for _, remark := range []fact{
		{"Before", phrase.CollectionChange(d)}, {"Gaps", phrase.ReusedGaps(d)}, {"Of all objects", phrase.ObjectsOutside(d)},
	} {
		if remark.Value != "" {
			p.Facts = append(p.Facts, remark)
		}
	}
	m := d.Memory
	if !phrase.HasAccount(m) {
		return
	}
	if totals := phrase.MemoryTotals(m); totals != "" {
		p.Facts = append(p.Facts, fact{"Memory", totals})
	}
	if len(m.Parts) == 0 {
		return
	}
	whole := phrase.Accounted(m)
	t := newTable("parts", render.TextColumn("Part"), render.TextColumn("Where"), render.FigureColumn("Share"), render.FigureColumn("Size"))
	t.Columns[len(t.Columns)-1].Sorted = true
	for _, part := range m.Parts {
		where := "outside the heap"
		if part.Name.InHeap() {
			where = "in the heap"
		}
		share := numberCell(part.Bytes, func(bytes uint64) string { return phrase.Percent(bytes, whole) })
		t.Rows = append(t.Rows, tableRow{Cells: []cell{
			textCell(phrase.Capitalized(phrase.Part(part.Name))), textCell(where), share, barCell(part.Bytes, whole),
		}})
	}
	p.Memory = &section{
		ID: "memory", Title: "Memory", Table: t,
		Intro: "The " + phrase.Size(whole) + " as it was before the snapshot" + phrase.NotResident(m) + ".",
	}
}

// addEvents is the diagnosis of an input that has no snapshot.
func (p *page) addEvents(d *analyze.Diagnosis) {
	if d.Events == nil {
		return
	}
	p.Facts = facts(phrase.EventFields(d))
	if len(d.Events.Samples) > 0 {
		p.Memory = &section{
			ID: "memory", Title: "Memory", Table: plainTable(phrase.SampleTable(d.Events.Samples)),
			Intro: "After a few collections, from first to last. heapsnap timeline has them all.",
		}
	}
}

func (p *page) addLasting(d *analyze.Diagnosis, file string) {
	item := phrase.Lasting(d, file)
	if item == nil {
		return
	}
	severity, kind, _ := strings.Cut(item.Label, ": ")
	p.Findings = append(p.Findings, section{ID: "events", Title: "In the events", Findings: []finding{{
		Tone: toneClasses[item.Tone], Severity: severity, Kind: kind, Summary: item.Text, Advice: item.Details[0], Command: item.Command,
	}}})
}
