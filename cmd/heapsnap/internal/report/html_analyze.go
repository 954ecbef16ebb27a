package report

import (
	"fmt"
	"strings"
	"time"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/internal/words"
	"github.com/heapsnap/heapsnap/snapshot"
)

// What a pin group opens into.
const (
	groupListings = 4
	stackFrames   = 16
)

// DiagnosisPage writes a heap's diagnosis as one HTML page. The file is the
// argument that names the heap.
func DiagnosisPage(out Output, heap *analyze.Heap, result analyze.Diagnosis, file string) error {
	d := explainDiagnosis(result, file)
	p := &htmlPage{
		Kind: "Diagnosis", Title: file, Tone: toneClasses[d.tone], Label: d.Verdict, Headline: d.Headline,
		Facts: []fact{{"Runtime", describeSubject(d.Subject)}}, Findings: findingSection("findings", "Findings", d.Findings), Notes: firstRemarks(d.Notes),
	}
	p.warn(d.Status)
	if d.Snapshot == nil {
		return p.write(out)
	}
	p.Tiles = diagnosisTiles(&result)
	if others := describeOtherPins(d.Pins); others != "" {
		p.Facts = append(p.Facts, fact{"Not counted", others})
	}
	p.addPlan(d)
	p.addMap(heap, "Heap map", p.addPins(out, heap, analyze.Selector{}, "Pins"), mapBytes)
	if d.Snapshot.Complete {
		p.Trend = newTrend(heap.Trend(), nil)
	}
	return p.write(out)
}

func diagnosisTiles(d *analyze.Diagnosis) []tile {
	trapped, footprint := tile{Name: "Trapped by pins", Value: "Unknown", Detail: notRecorded}, tile{Name: "Footprint", Value: "Unknown", Detail: notRecorded}
	if u := d.Fragmentation; u != nil {
		trapped = tile{trapped.Name, size(u.TrappedBytes), percent(u.TrappedBytes, u.FootprintBytes) + " of the footprint", u.TrappedBytes > 0}
		footprint.Value, footprint.Detail = size(u.FootprintBytes), size(u.FreeBytes)+" free, "+size(u.GarbageBytes)+" garbage"
	}
	pinned := tile{Name: "Pinned objects", Value: atLeast(d.Subject) + count(d.Pins.Objects), Detail: "none of the application's"}
	if d.Pins.Objects > 0 {
		kinds := mapped(d.Pins.Kinds, func(k analyze.KindCount) string { return plural(k.Pins, k.Kind+" pin") })
		pinned.Detail = size(d.Pins.Bytes) + ", by " + words.And(kinds)
	} else if !isWhole(d.Subject) {
		pinned.Value, pinned.Detail = "Unknown", "none in the part that was read"
	}
	return []tile{trapped, footprint, pinned, {Name: "All objects", Value: atLeast(d.Subject) + count(d.Heap.Objects), Detail: size(d.Heap.Bytes)}}
}

func (p *htmlPage) addPlan(d diagnosis) {
	for _, f := range d.Findings {
		if string(f.Kind) == d.Verdict || d.Verdict == analyze.VerdictAllocationFailed {
			p.Advice = new(showFinding(f))
			break
		}
	}
	if !worthFixing(&d.Diagnosis) {
		return
	}
	if p.AfterPlan = describeAfterPlan(&d.Diagnosis); len(d.Plan) == 0 {
		return
	}
	p.Plan = newHTMLTable("", "#Step", "Stop pinning", "#Objects", "#Predicted gain", "#In all")
	for i, fix := range d.Plan {
		p.Plan.Rows = append(p.Plan.Rows, htmlRow{Cells: []cell{
			numberCell(uint64(i+1), count), textCell(describeFix(fix)), numberCell(fix.Objects, count),
			barCell(fix.GainBytes, d.Fragmentation.TrappedBytes), numberCell(fix.CumulativeBytes, size),
		}})
	}
}

// addPins lists the pin groups, and returns the id of each pinned object's row.
func (p *htmlPage) addPins(out Output, heap *analyze.Heap, where analyze.Selector, title string) map[snapshot.Address]string {
	dossiers, leftOut := heap.Dossiers(where, mostRows(out))
	if len(dossiers) == 0 {
		return nil
	}
	t := newHTMLTable("groups", "Site or owner", "Type", "Kind", "#Objects", "#Size", "#Oldest", "#Trapped")
	t.Columns[len(t.Columns)-1].Sorted = dossiers[0].TrappedBytes != nil
	leftOut += t.fill(out, len(dossiers), tableBytes, func(i int) htmlRow { return dossierRow(i, dossiers[i], dossiers[0].Trapped()) })
	p.Pins = &htmlSection{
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

func dossierRow(i int, d analyze.Dossier, mostTrapped uint64) htmlRow {
	oldest, trapped := unknownCell(), unknownCell()
	if d.Oldest != nil {
		oldest = numberCell(uint64(*d.Oldest), func(age uint64) string { return describeAge(time.Duration(age), d.AgeAtLeast) })
	}
	if d.TrappedBytes != nil {
		trapped = barCell(d.Trapped(), mostTrapped)
	}
	row := htmlRow{
		ID: fmt.Sprint("g", i),
		Cells: []cell{
			textCell(describeSource(d.Source)), textCell(d.Type), textCell(strings.Join(d.Kinds, ", ")),
			numberCell(d.Objects, count), numberCell(d.Bytes, size), oldest, trapped,
		},
		Paths:  mapped(d.Paths[:min(len(d.Paths), groupListings)], pathListing),
		Stacks: mapped(d.Stacks[:min(len(d.Stacks), groupListings)], stackListing),
	}
	row.LeftOut = leftOutNote(len(d.Paths)-len(row.Paths), "path", "paths")
	if more := len(d.Stacks) - len(row.Stacks); more > 0 {
		row.LeftOut += fmt.Sprintf(" Left out: %s, which heapsnap export --to pprof has.", plural(more, "more stack"))
	}
	return row
}

func pathListing(path analyze.Path) listing {
	return listing{describePathEnd(path), mapped(pathLines(path), func(line string) string { return strings.TrimPrefix(line, "  -> ") })}
}

func stackListing(stack analyze.PinStack) listing {
	l := listing{plural(stack.Pins, "pin"), stack.Frames}
	if stack.Trapped() > 0 {
		l.Title += ", " + size(stack.Trapped()) + " trapped"
	}
	if more := len(l.Lines) - stackFrames; more > 1 {
		l.Lines = append(l.Lines[:stackFrames:stackFrames], "... "+plural(more, "more frame"))
	}
	return l
}
