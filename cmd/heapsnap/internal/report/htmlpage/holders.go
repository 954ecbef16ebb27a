package htmlpage

import (
	"context"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/phrase"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
	"github.com/heapsnap/heapsnap/internal/spelling"
)

// addMainHolders lists the largest holders, which a diagnosis has if pins are not the trouble.
func (v *view) addMainHolders(d *analyze.Diagnosis) {
	if len(d.MainHolders) == 0 {
		return
	}
	t := newTable("", render.TextColumn("Holder"), render.TextColumn("Holds"), render.FigureColumn("Share"), render.FigureColumn("Size"))
	t.rankBy(3, true)
	for _, h := range d.MainHolders {
		t.Rows = append(t.Rows, tableRow{Cells: []cell{
			textCell(phrase.HeldBy(h.HeldBy)), textCell(spelling.Type(h.Type)), shareCell(h.Bytes, d.Heap.Bytes), barCell(h.Bytes, d.Heap.Bytes),
		}})
	}
	v.Overview = append(v.Overview, section{
		ID: v.id("largest"), Title: "Largest holders", Table: t,
		Intro: "Each row counts all that its holder leads to. A shared object counts for the nearest one.",
	})
}

// addHoldings shows all objects, pinned or not, by holder and by type.
func (v *view) addHoldings(ctx context.Context, heap *analyze.Heap, file string) error {
	top, err := heap.TopOf(ctx, analyze.TopOptions{By: analyze.KeyHolder})
	if err != nil {
		return err
	}
	if len(top.Holders) > 0 {
		t := newTable("holders", render.TextColumn("Held by"), render.TextColumn("Largest type"),
			render.FigureColumn("Objects"), render.FigureColumn("Share"), render.FigureColumn("Size"))
		t.rankBy(4, true)
		leftOut := v.fill(t, len(top.Holders), listShare, func(i int) tableRow {
			h := top.Holders[i]
			return tableRow{Cells: []cell{
				textCell(phrase.HeldBy(h.HeldBy)), textCell(spelling.Type(h.LargestType)),
				numberCell(h.Objects, phrase.Count), shareCell(h.Bytes, top.Live.Bytes), barCell(h.Bytes, top.Live.Bytes),
			}}
		})
		v.Details = append(v.Details, section{
			ID: v.id("holders"), Title: "Heap by holder", Nav: "Holders", Table: t, LeftOut: leftOutNote(leftOut, "holder"),
			Intro:   "The " + phrase.Size(top.Live.Bytes) + " of live objects, pinned or not. Each counts once, for its nearest holders.",
			Command: commandOn(top.Subject, "top", file, "--by", "holder", "--top", "0"),
		})
	}
	if len(top.Types) > 0 {
		v.Details = append(v.Details, v.typesSection(top, file))
	}
	return nil
}

func (v *view) typesSection(top analyze.Top, file string) section {
	t := newTable("types", render.TextColumn("Type"), render.FigureColumn("Objects"), render.FigureColumn("Share"), render.FigureColumn("Size"))
	t.rankBy(3, true)
	leftOut := v.fill(t, len(top.Types), listShare, func(i int) tableRow {
		total := top.Types[i]
		return tableRow{Cells: []cell{
			textCell(spelling.Type(total.Type)), numberCell(total.Objects, phrase.Count),
			shareCell(total.Bytes, top.Heap.Bytes), barCell(total.Bytes, top.Heap.Bytes),
		}}
	})
	intro := "All " + phrase.Size(top.Heap.Bytes) + " of objects, with any garbage."
	if !phrase.IsWhole(top.Subject) {
		intro = "Only the objects that were read, so each figure is a lower bound."
	}
	return section{
		ID: v.id("types"), Title: "Heap by type", Nav: "Types", Intro: intro, Table: t, LeftOut: leftOutNote(leftOut, "type"),
		Command: commandOn(top.Subject, "top", file, "--by", "type", "--top", "0"),
	}
}
