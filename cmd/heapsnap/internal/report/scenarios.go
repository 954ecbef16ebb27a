package report

import (
	"fmt"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
	"github.com/heapsnap/heapsnap/internal/words"
	"github.com/heapsnap/heapsnap/sim"
)

// Scenarios lists the simulator's scenarios, and the settings that they share.
func Scenarios(out render.Output, scenarios []sim.Scenario, shared []sim.Setting) error {
	result := struct {
		analyze.Status
		Scenarios    []sim.Scenario `json:"scenarios"`
		HeapSettings []sim.Setting  `json:"heap_settings"`
	}{analyze.Status{Complete: true, Warnings: []string{}}, scenarios, shared}
	return show(out, result, func(p *page) {
		for _, s := range scenarios {
			p.Heading(s.Name)
			p.Note(fmt.Sprintf("%s. The default collector is %s.", s.Summary, s.Collector))
			p.Table(settingsTable(s.Settings))
		}
		p.Heading("Every scenario also takes")
		p.Table(settingsTable(shared))
	})
}

func settingsTable(settings []sim.Setting) render.Table {
	t := render.NewTable(render.TextColumn("setting"), render.TextColumn("default"), render.TextColumn("meaning"))
	for _, s := range settings {
		meaning := s.Help
		if len(s.Choices) > 0 {
			meaning += ": " + words.Or(s.Choices)
		}
		t.Add(s.Key, s.Default, meaning)
	}
	return t
}
