package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report"
	"github.com/heapsnap/heapsnap/source"
)

func (a *app) timelineCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "timeline FILE",
		Short: "Show collections, block use and pin lifetimes over time",
		Long: `Show a whole recording's history from its events: how long each site's pins
live, blocks and open pins over time, and each collection with its generation,
pause, moves, pins and reason, and the heap's size, free and committed bytes
after it. Where those sizes were not recorded, it counts blocks instead.

A pin that is still open counts with its age at the end, and one older than the
recording with the part that was seen; what they may raise is marked "at least".
Stack pins have no events and are left out. A median is exact up to 4,096 pins,
and within 0.4% beyond (marked ~).

PINS MET is the collector's own count, and PINS the application's open pins when
the collection began. Blocks taken (+) and freed (-) count from the end of the
collection before. A pause includes any heap walk inside it, and a concurrent
collection has none. Past 16,384 collections, neighbours share a row.

Any lost event makes the answer incomplete (exit 3).`,
		Example: `  heapsnap timeline app.heapsnap
  heapsnap timeline app.mlpd --top 0 --format json`,
		Args: wantArgs(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withInput(args[0], func(in *source.Input) error { return a.timeline(cmd.Context(), in) })
		},
	}
}

func (a *app) timeline(ctx context.Context, in *source.Input) error {
	timeline, err := analyze.ReadTimeline(ctx, in)
	if err != nil {
		return err
	}
	if in.Snapshot != 0 {
		timeline.Warnings = append(timeline.Warnings, fmt.Sprintf("a timeline covers the whole recording, so @%d has no effect", in.Snapshot))
	}
	return a.conclude(timeline.Status, report.Timeline(a.output(), timeline))
}
