package main

import (
	"github.com/spf13/cobra"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/htmlpage"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
)

func (a *app) analyzeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "analyze FILE",
		Short: "Give the whole diagnosis, verdict first",
		Long: `Says what is pinned, what that costs and what to fix first, on about one screen.
Each finding ends with the command that digs further. Findings do not fail the
command; use check for that.

--format html writes one self-contained page, with a heap map and charts.`,
		Example: `  heapsnap analyze my.image
  heapsnap analyze app.heapsnap@2 --format json
  heapsnap analyze app.heapsnap --format html > report.html`,
		Args:        wantArgs(1, 1),
		Annotations: map[string]string{extraFormat: string(render.HTML)},
		RunE: func(cmd *cobra.Command, args []string) error {
			heap, err := a.load(cmd.Context(), args[0], a.history())
			if err != nil {
				return err
			}
			diagnosis := heap.Diagnose()
			if a.format == render.HTML {
				return a.conclude(diagnosis.Status, htmlpage.Diagnosis(a.output(), heap, diagnosis, args[0]))
			}
			return a.conclude(diagnosis.Status, report.Diagnosis(a.output(), diagnosis, args[0]))
		},
	}
}

// history is how much of the earlier snapshots a diagnosis or a diff needs. Only
// the HTML page has charts.
func (a *app) history() analyze.History {
	if a.format == render.HTML {
		return analyze.FullHistory
	}
	return analyze.PinHistory
}
