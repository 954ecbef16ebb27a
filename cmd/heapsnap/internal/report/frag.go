package report

import (
	"fmt"
	"strings"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/phrase"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
	"github.com/heapsnap/heapsnap/internal/lists"
)

const defaultBlame = 10

// fragmentation has the totals at the top level, where null can stand for each.
type fragmentation struct {
	analyze.Fragmentation
	FootprintBytes   *uint64 `json:"footprint_bytes"`
	FreeBytes        *uint64 `json:"free_bytes"`
	GarbageBytes     *uint64 `json:"garbage_bytes"`
	TrappedBytes     *uint64 `json:"trapped_bytes"`
	Holes            *uint64 `json:"holes"`
	LargestHoleBytes *uint64 `json:"largest_hole_bytes"`
}

// Fragmentation shows a heap's holes, its map, the blame and the what-if.
func Fragmentation(out render.Output, result analyze.Fragmentation, mapBlock BlockMapper) error {
	f := fragmentation{Fragmentation: result}
	if u := result.Usage; u != nil {
		f.FootprintBytes, f.FreeBytes, f.GarbageBytes = &u.FootprintBytes, &u.FreeBytes, &u.GarbageBytes
		f.TrappedBytes, f.Holes, f.LargestHoleBytes = &u.TrappedBytes, &u.Holes, &u.LargestHoleBytes
	}
	var leftOut int
	f.Blame, leftOut = render.Top(out, f.Blame, defaultBlame)
	return showAnswer(out, f, question{subject: f.Subject, topic: "holes"}, func(p *page) {
		if f.Usage == nil {
			p.Lead(render.Caution, "Fragmentation was "+phrase.NotRecorded+": the input does not list the heap's blocks.")
			p.notes(f.Notes)
			return
		}
		p.Lead(render.Neutral, "Footprint "+describeUsage(f.Usage)+".")
		if f.WhatIf != nil {
			p.whatIf(f.WhatIf, f.Usage)
		}
		p.Heading("Spaces")
		p.Table(spaceTable(f.Spaces))
		p.Heading("Heap map")
		p.heapMap(f.Spaces, mapBlock)
		if len(f.Blame) > 0 {
			p.Heading("Blame")
			p.Table(suspectTable(f.Blame))
			p.leftOut(leftOut, "source")
		}
		p.notes(f.Notes)
	})
}

func spaceTable(spaces []analyze.SpaceUsage) render.Table {
	t := render.NewTable(render.FigureColumn("Footprint"), render.FigureColumn("Free"), render.FigureColumn("Garbage"),
		render.FigureColumn("Trapped"),
		render.FigureColumn("Holes"), render.FigureColumn("Largest"), render.FigureColumn("Blocks"), render.TextColumn("Space"))
	for _, s := range spaces {
		t.Add(phrase.Size(s.FootprintBytes), phrase.Size(s.FreeBytes), phrase.Size(s.GarbageBytes), phrase.Size(s.TrappedBytes),
			phrase.Count(s.Holes), phrase.Size(s.LargestHoleBytes), phrase.Count(len(s.Blocks)), s.Name)
	}
	return t
}

func describeGain(gain int64, trapped uint64) string {
	if gain < 0 {
		return fmt.Sprintf("none of the %s trapped: the heap grows by %s, as the released objects move past gaps that are too small",
			phrase.Size(trapped), phrase.Size(uint64(-gain)))
	}
	if gained := phrase.Size(uint64(gain)); uint64(gain) > trapped && gained != phrase.Size(trapped) {
		return fmt.Sprintf("%s, more than the %s trapped, as objects also move between blocks", gained, phrase.Size(trapped))
	}
	return fmt.Sprintf("%s of the %s trapped", phrase.Size(uint64(gain)), phrase.Size(trapped))
}

func (p *page) whatIf(w *analyze.WhatIf, now *analyze.Usage) {
	p.Heading("What if (a prediction)")
	fields := []render.Field{
		{Name: "Unpin", Value: fmt.Sprintf("%s: %s on %s",
			strings.Join(w.Selectors, "; "), phrase.Plural(w.Released.Pins, "pin"), phrase.Plural(w.Released.Objects, "object"))},
		{Name: "Recovered", Value: describeGain(w.GainBytes, now.TrappedBytes)},
		{Name: "Footprint", Value: fmt.Sprintf("%s after a compaction; %s with the pins in place",
			phrase.Size(w.FootprintBytes), phrase.Size(w.CompactedBytes))},
		{Name: "Largest hole", Value: phrase.Size(w.LargestHoleBytes)},
		{Name: "Blocks released", Value: phrase.Count(w.BlocksReleased)},
	}
	if len(w.StillHeldBy) > 0 {
		holders := lists.Map(w.StillHeldBy, func(h analyze.Heir) string {
			return fmt.Sprintf("%s (%s)", phrase.Source(h.Source), phrase.Size(h.Bytes))
		})
		fields = append(fields, render.Field{
			Name:  "Still held",
			Value: "the same holes stay open for " + phrase.ListSome(holders, phrase.NamedInBrief),
		})
	}
	p.Fields(fields...)
}
