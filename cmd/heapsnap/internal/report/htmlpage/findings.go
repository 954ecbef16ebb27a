package htmlpage

import (
	"net/url"
	"strings"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/phrase"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
	"github.com/heapsnap/heapsnap/internal/spelling"
)

type finding struct {
	Tone, Severity, Kind, Summary string
	Calls                         []call
	Evidence                      []string
	Advice, Command               string
	Links                         []link
}

// A call is a frame of the stack that made a finding's pins.
type call struct{ Method, Place string }

// A plan is what to do first: the steps, and the advice of the finding that the
// verdict is about.
type plan struct {
	Intro, After string
	About        string // the finding's summary, if the headline is about something else
	Steps        *table
	Advice       *finding
}

// showFinding links a finding to the rows that it is about.
func (v *view) showFinding(f phrase.Finding, groups *groups) finding {
	const mostCalls = 8
	shown := finding{
		Tone: toneClasses[f.Tone()], Severity: string(f.Severity), Kind: string(f.Kind), Summary: f.Summary,
		Evidence: f.Evidence(phrase.NamedInBrief), Advice: f.Advice, Command: uncut(f.Command),
	}
	for _, frame := range f.Stack[:min(len(f.Calls()), mostCalls)] {
		shown.Calls = append(shown.Calls, call{spelling.Method(frame.Method), phrase.Place(frame)})
	}
	shown.Links = v.linksToRows(f.Among(groups.shown()), groups)
	if f.HeapGrowth != nil {
		shown.Links = []link{{"Show the type's row", v.href("types", "find", url.QueryEscape(clipped(spelling.Type(f.HeapGrowth.Type))))}}
	}
	return shown
}

// showGoneFinding has no advice, since there is nothing left to fix.
func showGoneFinding(f phrase.Finding) finding {
	return finding{Tone: toneClasses[render.Good], Severity: "was " + string(f.Severity), Kind: string(f.Kind), Summary: f.Summary}
}

// findingsSection shows as many findings as fit. The command lists all.
func (v *view) findingsSection(part, title string, all []phrase.Finding, show func(phrase.Finding) finding, command string) section {
	shown := fitting("finding", min(len(all), mostRemarks), 2*v.bytes/listShare, func(i int) finding { return show(all[i]) })
	return cutShort(section{ID: v.id(part), Title: title, Nav: "Findings", Findings: shown}, len(all)-len(shown), "finding", command)
}

func (v *view) addPlan(d phrase.Diagnosis, groups *groups) {
	var p plan
	for _, f := range d.Findings {
		if string(f.Kind) == d.Verdict || d.Verdict == analyze.VerdictAllocationFailed {
			p.Advice = new(v.showFinding(f, groups))
			if v.Label != string(f.Kind) {
				p.About = f.Summary
			}
			break
		}
	}
	if phrase.WorthFixing(&d.Diagnosis) {
		p.After = phrase.AfterPlan(&d.Diagnosis)
		if len(d.Plan) > 0 {
			p.Steps, p.After = v.planSteps(d, groups), strings.TrimSpace(phrase.GainIsHeapSize(d.Runtime)+" "+p.After)
		}
	}
	if p != (plan{}) {
		v.Plan = &p
	}
}

func (v *view) planSteps(d phrase.Diagnosis, groups *groups) *table {
	t := newTable("", render.TextColumn("Stop pinning"), render.FigureColumn("Objects"), render.FigureColumn("Predicted gain"), render.FigureColumn("In all"))
	t.Columns[2].Bars = true
	t.Rows = fitting("row", len(d.Plan), v.bytes/listShare, func(i int) tableRow {
		fix := d.Plan[i]
		text, parts := phrase.Fix(fix)
		if len(parts) > 0 {
			text += " " + phrase.Sources(parts)
		}
		name := textCell(text)
		if rows := fix.Among(groups.shown()); len(rows) > 0 {
			name.Href = v.linksToRows(rows, groups)[0].Href
		}
		return tableRow{Cells: []cell{
			name, numberCell(fix.Objects, phrase.Count),
			trappedCell(fix.GainBytes, d.Fragmentation.TrappedBytes), numberCell(fix.CumulativeBytes, phrase.Size),
		}}
	})
	return t
}
