package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"

	"github.com/spf13/cobra"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/phrase"
	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source"
)

const recordDotnetHelp = `Record snapshots of a .NET process, and the pins, collections and moves between
them. Attach with --pid or --socket, or launch a command to follow its pins from
start-up. With neither, list the .NET processes that can be seen from here.

Attaching takes one snapshot at once, and leaves the process running. Launching
needs --after or --every, because .NET takes no snapshot at exit; the program
keeps standard input, output and error, and heapsnap waits for its end. Ctrl-C
ends the recording, and keeps the file.

Each snapshot pauses the process for a full collection and a walk of its heap,
about a second for five million objects and twice that on .NET 8. Meanwhile it
costs the process memory: up to 45 bytes an object, and at most --buffer-mb.

--pin-stacks loads a small profiler, so that each new pin has its stack. It makes
collections up to three times slower, turns background collections into blocking
ones, and cannot be unloaded: it stays until the process ends.`

// dotnetRecording is what the user asked `record dotnet` for.
type dotnetRecording struct {
	source.DotnetOptions
	pid     int
	socket  string
	command []string
	process string
	output  string
}

func (a *app) recordDotnetCommand() *cobra.Command {
	var r dotnetRecording
	cmd := &cobra.Command{
		Use:   "dotnet [flags] -o OUT (--pid N | --socket PATH | -- COMMAND...)",
		Short: "Attach to a .NET process or launch one, and record it",
		Long:  recordDotnetHelp,
		Example: `  heapsnap record dotnet --pid 1234 -o app.heapsnap
  heapsnap record dotnet --pid 1234 --pin-stacks --every 1m --count 5 -o app.heapsnap
  heapsnap record dotnet --pin-stacks --after 30s -o app.heapsnap -- dotnet run`,
		RunE: func(cmd *cobra.Command, args []string) error {
			given := cmd.Flags().Changed
			r.command, r.Say = args, func(message string) { a.say("%s", message) }
			if !given("pid") && !given("socket") && len(args) == 0 {
				return a.listDotnet(r.output != "")
			}
			if err := r.check(given); err != nil {
				return usageError(cmd, err)
			}
			r.fillSchedule(given("after"))
			if err := a.checkRecordingPath(r.output, args); err != nil {
				return err
			}
			if len(args) > 0 {
				return a.launchDotnet(cmd.Context(), r)
			}
			return a.attachDotnet(cmd.Context(), r)
		},
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false) // the command's flags are its own, even without --
	flags.IntVar(&r.pid, "pid", 0, "attach to process `N`, which may run in a container")
	flags.StringVar(&r.socket, "socket", "", "attach to the diagnostics socket or named pipe at `PATH`")
	flags.StringVar(&r.process, "process", "", "of the command's processes, record the first called `NAME`")
	flags.Var((*duration)(&r.After), "after", "take the first snapshot after `D`, such as 30s")
	flags.Var((*duration)(&r.Every), "every", "take a snapshot every `D`")
	flags.Var((*count)(&r.Count), "count", "stop after `N` snapshots (default 1, or with --every no limit)")
	flags.BoolVar(&r.PinStacks, "pin-stacks", false, "record the stack of each new pin")
	r.BufferMB = source.DefaultDotnetBufferMB
	flags.Var((*megabytes)(&r.BufferMB), "buffer-mb", "let the process buffer up to `N` MB of events, or a size such as 2GiB")
	addOutputFlag(cmd, &r.output, "write the recording to `OUT`")
	return cmd
}

func (r *dotnetRecording) check(given func(flag string) bool) error {
	launch := len(r.command) > 0
	switch {
	case given("pid") && given("socket"), launch && (given("pid") || given("socket")):
		return errors.New("give only one of --pid, --socket and a command")
	case given("pid") && r.pid <= 0:
		return errors.New("--pid must be above zero")
	case given("socket") && r.socket == "":
		return errors.New("--socket needs a path")
	case given("process") && !launch:
		return errors.New("--process chooses among the processes of a command; to attach, --pid is enough")
	case given("every") && r.Every <= 0:
		return errors.New("--every must be above zero, such as 30s")
	case given("count") && r.Count <= 0:
		return errors.New("--count must be above zero")
	case r.BufferMB == 0:
		return errors.New("--buffer-mb must be above zero")
	case launch && !given("after") && !given("every"):
		return errors.New("say when to take snapshots with --after or --every: .NET takes none at exit")
	}
	return nil
}

