package main

import (
	"cmp"
	"context"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/htmlpage"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
	"github.com/heapsnap/heapsnap/source"
)

func (a *app) analyzeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "analyze FILE",
		Short: "Give the whole diagnosis, verdict first",
		Long: `Says what is pinned, what that costs and what to fix first, on about one screen.
Each finding ends with the command that digs further. Findings do not fail the
command; use check for that.

--format html writes one self-contained page, with a heap map, charts, and several
snapshots to choose from.`,
		Example: `  heapsnap analyze my.image
  heapsnap analyze app.heapsnap@2 --format json
  heapsnap analyze app.heapsnap --format html > report.html`,
		Args:        wantArgs(1, 1),
		Annotations: map[string]string{extraFormat: string(render.HTML)},
		RunE: func(cmd *cobra.Command, args []string) error {
			if a.format == render.HTML {
				return a.withInput(args[0], func(in *source.Input) error { return a.analyzeAsPage(cmd.Context(), in, args[0]) })
			}
			heap, err := a.load(cmd.Context(), args[0], a.history())
			if err != nil {
				return err
			}
			diagnosis := heap.Diagnose()
			return a.conclude(diagnosis.Status, report.Diagnosis(a.output(), diagnosis, args[0]))
		},
	}
}

// analyzeAsPage writes the HTML page. It reads the input again for each of the
// page's snapshots, so that only one is in memory at a time.
func (a *app) analyzeAsPage(ctx context.Context, in *source.Input, file string) error {
	if err := in.Hold(ctx); err != nil {
		return err
	}
	named := in.Snapshot
	page, err := htmlpage.Diagnosis(ctx, file, a.top.rows, func(number int) (*analyze.Heap, error) {
		runtime.GC() // the snapshot before this one is garbage by now
		in.Snapshot = cmp.Or(number, named)
		a.working("Reading")
		return a.loadFrom(ctx, in, a.history())
	})
	if err != nil {
		return err
	}
	return a.conclude(page.Status, page.Write(a.output().Writer))
}

// history is how much of the earlier snapshots a diagnosis or a diff needs. Only
// the HTML page has charts.
func (a *app) history() analyze.History {
	if a.format == render.HTML {
		return analyze.FullHistory
	}
	return analyze.PinHistory
}
