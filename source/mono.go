package source

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source/internal/mono"
)

// MonoOptions say how to record a Mono program.
type MonoOptions struct {
	// Every is the time between snapshots. Zero takes one at each major collection.
	// Either way there is one at exit.
	Every time.Duration
	// NurserySize overrides what MONO_GC_PARAMS says, and the estimate.
	NurserySize uint64
}

// A MonoRun is a command that runs Mono under its log profiler. It is a
// [snapshot.Stream], which lasts until the command ends.
//
// The profiler takes commands on a TCP port, on every interface and from anyone.
type MonoRun struct {
	launch   *mono.Launch
	command  *exec.Cmd
	options  *mono.Options // a pointer, because the options hold a function and a MonoRun is comparable
	followed string
}

// ErrNoMonoLog is the error of a command under which no profiler started.
var ErrNoMonoLog = errors.New("the Mono profiler wrote no log: install it (on Debian and Ubuntu the package libmono-profiler), " +
	"and check that the command starts Mono and keeps MONO_ENV_OPTIONS")

// StartMono starts a command, which is Mono or starts it. Close the result.
func StartMono(command *exec.Cmd, options MonoOptions) (*MonoRun, error) {
	run := &MonoRun{command: command, options: &mono.Options{NurserySize: options.NurserySize}}
	if err := run.options.Validate(); err != nil {
		return nil, err
	}
	if options.NurserySize == 0 {
		run.options.NurserySize = mono.NurserySizeOf(command)
	}
	var err error
	if run.launch, err = mono.Start(command, options.Every); err != nil {
		return nil, err
	}
	run.options.MemoryBefore = run.launch.MemoryBefore
	return run, nil
}

// Send writes the records of one Mono process as they come: of the first, or after
// the command's end of the main one. If ctx ends, Send asks the command to
// terminate, and reads on to its end, for a few seconds at most.
func (r *MonoRun) Send(ctx context.Context, to snapshot.Sink) error {
	defer context.AfterFunc(ctx, r.launch.Terminate)()
	if r.followed = r.launch.AwaitLog(); r.followed == "" {
		return ErrNoMonoLog
	}
	log, err := r.launch.Follow(r.followed)
	if err != nil {
		return fmt.Errorf("cannot read the profiler's log: %w", err)
	}
	defer log.Close()

	recorder := snapshot.NewRecorder(to)
	recorder.Describe(snapshot.Origin{Runtime: "mono", CommandLine: strings.Join(r.command.Args, " ")})
	if err := recorder.Flush(); err != nil {
		return err
	}
	if err := mono.Read(context.WithoutCancel(ctx), log, to, *r.options); err != nil {
		return err
	}
	if err := r.launch.PortError(); err != nil {
		recorder.Note(snapshot.TopicGeneral, fmt.Sprintf("timed snapshots are missing, because the profiler's port could not be reached (%v); record without --every", err))
	}
	return recorder.Flush()
}

// Wait waits for the command's end. If ctx ends first, it asks for that, and returns
// nil if the command still runs some seconds later.
func (r *MonoRun) Wait(ctx context.Context) *os.ProcessState {
	defer context.AfterFunc(ctx, r.launch.Terminate)()
	r.launch.Wait()
	if r.Running() {
		return nil
	}
	return r.command.ProcessState
}

// Running reports whether the command has yet to end.
func (r *MonoRun) Running() bool { return !r.launch.HasEnded() }

// Overdue reports whether a timed snapshot has been due for 15 seconds. The program
// may be stopped, or have deadlocked, as Mono can when it exits during a snapshot.
func (r *MonoRun) Overdue() bool { return r.launch.Overdue() }

// Processes returns how many Mono processes the command has started so far.
func (r *MonoRun) Processes() int { return len(r.launch.Logs()) }

// Superseded reports, after Wait, that Send followed a process that was not the
// main one: the command itself, or else the last to finish. Send again to get that.
func (r *MonoRun) Superseded() bool { return r.followed != r.launch.AwaitLog() }

// Dir returns the temporary folder that holds the profiler's logs.
func (r *MonoRun) Dir() string { return r.launch.Dir }

// Close removes the logs. Call it after Wait.
func (r *MonoRun) Close() error { return r.launch.Close() }
