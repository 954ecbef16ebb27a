package main

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report"
	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source"
)

func (a *app) showCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "show FILE ADDRESS",
		Short: "Show one object: its fields, its referrers and what keeps it alive",
		Long: `Shows the object at ADDRESS: its type, size, space and pins, what it retains, its
path, its fields and its referrers, each with an address to go on with.

ADDRESS is hexadecimal, with or without 0x, and may point into the object. From a
dump or a Smalltalk image, show also reads numbers and text, unless --no-values is
given. Other captures have only the references.

Long lists and texts are cut. --top N sets the rows, and --top 0 shows everything.`,
		Example: `  heapsnap show app.dmp 0x7f3a14c02f18
  heapsnap show my.image 10000018ac8 --no-values`,
		Args: wantArgs(2, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			address, err := parseAddress(args[1])
			if err != nil {
				return err
			}
			return a.withInput(args[0], func(in *source.Input) error { return a.show(cmd.Context(), in, address) })
		},
	}
}

func (a *app) show(ctx context.Context, in *source.Input, address snapshot.Address) error {
	options := analyze.InspectOptions{Rows: report.InspectedRows(a.format, a.top.rows)}
	if a.top.set && a.top.rows == 0 {
		options.Rows, options.Text = math.MaxInt, math.MaxInt
	}
	if in.HasValues() && !a.noValues {
		if err := in.Hold(ctx); err != nil {
			return err
		}
		options.Values = in
	}
	heap, err := a.loadFrom(ctx, in, analyze.NoHistory)
	if err != nil {
		return err
	}
	result, err := heap.Inspect(ctx, address, options)
	if err != nil {
		return withName(in, err)
	}
	return a.conclude(result.Status, report.Inspection(a.output(), result, in.HasValues()))
}

// parseAddress also takes an address as a debugger or a Smalltalk prints it.
func parseAddress(text string) (snapshot.Address, error) {
	digits := strings.ReplaceAll(strings.ToLower(text), "`", "")
	digits = strings.TrimPrefix(strings.TrimPrefix(digits, "0x"), "16r")
	address, err := strconv.ParseUint(digits, 16, 64)
	if err != nil {
		return 0, fmt.Errorf("%q is no address; give one in hexadecimal, such as 0x7f3a14c02f18, after the file", text)
	}
	return snapshot.Address(address), nil
}
