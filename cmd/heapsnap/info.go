package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report"
	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source"
)

func (a *app) infoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "info FILE",
		Short: "Say what a capture holds, or list the captures in an archive or folder",
		Long: `Say where a capture comes from, what it recorded, and which snapshots it holds.
Of a .heapsnap file only the index is read, so damage elsewhere in it goes unseen;
verify reads everything. ALL PINS counts the runtime's own too.

Given a zip, a tar or a folder, list every capture inside by the name that other
commands take. Files that are no captures are passed over. One that cannot be
read makes the list incomplete (exit 3).`,
		Example: `  heapsnap info app.heapsnap
  heapsnap info artifacts.zip --format json`,
		Args: wantArgs(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			listing, err := a.list(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			return a.conclude(listing.Status, report.Info(a.output(), listing))
		},
	}
}

// list fails only if no capture can be read.
func (a *app) list(ctx context.Context, spec string) (report.Listing, error) {
	a.working("Reading")
	listing := report.Listing{Name: spec}
	var failures []error
	for in, err := range source.All(spec, a.sourceOptions()) {
		var capture report.Capture
		if err == nil {
			capture, err = a.describe(ctx, in)
		}
		if err != nil {
			failures = append(failures, err)
			continue
		}
		listing.Captures = append(listing.Captures, capture)
		listing.Contained = listing.Contained || !strings.HasPrefix(spec, in.Name)
	}
	if len(listing.Captures) == 0 {
		return listing, failures[0]
	}
	listing.Status = combinedStatus(listing.Captures, failures)
	return listing, nil
}

func (a *app) describe(ctx context.Context, in *source.Input) (report.Capture, error) {
	summary, err := snapshot.Summarize(ctx, in)
	if err != nil {
		return report.Capture{}, err
	}
	only, err := namedSnapshot(in, summary)
	capture := report.Capture{Name: in.Name, Format: in.Format, Summary: *summary, Only: only, Status: statusOfPart(summary, only)}
	if a.noValues {
		capture.Summary.Origin.CommandLine = ""
	}
	return capture, err
}

// namedSnapshot returns the number from 1 of the input's @N, or 0 if it has none.
func namedSnapshot(in *source.Input, summary *snapshot.Summary) (int, error) {
	number, held := in.Snapshot, len(summary.Snapshots)
	if number < 0 {
		number += held + 1
	}
	if in.Snapshot != 0 && (number < 1 || number > held) {
		if lost := len(summary.Losses); lost > 0 {
			return 0, fmt.Errorf("%s: snapshot @%d is not among the %d that can be read: %s", in.Name, in.Snapshot, held, summary.Losses[lost-1].Text)
		}
		return 0, fmt.Errorf("%s: has no snapshot @%d, as it holds %d; `heapsnap info` lists them", in.Name, in.Snapshot, held)
	}
	return number, nil
}

// statusOfPart is analyze.StatusOf for one snapshot, or for all if only is 0.
func statusOfPart(summary *snapshot.Summary, only int) analyze.Status {
	part := *summary
	if only > 0 {
		part.Snapshots = make([]snapshot.SnapshotSummary, only)
		part.Snapshots[only-1] = summary.Snapshots[only-1]
	}
	return analyze.StatusOf(&part)
}

func combinedStatus(captures []report.Capture, failures []error) analyze.Status {
	status := analyze.Status{Complete: len(failures) == 0, Warnings: []string{}}
	for _, capture := range captures {
		status.Complete = status.Complete && capture.Status.Complete
		for _, warning := range capture.Status.Warnings {
			if len(captures)+len(failures) > 1 {
				warning = capture.Name + ": " + warning
			}
			status.Warnings = append(status.Warnings, warning)
		}
	}
	for _, failure := range failures {
		status.Warnings = append(status.Warnings, failure.Error())
	}
	return status
}