func (r *dotnetRecording) fillSchedule(hasAfter bool) {
	if len(r.command) > 0 && !hasAfter {
		r.After = r.Every // at its start a program has nothing to show
	}
	if r.Count > 1 {
		r.Every = cmp.Or(r.Every, r.After, time.Second)
	}
}

func (a *app) listDotnet(wantedRecording bool) error {
	processes, err := source.ListDotnet()
	if err != nil {
		return err
	}
	rows := make([]report.Process, len(processes))
	for i, process := range processes {
		rows[i] = report.Process(process)
		if a.noValues {
			rows[i].CommandLine = ""
		}
	}
	if err := report.Processes(a.output(), rows); err != nil || !wantedRecording {
		return err
	}
	return errors.New("nothing was recorded; choose a process with --pid, or put a command after --")
}

func (a *app) attachDotnet(ctx context.Context, r dotnetRecording) (err error) {
	process := source.DotnetProcess{Socket: r.socket}
	if r.pid != 0 {
		if process, err = source.FindDotnet(r.pid); err != nil {
			return err
		}
	}
	recording, err := a.record(r.output, func(to snapshot.Sink) error { return process.Record(ctx, to, r.DotnetOptions) })
	if err != nil {
		return err
	}
	return a.concludeRecording(a.output(), recording, r.statusOf(ctx, &recording.summary))
}

func (a *app) launchDotnet(ctx context.Context, r dotnetRecording) error {
	var run *source.DotnetRun
	var ended *os.ProcessState // by the time that the recording did
	recording, err := a.record(r.output, func(to snapshot.Sink) (err error) {
		command := exec.Command(r.command[0], r.command[1:]...)
		command.Stdin, command.Stdout, command.Stderr = a.stdin, a.stdout, a.stderr
		if run, err = source.StartDotnet(command, r.process); err != nil {
			return err
		}
		if err := run.Record(ctx, to, r.DotnetOptions); err != nil {
			return err
		}
		ended = run.Ended()
		if ended == nil {
			return nil
		}
		return writeEnding(to, endingOf(ctx, ended))
	})
	if run == nil {
		return err
	}
	defer run.Close()
	if err != nil {
		a.say("recording has stopped: %v", err)
		a.awaitDotnet(ctx, run, r.command[0])
		return exitUsage
	}
	verdict := a.concludeRecording(a.launchOutput(), recording, r.statusOf(ctx, &recording.summary))
	state := a.awaitDotnet(ctx, run, r.command[0])
	if ended != nil || ctx.Err() != nil {
		return verdict
	}
	if err := a.amendEnding(recording, programEnding(state)); err != nil {
		return fmt.Errorf("cannot store how the program ended: %w", err)
	}
	if verdict == nil && !state.Success() {
		return exitIncomplete
	}
	return verdict
}

// awaitDotnet says how the command ends. The state is nil if it outlives Ctrl-C.
func (a *app) awaitDotnet(ctx context.Context, run *source.DotnetRun, name string) *os.ProcessState {
	if ctx.Err() == nil && run.Ended() == nil {
		a.say("waiting for %s to end", name)
	}
	state := run.Wait(ctx)
	if state == nil {
		a.say("%s is still running, untraced", name)
	} else {
		a.say("%s %s", name, phrase.Exit(programEnding(state)))
	}
	return state
}

func (r *dotnetRecording) statusOf(ctx context.Context, summary *snapshot.Summary) analyze.Status {
	status := analyze.StatusOf(summary)
	brokenOff := !status.Complete && summary.Origin.Ending.Kind == snapshot.EndingUnknown
	switch taken := len(summary.Snapshots); {
	case taken == 0 && ctx.Err() != nil:
		status.Complete = false
		status.Warnings = append(status.Warnings, "the recording was interrupted before its first snapshot")
	case brokenOff: // a loss gives the reason
	case summary.Origin.PID == 0: // no process came, and the reason has been given
		status.Complete = false
	case taken == 0:
		status.Complete = false
		status.Warnings = append(status.Warnings,
			"the program exited before any snapshot, and .NET takes none at exit; give --after a shorter time than it runs")
	case taken < r.Count && ctx.Err() == nil:
		status.Warnings = append(status.Warnings, fmt.Sprintf("the program exited after %d of the %d snapshots", taken, r.Count))
	}
	return status
}
