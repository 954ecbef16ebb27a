package phrase

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
	"github.com/heapsnap/heapsnap/internal/lists"
	"github.com/heapsnap/heapsnap/internal/spelling"
)

// widen adds to the headline about one snapshot what the rest of the recording,
// and the process around the heap, have to say. Trouble comes first.
func widen(d *analyze.Diagnosis, file string, tone render.Tone, headline string) (render.Tone, string) {
	if d.Snapshot == nil {
		return tone, describeEvents(d, headline)
	}
	sentences := []string{headline}
	if d.Snapshot.Shutdown {
		sentences = append(sentences, "This snapshot was taken at exit, when the program may have released its pins.")
	}
	switch calm := d.Verdict == analyze.VerdictHealthy; {
	case d.Worst != nil && calm:
		sentences[0] = fmt.Sprintf("By snapshot %d that has eased.", d.Snapshot.Number)
		sentences, tone = append([]string{describeWorst(d.Worst)}, append(sentences, worstCommand(d.Worst, file))...), render.Caution
	case d.Worst != nil:
		sentences = append(sentences, describeWorst(d.Worst), worstCommand(d.Worst, file))
	case calm && d.Snapshot.Shutdown:
		tone = render.Neutral
	case calm:
		sentences = append(sentences, largestUse(d.Memory, file))
	}
	return tone, strings.TrimSpace(strings.Join(sentences, " "))
}

func describeWorst(w *analyze.WorseSnapshot) string {
	cost := fmt.Sprintf("held %s of its %s open", Size(w.TrappedBytes), Size(w.FootprintBytes))
	if w.NurseryBytes > w.TrappedBytes {
		cost = fmt.Sprintf("took %s of its nursery", Size(w.NurseryBytes+w.TrappedBytes))
	}
	return fmt.Sprintf("Snapshot %d was worse: pins %s. The largest part was due to %s.", w.Number, cost,
		Counted(analyze.SourceCount{Source: w.Culprit, Objects: w.Objects}))
}

var snapshotSuffix = regexp.MustCompile(`@-?\d+$`)

func worstCommand(w *analyze.WorseSnapshot, file string) string {
	return "See it with: " + Command("analyze", AtSnapshot(file, w.Number))
}

// AtSnapshot returns the argument that names another snapshot of the same input.
func AtSnapshot(file string, number int) string {
	return fmt.Sprintf("%s@%d", snapshotSuffix.ReplaceAllString(file, ""), number)
}

func describeLasting(l analyze.LastingPins) string {
	text := Plural(l.Pins, "pin")
	if l.Site != nil {
		text += " from " + spelling.Method(*l.Site)
	}
	text += fmt.Sprintf(" lasted through %s%s", Verb(l.Pins, "", "up to "), Plural(l.Survived, "collection"))
	if l.StillOpen > 0 {
		text += fmt.Sprintf(" (%s to the end)", Count(l.StillOpen))
	}
	return text
}

// Lasting tells of the pins that only the events show, as a finding would. It is
// nil if there are none, or no snapshot to have missed them.
func Lasting(d *analyze.Diagnosis, file string) *render.Item {
	if d.Snapshot == nil || d.Events == nil || len(d.Events.Lasting) == 0 {
		return nil
	}
	item := &render.Item{
		Label: "info: " + analyze.VerdictLastingPins,
		Text:  ListSome(lists.Map(d.Events.Lasting, describeLasting), 2) + ".",
		Details: []string{
			"Every collection had to work around them, but no snapshot holds them, so their cost is unknown. " +
				"Record again with --every, so that a snapshot comes while they are pinned.",
		},
		Command: Command("timeline", file),
	}
	if d.Verdict == analyze.VerdictLastingPins {
		item.Tone, item.Label = render.Caution, "warning: "+analyze.VerdictLastingPins
	}
	return item
}

