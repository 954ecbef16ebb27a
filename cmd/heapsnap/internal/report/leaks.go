package report

import (
	"fmt"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/phrase"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
)

func (p *page) finding(f phrase.Finding, most int) { p.Item(findingItem(f, most)) }

func findingItem(f phrase.Finding, most int) render.Item {
	return render.Item{
		Tone: f.Tone(), Label: fmt.Sprintf("%s: %s", f.Severity, f.Kind), Text: f.Summary,
		Listing: f.Calls(), Details: append(f.Evidence(most), f.Advice), Command: f.Command,
	}
}

// Leaks shows a heap's findings. The file is the argument that names the heap.
func Leaks(out render.Output, result analyze.Findings, file string) error {
	findings, leftOut := render.Top(out, phrase.Findings(result.Findings, result.Subject, file), defaultRows)
	shown := struct {
		analyze.Findings
		List []phrase.Finding `json:"findings"`
	}{result, findings}
	return showAnswer(out, shown, question{subject: result.Subject, topic: "leaks"}, func(p *page) {
		if len(findings) == 0 {
			p.Lead(render.Good, "No findings.")
		} else {
			p.Lead(render.Neutral, phrase.Plural(len(result.Findings), "finding")+", the worst first.")
		}
		for _, f := range findings {
			p.finding(f, len(f.Methods)+len(f.Sources))
		}
		p.leftOut(leftOut, "finding")
		p.notes(result.Notes)
	})
}
