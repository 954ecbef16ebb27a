package main

import (
	"context"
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

// list describes each capture that an argument names. It fails only if none can be read.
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
