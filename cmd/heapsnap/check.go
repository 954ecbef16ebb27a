package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/budget"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source"
)

const checkHelp = `Fails (exit 1) if a limit is broken or, with no limits, if a finding is an error.
Given an archive or a folder, it checks every capture inside. Incomplete input
never passes (exit 3), and nor does a metric that the input did not record.
--format junit writes JUnit XML.

Metrics of pins, all without stack pins:
  pinned_objects   pinned_bytes   trapped_bytes
  pinned_literals  orphan_pins    pin_age (of the oldest pin)
Metrics of the whole heap:
  object_bytes     footprint_bytes
A LIMIT is a ceiling (500, 8MiB, 30s), or growth over the baseline (+0, +1MB, +10%).

A budget file adds limits, pins to ignore, and prefixes as for --library:
  library = ["Acme.Native"]
  [max]
  trapped_bytes = "8 MiB"
  [[ignore]]
  where = "site~BufferPool"
  reason = "The pool is pinned for good."`

func (a *app) checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check FILE",
		Short: "Fail if the pins are over budget, or have grown since a baseline",
		Long:  checkHelp,
		Example: `  heapsnap check app.heapsnap --max trapped_bytes=8MiB --max orphan_pins=0
  heapsnap check new.image --baseline old.image --max pinned_literals=+0
  heapsnap check artifacts.zip --budget pins.toml --format junit > pins.xml`,
		Args:        wantArgs(1, 1),
		Annotations: map[string]string{extraFormat: string(render.JUnit)},
	}
	limits := cmd.Flags().StringArray("max", nil, "a limit, as `METRIC=LIMIT`; repeated, all must hold")
	budgets := cmd.Flags().StringArray("budget", nil, "read limits and ignores from a TOML `FILE`")
	baseline := cmd.Flags().String("baseline", "", "measure growth against the capture `OLD`")
	where := addWhereFlag(cmd)
	var starts []string
	for _, metric := range analyze.Metrics() {
		starts = append(starts, string(metric)+"=")
	}
	complete(cmd, "max", starts...)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		b, err := gatherBudget(*budgets, *limits)
		if err != nil {
			return err
		}
		b.Where, a.library = where.all, append(a.library, b.Library...)
		return a.check(cmd.Context(), b, args[0], *baseline)
	}
	return cmd
}

func gatherBudget(files, limits []string) (b analyze.Budget, err error) {
	for _, path := range files {
		part, err := readBudget(path)
		if err != nil {
			return b, err
		}
		b.Limits, b.Ignores = append(b.Limits, part.Limits...), append(b.Ignores, part.Ignores...)
		b.Library = append(b.Library, part.Library...)
	}
	for _, text := range limits {
		limit, err := parseMax(text)
		if err != nil {
			return b, fmt.Errorf("--max %s: %w", text, err)
		}
		b.Limits = append(b.Limits, limit)
	}
	return b, nil
}

func readBudget(path string) (analyze.Budget, error) {
	file, err := os.Open(path)
	if err != nil {
		return analyze.Budget{}, fmt.Errorf("cannot read the budget %q: %w", path, errors.Unwrap(err))
	}
	defer func() { _ = file.Close() }() // it was only read
	return budget.Read(path, file)
}

func parseMax(text string) (analyze.Limit, error) {
	name, limit, ok := strings.Cut(text, "=")
	metric, err := analyze.ParseMetric(name)
	if err != nil {
		return analyze.Limit{}, err
	} else if !ok {
		return analyze.Limit{}, fmt.Errorf("the limit is missing; write it like %s=0", metric)
	}
	return analyze.ParseLimit(metric, limit)
}

