package report

import (
	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/phrase"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
)

// briefHolders is how many holders the pages of analyze and diff show without --top.
const briefHolders = 3

func holdingTable(holdings []analyze.Holding, total uint64) render.Table {
	t := render.NewTable(render.FigureColumn("Bytes"), render.FigureColumn("Share"), render.FigureColumn("Objects"),
		render.TextColumn("Most in"), render.TextColumn("Held by"))
	for _, h := range holdings {
		t.Add(phrase.Size(h.Bytes), phrase.Percent(h.Bytes, total), phrase.Count(h.Objects), shortType(h.LargestType), phrase.HeldBy(h.HeldBy))
	}
	return t
}

// mainHolders says what a heap is, where pins are not its trouble. It leaves out those
// that hold under a hundredth.
func (p *page) mainHolders(d *analyze.Diagnosis) {
	holders, _ := render.Top(p.out, d.MainHolders, briefHolders)
	if len(holders) == 0 {
		return
	}
	p.Heading("Largest holders")
	t := render.NewTable(render.FigureColumn("Bytes"), render.FigureColumn("Share"), render.TextColumn("Holds"), render.TextColumn("Holder"))
	for i, h := range holders {
		if i == 0 || h.Bytes >= d.Heap.Bytes/100 || p.out.TopSet {
			t.Add(phrase.Size(h.Bytes), phrase.Percent(h.Bytes, d.Heap.Bytes), shortType(h.Type), phrase.HeldBy(h.HeldBy))
		}
	}
	p.Table(t)
	p.Note("heapsnap top shows more, and what several owners share.")
}

func holdingChangeTable(changes []analyze.HoldingChange) render.Table {
	t := render.NewTable(render.FigureColumn("Bytes"), render.FigureColumn("Objects"), render.TextColumn("Most in"), render.TextColumn("Held by"))
	for _, c := range changes {
		t.Add(phrase.Change(c.Before.Bytes, c.After.Bytes, phrase.Size), phrase.Change(c.Before.Objects, c.After.Objects, phrase.Count),
			shortType(c.LargestType), phrase.HeldBy(c.HeldBy))
	}
	return t
}

// withoutSlightGrowth keeps the holdings that grew by a hundredth of what the first did,
// and by a thousandth of the heap.
func withoutSlightGrowth(changes []analyze.HoldingChange, heap *analyze.Totals) []analyze.HoldingChange {
	rise := func(c analyze.HoldingChange) uint64 { return c.After.Bytes - c.Before.Bytes }
	for i, c := range changes {
		if rise(c) < max(rise(changes[0])/100, heap.Bytes/1000) {
			return changes[:i]
		}
	}
	return changes
}
