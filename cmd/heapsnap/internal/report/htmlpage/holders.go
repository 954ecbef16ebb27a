package htmlpage

import (
	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/phrase"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
	"github.com/heapsnap/heapsnap/internal/spelling"
)

func (p *page) addHolders(d *analyze.Diagnosis) {
	if len(d.MainHolders) == 0 {
		return
	}
	t := newTable("", render.TextColumn("Holder"), render.TextColumn("Holds"), render.FigureColumn("Bytes"))
	for _, h := range d.MainHolders {
		t.Rows = append(t.Rows, tableRow{Cells: []cell{
			textCell(phrase.HeldBy(h.HeldBy)), textCell(spelling.Type(h.Type)), barCell(h.Bytes, d.Heap.Bytes),
		}})
	}
	p.Holders = &section{ID: "holders", Title: "Largest holders", Intro: "What several owners share counts for the nearest.", Table: t}
}

func grownHolders(out render.Output, d *analyze.Difference) section {
	changes := d.Holders
	t := newTable("holders", render.TextColumn("Held by"), render.TextColumn("Most in"), render.FigureColumn("Objects"), render.FigureColumn("Bytes"))
	leftOut := t.fill(out, len(changes), tableBytes/8, func(i int) tableRow {
		c := changes[i]
		return tableRow{Cells: []cell{
			textCell(phrase.HeldBy(c.HeldBy)), textCell(spelling.Type(c.LargestType)),
			changeCell(c.Before.Objects, c.After.Objects, phrase.Count), changeCell(c.Before.Bytes, c.After.Bytes, phrase.Size),
		}}
	})
	return section{ID: "holders", Title: phrase.GrowthHeading(d), Table: t, LeftOut: leftOutNote(leftOut, "holder", "diff")}
}
