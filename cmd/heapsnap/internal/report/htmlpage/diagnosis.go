package htmlpage

import (
	"fmt"
	"strings"
	"time"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/phrase"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
	"github.com/heapsnap/heapsnap/internal/lists"
	"github.com/heapsnap/heapsnap/internal/spelling"
	"github.com/heapsnap/heapsnap/snapshot"
)

// What a pin group opens into.
const (
	groupListings = 4
	stackFrames   = 16
)

// Diagnosis writes a heap's diagnosis as one HTML page. The file is the
// argument that names the heap.
func Diagnosis(out render.Output, heap *analyze.Heap, result analyze.Diagnosis, file string) error {
	d := phrase.NewDiagnosis(result, file)
	p := &page{
		Kind: "Diagnosis", Title: file, Tone: toneClasses[d.Tone], Label: d.Verdict, Headline: d.Headline,
		Facts:    []fact{{"Runtime", phrase.Subject(d.Subject)}},
		Findings: findingSection("findings", "Findings", d.Findings), Notes: firstRemarks(d.Notes),
	}
	p.warn(d.Status)
	if d.Snapshot == nil {
		p.addEvents(&result)
		return p.write(out)
	}
	p.Tiles = diagnosisTiles(&result)
	if others := phrase.OtherPins(d.Pins); others != "" {
		p.Facts = append(p.Facts, fact{"Not counted", others})
	}
	p.addMemory(&result)
	p.addHolders(&result)
	p.addLasting(&result, file)
	p.addPlan(d)
	rowOfPin := p.addPins(out, heap, analyze.Selector{}, "Pins")
	p.addMap(heap, "Heap map", rowOfPin, mapBytes)
	if d.Snapshot.Complete {
		p.Trend = newTrend(heap.Trend(), nil)
	}
	return p.write(out)
}

func diagnosisTiles(d *analyze.Diagnosis) []tile {
	trapped, footprint := unknownTile("Trapped by pins"), unknownTile("Footprint")
	if u := d.Fragmentation; u != nil {
		trapped.Value, trapped.Accent = phrase.Size(u.TrappedBytes), u.TrappedBytes > 0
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

func (p *page) addPlan(d phrase.Diagnosis) {
	for _, f := range d.Findings {
		if string(f.Kind) == d.Verdict || d.Verdict == analyze.VerdictAllocationFailed {
			p.Advice = new(showFinding(f))
			break
		}
	}
	if !phrase.WorthFixing(&d.Diagnosis) {
		return
	}
	p.AfterPlan = phrase.AfterPlan(&d.Diagnosis)
	if len(d.Plan) == 0 {
		return
	}
	p.AfterPlan = strings.TrimSpace(phrase.GainIsHeapSize(d.Runtime) + " " + p.AfterPlan)
	p.Plan = newTable("", render.FigureColumn("Step"), render.TextColumn("Stop pinning"),
		render.FigureColumn("Objects"), render.FigureColumn("Predicted gain"), render.FigureColumn("In all"))
	for i, fix := range d.Plan {
		text, parts := phrase.Fix(fix)
		if len(parts) > 0 {
			text += " " + phrase.Sources(parts)
		}
		p.Plan.Rows = append(p.Plan.Rows, tableRow{Cells: []cell{
			numberCell(uint64(i+1), phrase.Count), textCell(text), numberCell(fix.Objects, phrase.Count),
			barCell(fix.GainBytes, d.Fragmentation.TrappedBytes), numberCell(fix.CumulativeBytes, phrase.Size),
		}})
	}
}

// addPins lists the pin groups, and returns the id of each pinned object's row.
func (p *page) addPins(out render.Output, heap *analyze.Heap, where analyze.Selector, title string) map[snapshot.Address]string {
	dossiers, leftOut := heap.Dossiers(where, mostRows(out))
	if len(dossiers) == 0 {
		return nil
	}
	t := newTable("groups", render.TextColumn("Source"), render.TextColumn("Type"), render.TextColumn("Kind"),
		render.FigureColumn("Objects"), render.FigureColumn("Size"), render.FigureColumn("Oldest"), render.FigureColumn("Trapped"))
	t.Columns[len(t.Columns)-1].Sorted = dossiers[0].TrappedBytes != nil
	leftOut += t.fill(out, len(dossiers), tableBytes, func(i int) tableRow { return dossierRow(i, dossiers[i], dossiers[0].Trapped()) })
	p.Pins = &section{
		ID: "pins", Title: title, Table: t, LeftOut: leftOutNote(leftOut, "group", "pins"),
		Intro: "Open a group to see what keeps it alive, and where it was pinned.",
	}
	rows := make(map[snapshot.Address]string)
	for i := len(t.Rows) - 1; i >= 0; i-- { // an object in several groups leads to the costliest
		for _, address := range dossiers[i].Addresses {
			rows[address] = t.Rows[i].ID
		}
	}
	return rows
}

func dossierRow(i int, d analyze.Dossier, mostTrapped uint64) tableRow {
	oldest, trapped := unknownCell(), unknownCell()
	if d.Oldest != nil {
		oldest = numberCell(uint64(*d.Oldest), func(age uint64) string { return phrase.Age(time.Duration(age), d.AgeAtLeast) })
	}
	if d.TrappedBytes != nil {
		trapped = barCell(d.Trapped(), mostTrapped)
	}
	row := tableRow{
		ID: fmt.Sprint("g", i),
		Cells: []cell{
			textCell(phrase.Source(d.Source)), textCell(spelling.Type(d.Type)), textCell(strings.Join(d.Kinds, ", ")),
			numberCell(d.Objects, phrase.Count), numberCell(d.Bytes, phrase.Size), oldest, trapped,
		},
		Paths:  lists.Map(d.Paths[:min(len(d.Paths), groupListings)], pathListing),
		Stacks: lists.Map(d.Stacks[:min(len(d.Stacks), groupListings)], stackListing),
	}
	row.LeftOut = leftOutNote(len(d.Paths)-len(row.Paths), "path", "paths")
	if more := len(d.Stacks) - len(row.Stacks); more > 0 {
		row.LeftOut += fmt.Sprintf(" Left out: %s, which heapsnap export --to pprof has.", phrase.Plural(more, "more stack"))
	}
	return row
}

func pathListing(path analyze.Path) listing {
	root, steps := phrase.PathSteps(path, false)
	return listing{phrase.PathEnd(path), append([]string{root}, steps...)}
}

func stackListing(stack analyze.PinStack) listing {
	l := listing{phrase.Plural(stack.Pins, "pin"), lists.Map(stack.Calls, phrase.Frame)}
	if stack.Trapped() > 0 {
		l.Title += ", " + phrase.Size(stack.Trapped()) + " trapped"
	}
	if more := len(l.Lines) - stackFrames; more > 1 {
		l.Lines = append(l.Lines[:stackFrames:stackFrames], "... "+phrase.Plural(more, "more frame"))
	}
	return l
}
