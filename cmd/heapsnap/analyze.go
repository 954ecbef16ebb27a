package main

import (
	"github.com/spf13/cobra"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report"
)

func (a *app) analyzeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "analyze FILE",
		Short: "Give the whole diagnosis, verdict first",
		Long: `Says what is pinned, what that costs and what to fix first, on about one screen.
Each finding ends with the command that digs further. Findings do not fail the
command; use check for that.`,
		Example: `  heapsnap analyze my.image
  heapsnap analyze app.heapsnap@2 --format json`,
		Args: wantArgs(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			heap, err := a.load(cmd.Context(), args[0], analyze.PinHistory)
			if err != nil {
				return err
			}
			diagnosis := heap.Diagnose()
			return a.conclude(diagnosis.Status, report.Diagnosis(a.output(), diagnosis, args[0]))
		},
	}
}