func (a *app) check(ctx context.Context, b analyze.Budget, spec, baselineSpec string) error {
	growth := slices.IndexFunc(b.Limits, func(l analyze.Limit) bool { return l.Growth })
	switch {
	case growth >= 0 && baselineSpec == "":
		return fmt.Errorf("%s limits growth, and there is nothing to grow from; add --baseline OLD", b.Limits[growth])
	case spec == "-" && baselineSpec == "-":
		return errors.New("standard input can be read only once; save the baseline to a file")
	}
	gate := report.Gate{Status: analyze.Status{Complete: true, Warnings: []string{}}, Budget: b}
	var baselines []measured
	var err error
	if baselineSpec != "" {
		baselines, err = a.measureAll(ctx, baselineSpec, &gate)
		if err != nil {
			return fmt.Errorf("baseline: %w", err)
		}
		if growth < 0 {
			gate.Warn("no limit uses the baseline; bound growth with one such as --max pinned_objects=+0")
		}
	}
	captures, err := a.measureAll(ctx, spec, &gate)
	if err != nil {
		return err
	}
	for _, capture := range captures {
		old := baselineOf(capture, baselines)
		checked := report.Checked{Check: b.Check(capture.Measurement, old.Measurement), Name: capture.name, BaselineName: old.name}
		gate.Add(checked, len(captures) > 1)
	}
	for _, old := range withoutSuccessor(baselines, captures) {
		gate.Warn(fmt.Sprintf("the baseline's %s has no successor in %s, so nothing was checked in its place", old.name, spec))
	}
	err = unlessPipeClosed(report.Check(a.output(), gate))
	err = a.conclude(gate.Status, err)
	if err == nil && !gate.Passed() {
		return exitFailed
	}
	return err
}

// measured is one capture's measurement.
type measured struct {
	*analyze.Measurement
	name   string // as it would be typed
	member string // its path inside its archive or folder
}

// measureAll measures each capture that an argument names, and tells the gate of
// those that cannot be read. It fails only if none can be.
func (a *app) measureAll(ctx context.Context, spec string, gate *report.Gate) (all []measured, _ error) {
	a.working("Reading")
	var failures []error
	for in, err := range source.All(spec, a.sourceOptions()) {
		var m measured
		if err == nil {
			m, err = a.measure(ctx, in, gate.Budget)
		}
		if err != nil {
			failures = append(failures, err)
			continue
		}
		m.member = memberName(spec, in.Name)
		all = append(all, m)
	}
	if len(all) == 0 {
		return nil, failures[0]
	}
	for _, failure := range failures {
		gate.AddUnreadable(failure.Error())
	}
	return all, nil
}

func (a *app) measure(ctx context.Context, in *source.Input, b analyze.Budget) (measured, error) {
	options := a.loadOptions(in, analyze.NoHistory)
	if len(b.Limits) == 0 {
		options.History = analyze.PinHistory
	}
	// With its index hidden the whole file is read, so that damage anywhere counts.
	heap, err := analyze.Load(ctx, struct{ snapshot.Stream }{a.guarded(in, in.Snapshot)}, options)
	if err != nil {
		return measured{}, withName(in, err)
	}
	m := measured{Measurement: heap.Measure(b), name: in.Name}
	if in.Snapshot != 0 {
		m.name += fmt.Sprintf("@%d", in.Snapshot)
	}
	return m, nil
}

// memberName is the part of a capture's name that its spec does not give.
func memberName(spec, name string) string {
	spec, name = filepath.ToSlash(filepath.Clean(spec)), filepath.ToSlash(filepath.Clean(name))
	shared := 0
	for shared < min(len(spec), len(name)) && spec[shared] == name[shared] {
		shared++
	}
	if spec == "." {
		return name
	} else if shared < len(name) {
		return strings.TrimLeft(name[shared:], ":/")
	}
	return name[strings.LastIndexAny(name, ":/")+1:]
}

// copySuffix marks a member of an archive that a later one of its name replaces.
var copySuffix = regexp.MustCompile(`~\d+$`)

// baselineOf returns the only baseline, or the one of the same name, or the zero value.
func baselineOf(capture measured, baselines []measured) measured {
	for _, member := range []string{capture.member, copySuffix.ReplaceAllString(capture.member, "")} {
		for _, old := range baselines {
			if len(baselines) == 1 || old.member == member {
				return old
			}
		}
	}
	return measured{}
}

// withoutSuccessor returns the baselines that no capture is compared with.
func withoutSuccessor(baselines, captures []measured) []measured {
	used := make(map[string]bool)
	for _, capture := range captures {
		used[baselineOf(capture, baselines).name] = true
	}
	return slices.DeleteFunc(slices.Clone(baselines), func(old measured) bool { return used[old.name] })
}
