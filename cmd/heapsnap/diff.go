package main

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/htmlpage"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
	"github.com/heapsnap/heapsnap/source"
)

func (a *app) diffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff (OLD NEW | FILE)",
		Short: "Show the pins added and released between two snapshots",
		Long: `Compares two heaps: pins added, released and kept, types, footprint, trapped bytes
and findings. FILE alone compares its first snapshot with its last.

Within one recording, objects are followed through the collector's moves. Between
separate files addresses mean nothing, so pinned objects are matched by type,
literal, site, holders and owner. A difference does not fail the command; use check for that.

--format html writes one self-contained page, with both heap maps and charts.`,
		Example: `  heapsnap diff before.image after.image
  heapsnap diff app.heapsnap@1 app.heapsnap@3 --where kind=handle`,
		Args:        wantArgs(1, 2),
		Annotations: map[string]string{extraFormat: string(render.HTML)},
	}
	where := addWhereFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		options := analyze.DiffOptions{History: a.history(), NoValues: a.noValues, Where: where.all, Library: analyze.NewLibrary(a.library...)}
		difference, name, err := a.diff(cmd.Context(), args, options)
		if err != nil {
			return err
		}
		if a.format == render.HTML {
			page := htmlpage.Difference(difference, where.all, args, name, a.top.rows)
			return a.conclude(page.Status, page.Write(a.output().Writer))
		}
		return a.conclude(difference.Status, report.Difference(a.output(), difference, name))
	}
	return cmd
}

// diff compares the heaps that one or two arguments name. It also returns
// the argument that names the newer heap.
func (a *app) diff(ctx context.Context, specs []string, options analyze.DiffOptions) (none analyze.Difference, name string, err error) {
	older, err := a.open(specs[0])
	if err != nil {
		return none, "", err
	}
	defer func() { _ = older.Close() }() // it was only read
	if len(specs) == 1 {
		options.Before, options.FirstToLast = older.Snapshot, older.Snapshot == 0
		return a.diffWithin(ctx, older, options)
	}
	if specs[1] == older.Name {
		options.Before = older.Snapshot
		return a.diffWithin(ctx, older, options)
	}
	// Standard input cannot be opened twice, so its second @N is read here.
	if number, ok := strings.CutPrefix(specs[1], older.Name+"@"); ok && older.Path == "" {
		options.Before = older.Snapshot
		options.After, err = strconv.Atoi(number)
		if err != nil {
			return none, "", fmt.Errorf("%s: write a snapshot's number after the @", specs[1])
		}
		return a.diffWithin(ctx, older, options)
	}
	newer, err := a.open(specs[1])
	if err != nil {
		return none, "", err
	}
	defer func() { _ = newer.Close() }() // likewise
	if sameCapture(older, newer) {
		options.Before, options.After = older.Snapshot, newer.Snapshot
		return a.diffWithin(ctx, older, options)
	}
	before, err := a.loadFrom(ctx, older, options.History)
	if err != nil {
		return none, "", err
	}
	after, err := a.loadFrom(ctx, newer, options.History)
	if err != nil {
		return none, "", err
	}
	return analyze.Diff(before, after, options.Where), specs[1], nil
}

func (a *app) diffWithin(ctx context.Context, in *source.Input, options analyze.DiffOptions) (analyze.Difference, string, error) {
	difference, err := analyze.DiffWithin(ctx, a.guarded(in, options.After), options)
	if err != nil {
		return difference, "", withName(in, err)
	}
	name := in.Name
	if s := difference.After.Snapshot; s != nil {
		name = fmt.Sprintf("%s@%d", name, s.Number)
	}
	return difference, name, nil
}

// sameCapture also sees through two spellings of one path.
func sameCapture(a, b *source.Input) bool {
	x, errX := os.Stat(a.Path)
	y, errY := os.Stat(b.Path)
	return errX == nil && errY == nil && os.SameFile(x, y) && strings.TrimPrefix(a.Name, a.Path) == strings.TrimPrefix(b.Name, b.Path)
}
