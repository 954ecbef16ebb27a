package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/dump"
	"github.com/heapsnap/heapsnap/source"
)

func (a *app) dumpCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "dump FILE",
		Short: "Print every record of a capture, one a line",
		Long: `Print a capture's records in their order, one row a line, with absolute addresses
and with the names that are known by then. A name that comes later than its use,
as .NET's method names do, shows as an id until its own line.

FILE@N prints only that snapshot, and no events. --top N prints the first N rows
of each kind in each snapshot, and counts the rest.`,
		Example: `  heapsnap dump app.heapsnap --top 5
  heapsnap dump app.heapsnap@2 | grep 0x7f3a5c001238
  heapsnap dump app.mlpd --format json | jq '.records[] | select(.record == "pin")'`,
		Args: wantArgs(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withInput(args[0], func(in *source.Input) error { return a.dump(cmd.Context(), in) })
		},
	}
}

func (a *app) dump(ctx context.Context, in *source.Input) error {
	only, err := chooseSnapshot(ctx, in)
	if err != nil {
		return err
	}
	printer := dump.NewPrinter(a.output(), only)
	if err := sendAtLeast(ctx, in, only, a.filtered(printer)); err != nil {
		printer.Abandon()
		return err
	}
	status := statusOfPart(printer.Summary(), only)
	return a.conclude(status, printer.Close(status))
}
