package main

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/repair"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report"
	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source"
)

func (a *app) convertCommand() *cobra.Command {
	var path string
	cmd := &cobra.Command{
		Use:   "convert FILE -o OUT",
		Short: "Write any capture as a .heapsnap file, or repair a damaged one",
		Long: `Write a capture as a .heapsnap file, which is smaller and gives the same answers.
What the capture lost is marked as lost in the new file too (exit 3).

Of a .heapsnap file that is cut off or damaged, write what is intact to a clean
file, and say what was dropped (exit 3). A missing index is rebuilt.

FILE@N converts only that snapshot, and no events. --no-values leaves out string
previews and the command line, for a file that you can share. OUT appears whole
or not at all; - is standard output.`,
		Example: `  heapsnap convert app.nettrace -o app.heapsnap
  heapsnap convert killed.heapsnap -o repaired.heapsnap
  heapsnap convert app.mlpd@-1 --no-values -o for-the-bug-report.heapsnap`,
		Args: wantArgs(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withInput(args[0], func(in *source.Input) error { return a.convert(cmd.Context(), in, path) })
		},
	}
	addOutputFlag(cmd, &path, "write the recording to `OUT`")
	return cmd
}

func (a *app) convert(ctx context.Context, in *source.Input, path string) error {
	var file summarizingWriter
	var status analyze.Status
	err := a.writeFile(path, []string{in.Path}, func(w io.Writer) (err error) {
		file.writer = snapshot.NewWriter(w)
		spaces := repair.NewSpaceFiller(&file)
		if in.Format == "heapsnap" || in.Snapshot != 0 {
			status, err = a.sendRepaired(ctx, in, a.filtered(spaces))
		} else { // all of a raw capture is kept, so one reading is enough
			err = in.Send(ctx, a.filtered(spaces))
			status = analyze.StatusOf(&file.summary)
		}
		if err != nil {
			return err
		}
		status.Warnings = append(status.Warnings, spaces.Warnings()...)
		return file.writer.Close()
	})
	if err == nil && path != "-" {
		err = report.Recorded(a.output(), report.Recording{Status: status, File: path, Summary: &file.summary})
	}
	return a.conclude(status, err)
}

// sendRepaired sends the snapshot that was asked for, or else all that is intact.
func (a *app) sendRepaired(ctx context.Context, in *source.Input, to snapshot.Sink) (analyze.Status, error) {
	if err := in.Hold(ctx); err != nil {
		return analyze.Status{}, err
	}
	only, err := chooseSnapshot(ctx, in)
	if err != nil {
		return analyze.Status{}, err
	}
	survey := repair.NewSurvey()
	if err := sendAtLeast(ctx, in, only, survey); err != nil {
		return analyze.Status{}, err
	}
	a.working("Writing")
	filter := repair.NewFilter(survey, only, to)
	if err := sendAtLeast(ctx, in, only, filter); err != nil {
		return analyze.Status{}, err
	}
	status := statusOfPart(survey.Summary(), only)
	if filter.Repairs() {
		status.Warnings = filter.Warnings()
	}
	return status, filter.Finish()
}
