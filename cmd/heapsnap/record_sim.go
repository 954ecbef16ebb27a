package main

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report"
	"github.com/heapsnap/heapsnap/sim"
	"github.com/heapsnap/heapsnap/snapshot"
)

const recordSimHelp = `Run a scenario on a simulated collector, and record it. The collectors are
sliding (like Spur), regions (like .NET) and nursery (like Mono). Time is
modelled, and one seed gives one file, byte for byte.`

func (a *app) recordSimCommand() *cobra.Command {
	var (
		seed     uint64
		settings []string
		output   string
		list     bool
	)
	cmd := &cobra.Command{
		Use:   "sim SCENARIO -o OUT",
		Short: "Record a scenario on a simulated collector",
		Long:  recordSimHelp,
		Example: `  heapsnap record sim --list
  heapsnap record sim ffi-literals -o image.heapsnap
  heapsnap record sim socket-server --set pool=pinned --set collector=nursery -o server.heapsnap`,
		Args:              wantArgs(0, 1),
		ValidArgsFunction: completeScenario,
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case list:
				return a.listScenarios(args)
			case len(args) == 0:
				return errors.New("no scenario is named; 'heapsnap record sim --list' shows them")
			}
			run, err := sim.NewRun(args[0], seed, settings...)
			if err != nil {
				return err
			}
			return a.recordRun(cmd.Context(), run, output)
		},
	}
	cmd.Flags().Uint64Var(&seed, "seed", 1, "seed the scenario's random choices with `N`")
	cmd.Flags().StringArrayVar(&settings, "set", nil, "change a setting, given as `KEY=VALUE`; may be repeated")
	cmd.Flags().BoolVar(&list, "list", false, "list the scenarios, or the one that is named, with their settings")
	addOutputFlag(cmd, &output, "write the recording to `OUT`")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("set", completeSetting))
	return cmd
}

func (a *app) recordRun(ctx context.Context, run *sim.Run, path string) error {
	a.working("Simulating " + run.Name)
	recording, err := a.record(path, func(to snapshot.Sink) error { return run.Send(ctx, to) })
	if recording != nil && errors.Is(err, context.Canceled) {
		if recording.keptOld {
			a.say("interrupted before the first snapshot; %s is as it was", path)
		} else {
			a.say("interrupted; %s keeps what was recorded so far", path)
		}
		return exitInterrupted
	}
	if err != nil {
		return err
	}
	return a.concludeRecording(a.output(), recording, analyze.StatusOf(&recording.summary))
}

func (a *app) listScenarios(named []string) error {
	scenarios := sim.Scenarios()
	if len(named) > 0 {
		if _, err := sim.NewRun(named[0], 0); err != nil {
			return err
		}
		scenarios = slices.DeleteFunc(scenarios, func(s sim.Scenario) bool { return s.Name != named[0] })
	}
	return report.Scenarios(a.output(), scenarios, sim.HeapSettings())
}

func completeScenario(_ *cobra.Command, args []string, _ string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	if len(args) == 0 {
		for _, s := range sim.Scenarios() {
			names = append(names, cobra.CompletionWithDesc(s.Name, s.Summary))
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// completeSetting offers the keys of the scenario that is named, and after the
// "=" a key's choices.
func completeSetting(_ *cobra.Command, args []string, typed string) (offers []cobra.Completion, _ cobra.ShellCompDirective) {
	settings := sim.HeapSettings()
	for _, s := range sim.Scenarios() {
		if slices.Contains(args, s.Name) {
			settings = append(s.Settings, settings...)
		}
	}
	key, _, hasKey := strings.Cut(typed, "=")
	if !hasKey {
		for _, s := range settings {
			offers = append(offers, cobra.CompletionWithDesc(s.Key+"=", s.Help))
		}
		return offers, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
	}
	if i := slices.IndexFunc(settings, func(s sim.Setting) bool { return s.Key == key }); i >= 0 {
		for _, choice := range settings[i].Choices {
			offers = append(offers, key+"="+choice)
		}
	}
	return offers, cobra.ShellCompDirectiveNoFileComp
}
