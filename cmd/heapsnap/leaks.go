package main

import (
	"github.com/spf13/cobra"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report"
)

func (a *app) leaksCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "leaks FILE",
		Short: "List every finding: pinned literals, orphans, growing sites",
		Long: `Lists the findings in full, the worst first: pinned-literal, orphan-pin,
growing-pins, finalizer-pins, large-pool, scattered-pins, nursery-pressure and
not-pins. Growth needs a recording with three snapshots or more.`,
		Example: `  heapsnap leaks app.heapsnap
  heapsnap leaks app.heapsnap --where 'age>10s' --format json`,
		Args: wantArgs(1, 1),
	}
	where := addWhereFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		heap, err := a.load(cmd.Context(), args[0], analyze.PinHistory)
		if err != nil {
			return err
		}
		findings := heap.Findings(where.all)
		return a.conclude(findings.Status, report.Leaks(a.output(), findings, args[0]))
	}
	return cmd
}
