package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/export"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report"
	"github.com/heapsnap/heapsnap/source"
)

func (a *app) exportCommand() *cobra.Command {
	var target, output string
	cmd := &cobra.Command{
		Use:   "export FILE --to pprof|parquet -o OUT",
		Short: "Write a pprof profile of the pins, or Parquet tables of the heap",
		Long: `--to pprof writes one snapshot's pins as a profile, weighted by pins, bytes and
trapped bytes. A pin's stack is where it was made, or its retaining path if that
was not recorded. --where chooses the pins.

--to parquet writes a new folder with the tables snapshots, blocks, objects, edges,
roots, pins and events. It holds every snapshot, or with FILE@N that one and the
events since the one before. Each row carries the recording's id, so the folders
of many recordings can be queried as one.`,
		Example: `  heapsnap export app.heapsnap --to pprof -o pins.pb.gz && go tool pprof -http=: pins.pb.gz
  heapsnap export app.heapsnap --to parquet -o tables`,
		Args: wantArgs(1, 1),
	}
	where := addWhereFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case target == "":
			return errors.New("no target is named; add --to pprof or --to parquet")
		case target == "pprof":
			return a.withInput(args[0], func(in *source.Input) error { return a.exportPprof(cmd.Context(), in, output, where.all) })
		case target != "parquet":
			return fmt.Errorf("cannot export to %q; use --to pprof or --to parquet", target)
		case cmd.Flags().Changed("where"):
			return errors.New("--where is for --to pprof; narrow the tables in the query instead")
		}
		return a.withInput(args[0], func(in *source.Input) error { return a.exportParquet(cmd.Context(), in, output) })
	}
	cmd.Flags().StringVar(&target, "to", "", "the `TARGET`: pprof or parquet")
	complete(cmd, "to", "pprof", "parquet")
	addOutputFlag(cmd, &output, "write the profile, or the folder of tables, to `OUT`")
	return cmd
}

func (a *app) exportPprof(ctx context.Context, in *source.Input, output string, where analyze.Selector) error {
	var profile analyze.Profile
	err := a.writeFile(output, []string{in.Path}, func(w io.Writer) error {
		heap, err := a.loadFrom(ctx, in, analyze.NoHistory)
		if err != nil {
			return err
		}
		profile = heap.Profile(where)
		return export.WritePprof(w, profile)
	})
	if err == nil && output != "-" {
		err = report.ExportedProfile(a.output(), output, profile)
	}
	return a.conclude(profile.Status, err)
}

func (a *app) exportParquet(ctx context.Context, in *source.Input, output string) error {
	result := report.Tables{Folder: output}
	err := a.writeFolder(output, []string{in.Path}, func(folder string) error {
		if err := in.Hold(ctx); err != nil {
			return err
		}
		survey, err := export.NewSurvey(ctx, in, a.noValues)
		if err != nil {
			return err
		}
		only, err := namedSnapshot(in, &survey.Summary)
		if err != nil {
			return err
		}
		result.Status, result.Recording = statusOfPart(&survey.Summary, only), survey.ID()
		if len(survey.Summary.Snapshots) == 0 {
			result.Complete, result.Warnings = false, append(result.Warnings, in.Name+" holds no snapshot, so only events were exported")
		}
		a.working("Exporting")
		result.Tables, err = survey.WriteParquet(ctx, folder, only)
		return err
	})
	if err != nil {
		return err
	}
	return a.conclude(result.Status, report.ExportedTables(a.output(), result))
}