// describeEvents adds what the events allow to the headline of an input without a snapshot.
func describeEvents(d *analyze.Diagnosis, headline string) string {
	e := d.Events
	if e == nil {
		return headline
	}
	var facts []string
	collections := ""
	if e.Collections != nil {
		collections = Plural(*e.Collections, "collection")
	}
	switch {
	case e.Pins != nil && collections != "":
		facts = append(facts, fmt.Sprintf("Its events show %s, with %s still open after %s.", Plural(*e.Pins, "pin"), Count(*e.OpenPins), collections))
	case e.Pins != nil:
		facts = append(facts, fmt.Sprintf("Its events show %s, with %s still open.", Plural(*e.Pins, "pin"), Count(*e.OpenPins)))
	case e.MostPinsMet != nil:
		facts = append(facts, fmt.Sprintf("Its events show %s, which met up to %s.", collections, Plural(*e.MostPinsMet, "pin")))
	default:
		facts = append(facts, fmt.Sprintf("Its events show %s.", collections))
	}
	if m := d.Memory; m != nil && m.HeapBeforeBytes != nil && m.FreeBeforeBytes != nil {
		facts = append(facts, fmt.Sprintf("The last left a heap of %s, of which %s was free.",
			Size(*m.HeapBeforeBytes), Percent(*m.FreeBeforeBytes, *m.HeapBeforeBytes)))
	}
	return "The input has no heap snapshot, so there is no verdict. " + strings.Join(facts, " ")
}

// EventFields is the overview of an input that has events and no snapshot.
func EventFields(d *analyze.Diagnosis) []render.Field {
	e := d.Events
	fields := []render.Field{{Name: "Runtime", Value: Subject(d.Subject)}}
	add := func(name, value string) {
		if value != "" {
			fields = append(fields, render.Field{Name: name, Value: value})
		}
	}
	if d.Memory != nil {
		add("Memory", MemoryTotals(d.Memory))
	}
	if e.Pins == nil {
		add("Pins", "pins and unpins were "+NotRecorded)
	}
	add("Lasting", ListSome(lists.Map(e.Lasting, describeLasting), 2))
	if e.MostPinsMet != nil {
		add("Met", fmt.Sprintf("up to %s in one collection, by the collector's own count", Plural(*e.MostPinsMet, "pin")))
	}
	return fields
}

// SampleTable shows how the heap and its pins went from collection to collection.
func SampleTable(samples []analyze.TimelineCollections) render.Table {
	t := render.NewTable(render.FigureColumn("GC"), render.FigureColumn("Gen"), render.FigureColumn("Start"),
		render.FigureColumn("Pins met"), render.FigureColumn("Open pins"), render.FigureColumn("Heap"), render.FigureColumn("Free"),
		render.FigureColumn("Committed"))
	for _, c := range samples {
		t.Add(fmt.Sprint(c.Number), fmt.Sprint(c.Generation), Known(c.Start, Duration), Known(c.PinsMet, Count), Known(c.PinsOpen, Count),
			Known(c.FootprintBytes, Size), Known(c.FreeBytes, Size), Known(c.CommittedBytes, Size))
	}
	return render.WithoutUnknownColumns(t)
}

// passingMatters keeps the few calls that any collection finds in progress out of
// a diff's headline, unless it would say that nothing happened.
func passingMatters(d *analyze.Difference) bool {
	const callsInProgress = 20
	return d.Passing != nil && (d.Passing.Met > callsInProgress || d.Passing.Met > 0 && d.Unchanged())
}

// describePassing tells of the pins that came and went between the ends of a diff.
func describePassing(p *analyze.PassingPins) string {
	text := Plural(p.Pins, "pin") + " came and went"
	if p.AtLeast {
		text = "at least " + text
	}
	switch {
	case p.Met == 0:
		return text + ", and no collection met " + Verb(p.Pins, "it", "them")
	case p.Site != nil && p.Met > 1:
		return fmt.Sprintf("%s, and a collection met %s of them, most from %s", text, Count(p.Met), spelling.Method(*p.Site))
	}
	return fmt.Sprintf("%s, and a collection met %s of them", text, Count(p.Met))
}
