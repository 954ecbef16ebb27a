package htmlpage

import (
	"context"
	"slices"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/phrase"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
)

// addDiagnosis fills in the view of one snapshot. The file is the argument that names it.
func (v *view) addDiagnosis(ctx context.Context, heap *analyze.Heap, result analyze.Diagnosis, file string) error {
	d := phrase.NewDiagnosis(result, file)
	v.setHeadline(d.Tone, d.Headline)
	v.Label, v.Calm = d.Verdict, d.Tone <= render.Good
	v.Costly = trappingMatters(&result)
	v.Facts, v.Notes = []fact{{"Runtime", phrase.Subject(d.Subject)}}, v.firstRemarks(d.Notes)
	v.warn(d.Status)
	if d.Snapshot == nil {
		v.addEvents(&result, file)
		return nil
	}
	v.Tiles = diagnosisTiles(&result)
	if others := phrase.OtherPins(d.Pins); others != "" {
		v.Facts = append(v.Facts, fact{"Not counted", others})
	}
	v.addMemory(&result)
	v.addMainHolders(&result)

	groups := v.newGroups(heap, analyze.Selector{}, file)
	v.addPlan(d, groups)
	if len(d.Findings) > 0 {
		all := commandOn(d.Subject, "leaks", file, "--top", "0")
		show := func(f phrase.Finding) finding { return v.showFinding(f, groups) }
		v.Details = append(v.Details, v.findingsSection("findings", "Findings", d.Findings, show, all))
	}
	v.addLasting(&result, file)
	v.addGroups(groups, "Pins")
	if err := v.addHoldings(ctx, heap, file); err != nil {
		return err
	}
	v.addHeaps(heapSource{part: "map", title: "Heap map", heap: heap, file: file, groups: groups})
	return nil
}

// trappingMatters reports whether trapped bytes are part of the trouble, now or in an
// earlier snapshot. A heap that grows for another reason has a few harmless ones too.
func trappingMatters(d *analyze.Diagnosis) bool {
	return d.Worst != nil || slices.ContainsFunc(d.Findings, func(f analyze.Finding) bool {
		return f.Severity != analyze.SeverityInfo && f.Trapped() > 0
	})
}

func diagnosisTiles(d *analyze.Diagnosis) []tile {
	trapped, footprint := unknownTile("Trapped by pins"), unknownTile("Footprint")
	if u := d.Fragmentation; u != nil {
		trapped.Value, trapped.Accent = phrase.Size(u.TrappedBytes), u.TrappedBytes > u.FootprintBytes/100
		trapped.Detail = phrase.Percent(u.TrappedBytes, u.FootprintBytes) + " of the footprint"
		footprint.Value = phrase.Size(u.FootprintBytes)
		footprint.Detail = phrase.Size(u.FreeBytes) + " free, " + phrase.Size(u.GarbageBytes) + " garbage"
	}
	pinned := tile{
		Name:   "Pinned objects",
		Value:  phrase.AtLeast(d.Subject) + phrase.Count(d.Pins.Objects),
		Detail: "none of the application's",
	}
	if d.Pins.Objects > 0 {
		pinned.Detail = phrase.Size(d.Pins.Bytes) + ", by " + phrase.PinKinds(d.Pins)
	} else if !phrase.IsWhole(d.Subject) {
		pinned.Value, pinned.Detail = "Unknown", "none in the part that was read"
	}
	return []tile{
		trapped,
		footprint,
		pinned,
		{Name: "All objects", Value: phrase.AtLeast(d.Subject) + phrase.Count(d.Heap.Objects), Detail: phrase.Size(d.Heap.Bytes)},
	}
}
