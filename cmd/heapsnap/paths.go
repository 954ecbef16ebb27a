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
or the object's own pin.

An object may have other owners, and lives until the last lets go. paths names
them, and --every-owner gives a path from each.`,
		Example: `  heapsnap paths app.heapsnap --where 'type=System.Byte[]'
  heapsnap paths my.image --all --where type=Bitmap --every-owner`,
		Args: wantArgs(1, 1),
	}
	all := cmd.Flags().Bool("all", false, "trace any live object that matches --where, pinned or not")
	everyOwner := cmd.Flags().Bool("every-owner", false, "give a path from each owner, not only from the nearest")
	where := addWhereFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		heap, err := a.load(cmd.Context(), args[0], analyze.NoHistory)
		if err != nil {
			return err
		}
		options := analyze.PathOptions{Where: where.all, AllObjects: *all, EveryOwner: *everyOwner}
		paths := heap.Paths(options)
		return a.conclude(paths.Status, report.Paths(a.output(), paths, options))
	}
	return cmd
}
