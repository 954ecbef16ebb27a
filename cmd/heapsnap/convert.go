package main

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/heapsnap/heapsnap/analyze"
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
			in, err := a.open(args[0])
			if err != nil {
				return err
			}
			defer func() { _ = in.Close() }() // it was only read
			var result conversion
			err = a.writeFile(path, []string{in.Path}, func(w io.Writer) error {
				result.writer = snapshot.NewWriter(w)
				result.spaces = newSpaceFiller(result.writer)
				if err := a.convert(cmd.Context(), in, &result); err != nil {
					return err
				}
				if result.spaces.filled {
					result.status.Warnings = append(result.status.Warnings, filledSpacesNote)
				}
				return nil
			})
			if err == nil && path != "-" {
				err = report.Recorded(a.output(), path, &result.written, result.status)
			}
			return a.conclude(result.status, err)
		},
	}
	addOutputFlag(cmd, &path, "write the recording to `OUT`")
	return cmd
}

// A conversion is a Sink that writes a file and keeps its summary.
type conversion struct {
	writer  *snapshot.Writer
	spaces  *spaceFiller // in front of the writer
	written snapshot.Summary
	status  analyze.Status
}

func (c *conversion) Write(record snapshot.Record) error {
	if err := c.spaces.Write(record); err != nil {
		return err
	}
	return c.written.Write(record)
}

func (a *app) convert(ctx context.Context, in *source.Input, result *conversion) error {
	if in.Format != "heapsnap" && in.Snapshot == 0 {
		if err := in.Send(ctx, a.filtered(result)); err != nil {
			return err
		}
		result.status = analyze.StatusOf(&result.written)
		return result.writer.Close()
	}
	only, err := chooseSnapshot(ctx, in)
	if err != nil {
		return err
	}
	survey := newSurvey()
	if err := sendAtLeast(ctx, in, only, survey); err != nil {
		return err
	}
	a.working("Writing")
	excerpt := newExcerpt(survey, only, a.filtered(result))
	if err := sendAtLeast(ctx, in, only, excerpt); err != nil {
		return err
	}
	result.status = statusOfPart(&survey.summary, only)
	if excerpt.repairs {
		note := snapshot.Note{Text: excerpt.repairNote()}
		result.status.Warnings = excerpt.warnings(note.Text)
		if err := result.Write(note); err != nil {
			return err
		}
	}
	return result.writer.Close()
}
