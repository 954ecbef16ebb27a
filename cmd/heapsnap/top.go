package main

import (
	"math"

	"github.com/spf13/cobra"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report"
)

// usualDominators is how many are listed without --top. Every live object is one.
const usualDominators = 100

func (a *app) topCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "top FILE",
		Short: "Show where the bytes are: types, dominators and retained sizes",
		Long: `Sums up all objects by type, pinned or not, and lists those that retain most.

An object retains itself and all that would be collected without it. A weak
reference keeps nothing, and an object with a pinned handle is kept by that too.
JSON lists the 100 largest dominators unless --top says otherwise.`,
		Example: `  heapsnap top my.image
  heapsnap top app.heapsnap --top 50 --format json`,
		Args: wantArgs(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			heap, err := a.load(cmd.Context(), args[0], analyze.NoHistory)
			if err != nil {
				return err
			}
			dominators := max(usualDominators, a.top.rows)
			if a.top.set && a.top.rows == 0 {
				dominators = math.MaxInt
			}
			result, err := heap.Top(cmd.Context(), dominators)
			if err != nil {
				return err
			}
			return a.conclude(result.Status, report.Top(a.output(), result))
		},
	}
}
