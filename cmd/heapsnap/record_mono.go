package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"time"

	"github.com/spf13/cobra"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/phrase"
	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source"
)

const (
	monoPortWarning = "Mono's profiler listens on every network interface, without authentication"

	recordMonoHelp = `Run a Mono program, or a script that starts one, under Mono's log profiler, and
record it until it ends. There is a snapshot at each major collection, or with
--every at that interval, and one at exit. Each snapshot stops the program for
as long as it takes to walk its heap.

The program keeps standard input, output and error; heapsnap writes only to
standard error. Ctrl-C ends the program, and keeps the finished snapshots.

Warning: ` + monoPortWarning + `.
Anyone who reaches its port can make the program stop for snapshots. Record
behind a firewall.`

	// monoLogTimeout is how long a command may run without a log before heapsnap
	// speaks up. Mono itself says nothing when its profiler is missing.
	monoLogTimeout = 5 * time.Second
)

func (a *app) recordMonoCommand() *cobra.Command {
	var (
		every  time.Duration
		output string
	)
	cmd := &cobra.Command{
		Use:   "mono [flags] -o OUT -- COMMAND...",
		Short: "Run a Mono program, and record it",
		Long:  recordMonoHelp,
		Example: `  heapsnap record mono -o app.heapsnap -- mono app.exe
  heapsnap record mono --every 30s -o server.heapsnap -- ./start-server.sh`,
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case len(args) == 0:
				return errors.New("no command is named; put it last, as in 'heapsnap record mono -o app.heapsnap -- mono app.exe'")
			case cmd.Flags().Changed("every") && every <= 0:
				return errors.New("--every must be above zero, such as 30s")
			}
			return a.recordMono(cmd.Context(), args, source.MonoOptions{Every: every, NurserySize: uint64(a.nurserySize)}, output)
		},
	}
	cmd.Flags().SetInterspersed(false) // the command's flags are its own, even without --
	cmd.Flags().Var((*duration)(&every), "every", "take a snapshot every `D`, such as 30s, and not at each major collection")
	addOutputFlag(cmd, &output, "write the recording to `OUT`")
	return cmd
}

func (a *app) recordMono(ctx context.Context, args []string, options source.MonoOptions, path string) error {
	if err := a.checkRecordingPath(path, args); err != nil {
		return err
	}
	var run *source.MonoRun
	recording, err := a.record(path, func(to snapshot.Sink) (err error) {
		run, err = a.startMono(args, options)
		if err != nil {
			return err
		}
		return a.followMono(ctx, run, to)
	})
	if run == nil {
		return err
	}
	if state := run.Wait(ctx); state != nil {
		a.say("%s %s", args[0], phrase.Exit(programEnding(state)))
	} else {
		a.say("%s has not ended after SIGTERM; it may be stopped", args[0])
	}
	if err == nil && run.Superseded() {
		recording, err = a.record(path, func(to snapshot.Sink) error { return a.followMono(ctx, run, to) })
	}
	if err != nil {
		return err
	}

	summary := &recording.summary
	status := analyze.StatusOf(summary)
	if processes := run.Processes(); processes > 1 {
		status.Warnings = append(status.Warnings, fmt.Sprintf(
			"the command started %d Mono processes, and the recording is of process %d, which ended last; to record another, start it by itself", processes, summary.Origin.PID))
	}
	if len(summary.Snapshots) == 0 {
		status.Complete = false
		status.Warnings = append(status.Warnings, "the program ended before its first snapshot; for one that does not exit by itself, use --every with a shorter time than it runs")
	}
	return a.concludeRecording(a.launchOutput(), recording, status)
}

func (a *app) startMono(args []string, options source.MonoOptions) (*source.MonoRun, error) {
	command := exec.Command(args[0], args[1:]...)
	command.Stdin, command.Stdout, command.Stderr = a.stdin, a.stdout, a.stderr
	run, err := source.StartMono(command, options)
	if err != nil {
		return nil, err
	}
	a.pending.add(run.Dir())
	a.say("warning: %s, until the program ends", monoPortWarning)
	return run, nil
}

// followMono reports trouble when it arises, since the program may run on for hours.
func (a *app) followMono(ctx context.Context, run *source.MonoRun, to snapshot.Sink) error {
	noLogWarning := time.AfterFunc(monoLogTimeout, func() {
		if run.Processes() == 0 {
			a.say("warning: so far, %v", source.ErrNoMonoLog)
		}
	})
	defer noLogWarning.Stop()
	following, stop := context.WithCancel(ctx)
	defer stop()
	go a.sayIfOverdue(following, run)
	err := run.Send(ctx, to)
	if err == nil {
		return writeEnding(to, endingOf(ctx, run.Wait(ctx)))
	}
	if run.Running() {
		a.say("recording has stopped, and the program runs on: %v", err)
	}
	return err
}

func (a *app) sayIfOverdue(ctx context.Context, run *source.MonoRun) {
	for !run.Overdue() {
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
			return
		}
	}
	a.say("waiting for the program to take a snapshot; it may be stopped, or have deadlocked, " +
		"as Mono can when it exits during one; Ctrl-C ends the recording")
}
