package report

import (
	"fmt"
	"strings"

	"github.com/heapsnap/heapsnap/analyze"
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
func Fragmentation(out Output, result analyze.Fragmentation, mapBlock BlockMapper) error {
	f := fragmentation{Fragmentation: result}
	if u := result.Usage; u != nil {
		f.FootprintBytes, f.FreeBytes, f.GarbageBytes = &u.FootprintBytes, &u.FreeBytes, &u.GarbageBytes
		f.TrappedBytes, f.Holes, f.LargestHoleBytes = &u.TrappedBytes, &u.Holes, &u.LargestHoleBytes
	}
	var leftOut int
	f.Blame, leftOut = top(out, f.Blame, defaultBlame)
	return show(out, f, func(p *page) {
		if p.unanswerable(f.Subject, "holes", false) {
			return
		}
		defer p.notes(f.Notes)
		if f.Usage == nil {
			p.lead(caution, "Fragmentation was "+notRecorded+": the input does not list the heap's blocks.")
			return
		}
		p.lead(neutral, "Footprint "+describeUsage(f.Usage)+".")
		if f.WhatIf != nil {
			p.whatIf(f.WhatIf, f.Usage)
		}
		p.heading("Spaces")
		p.table(spaceTable(f.Spaces))
		p.heading("Heap map")
		p.heapMap(f.Spaces, mapBlock)
		if len(f.Blame) > 0 {
			p.heading("Blame")
			p.table(suspectTable(f.Blame))
			p.leftOut(leftOut, "source")
		}
	})
}

func spaceTable(spaces []analyze.SpaceUsage) table {
	t := newTable(figureColumn("Footprint"), figureColumn("Free"), figureColumn("Garbage"), figureColumn("Trapped"),
		figureColumn("Holes"), figureColumn("Largest"), figureColumn("Blocks"), textColumn("Space"))
	for _, s := range spaces {
		t.add(size(s.FootprintBytes), size(s.FreeBytes), size(s.GarbageBytes), size(s.TrappedBytes),
			count(s.Holes), size(s.LargestHoleBytes), count(len(s.Blocks)), s.Name)
	}
	return t
}

func (p *page) whatIf(w *analyze.WhatIf, now *analyze.Usage) {
	p.heading("What if (a prediction)")
	fields := []field{
		{"Unpin", fmt.Sprintf("%s: %s on %s", strings.Join(w.Selectors, "; "), plural(w.Released.Pins, "pin"), plural(w.Released.Objects, "object"))},
		{"Recovered", fmt.Sprintf("%s of the %s trapped", size(w.RecoveredBytes), size(now.TrappedBytes))},
		{"Footprint", fmt.Sprintf("%s after a compaction; %s with the pins in place", size(w.FootprintBytes), size(w.CompactedBytes))},
		{"Largest hole", size(w.LargestHoleBytes)},
		{"Blocks released", count(w.BlocksReleased)},
	}
	if len(w.StillHeldBy) > 0 {
		heirs := mapped(w.StillHeldBy, func(h analyze.Heir) string { return fmt.Sprintf("%s (%s)", describeSource(h.Source), size(h.Bytes)) })
		fields = append(fields, field{"Still held", "the same holes stay open for " + listSome(heirs, namedInBrief)})
	}
	p.fields(fields...)
}
