package main

import (
	"github.com/spf13/cobra"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report"
)

func (a *app) pathsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "paths FILE",
		Short: "Show what keeps the pinned objects alive",
		Long: `Shows the shortest path to each pinned object from its owner: the nearest static,
global, method or class, or failing those a thread or another root. Paths that
are alike are merged, and chains are folded. A path never takes a weak reference,
or the object's own pin.`,
		Example: `  heapsnap paths app.heapsnap --where 'type=System.Byte[]'
  heapsnap paths my.image --all --where type=Bitmap`,
		Args: wantArgs(1, 1),
	}
	all := cmd.Flags().Bool("all", false, "trace any live object that matches --where, pinned or not")
	where := addWhereFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		heap, err := a.load(cmd.Context(), args[0], analyze.NoHistory)
		if err != nil {
			return err
		}
		paths := heap.Paths(analyze.PathOptions{Where: where.all, AllObjects: *all})
		return a.conclude(paths.Status, report.Paths(a.output(), paths, *all))
	}
	return cmd
}
