package htmlpage

import (
	"slices"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/phrase"
)

// addEvents fills in the view of an input that has no snapshot.
func (v *view) addEvents(d *analyze.Diagnosis, file string) {
	if d.Events == nil {
		return
	}
	v.Facts = facts(phrase.EventFields(d))
	if len(d.Events.Samples) > 0 {
		v.Overview = append(v.Overview, section{
			ID: v.id("collections"), Title: "Collections", Table: plainTable(phrase.SampleTable(d.Events.Samples)),
			Intro: "A few from first to last, with the heap after each.", Command: commandOn(d.Subject, "timeline", file),
		})
	}
}

// addLasting tells of the pins that only the events show. If they are the verdict,
// they come before the map, which has none of them.
func (v *view) addLasting(d *analyze.Diagnosis, file string) {
	item := phrase.Lasting(d, file)
	if item == nil {
		return
	}
	severity := analyze.SeverityInfo
	if d.Verdict == analyze.VerdictLastingPins {
		severity = analyze.SeverityWarning
	}
	s := section{ID: v.id("events"), Title: "In the events", Nav: "Events", Findings: []finding{{
		Tone: toneClasses[item.Tone], Severity: string(severity), Kind: analyze.VerdictLastingPins,
		Summary: item.Text, Advice: item.Details[0], Command: uncut(item.Command),
	}}}
	if severity == analyze.SeverityWarning {
		v.Overview = slices.Insert(v.Overview, 0, s)
	} else {
		v.Details = append(v.Details, s)
	}
}
