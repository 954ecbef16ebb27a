package main

import (
	"math"

	"github.com/spf13/cobra"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report"
)

func (a *app) topCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "top FILE",
		Short: "Show where the bytes are: types, dominators and retained sizes",
		Long: `Sums up all objects by type, pinned or not, and lists those that retain most.

An object retains itself and all that would be collected without it. A weak
reference keeps nothing, and an object with a pinned handle is kept by that too.
The table of dominators leaves out an object that retains little but the next
one. JSON has those too, and lists the 200 largest unless --top says otherwise;
its dominators_left_out counts the rest.`,
		Example: `  heapsnap top my.image
  heapsnap top app.heapsnap --top 50 --format json`,
		Args: wantArgs(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			heap, err := a.load(cmd.Context(), args[0], analyze.NoHistory)
			if err != nil {
				return err
			}
			result, err := heap.Top(cmd.Context(), a.dominatorsWanted())
			if err != nil {
				return err
			}
			return a.conclude(result.Status, report.Top(a.output(), result))
		},
	}
}

// dominatorsWanted bounds a list that would otherwise have every live object. It
// allows for the rows that a table leaves out.
func (a *app) dominatorsWanted() int {
	const usual, perRow = 200, 10
	if a.top.set && a.top.rows == 0 {
		return math.MaxInt
	}
	return max(usual, perRow*min(a.top.rows, math.MaxInt/perRow))
}
