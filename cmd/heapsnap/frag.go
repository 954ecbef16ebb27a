package main

import (
	"github.com/spf13/cobra"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report"
)

func (a *app) fragCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "frag FILE",
		Short: "Map the holes, blame the pins, and predict what unpinning gains",
		Long: `Shows free and trapped bytes by space and by block. Trapped bytes are those that
a compaction would give back if the application pinned nothing; other free space
is not the pins' fault.

--unpin predicts the heap after the chosen pins are released and the collector
compacts. Gains do not add up: a hole stays while any pin above it stays.`,
		Example: `  heapsnap frag app.heapsnap
  heapsnap frag app.heapsnap --unpin site~OpenSocket --unpin literal`,
		Args: wantArgs(1, 1),
	}
	unpin := addSelectorFlag(cmd, "unpin", "predict the heap without these pins; repeated flags add up")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		heap, err := a.load(cmd.Context(), args[0], analyze.NoHistory)
		if err != nil {
			return err
		}
		result := heap.Fragmentation(unpin.each...)
		return a.conclude(result.Status, report.Fragmentation(a.output(), result, heap.MapBlock))
	}
	return cmd
}
