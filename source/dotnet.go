package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source/internal/dotnet/ipc"
	"github.com/heapsnap/heapsnap/source/internal/dotnet/live"
)

// DefaultDotnetBufferMB holds the walk of some twenty million objects.
const DefaultDotnetBufferMB = 1024

// DotnetOptions say how to record a .NET process. The zero value takes one
// snapshot at once. Each snapshot pauses the process for a full collection.
type DotnetOptions struct {
	// After is the time before the first snapshot, and Every that between two.
	After, Every time.Duration
	// Count is the number of snapshots. Zero means one, or with Every no limit.
	Count int
	// PinStacks loads a profiler that gives each new pin its stack. It slows
	// collections, and stays in the process until that ends.
	PinStacks bool
	// BufferMB is how much memory the process may spend on events that wait to be
	// read. Zero means DefaultDotnetBufferMB.
	BufferMB uint32
	// Say, if set, is told what is being recorded, and what does not go as asked.
	Say func(message string)
}

func (o DotnetOptions) say(message string) {
	if o.Say != nil {
		o.Say(message)
	}
}

func (o DotnetOptions) record(ctx context.Context, target *live.Target, to snapshot.Sink) error {
	defer target.Close()
	if o.Every == 0 {
		o.Count = max(o.Count, 1)
	}
	pid := cmp.Or(uint64(target.PID), target.Process.PID)
	o.say(fmt.Sprintf("recording %s (process %d, %s)", target.Name, pid, strings.TrimSpace(".NET "+target.Version)))
	return live.Record(ctx, target, live.Options{
		First: o.After, Every: o.Every, Count: o.Count,
		PinStacks: o.PinStacks, BufferMB: cmp.Or(o.BufferMB, DefaultDotnetBufferMB), Say: o.say,
	}, to)
}

// A DotnetProcess is a running .NET process.
type DotnetProcess struct {
	PID         int
	CommandLine string // empty where the system does not tell
	Socket      string // on Windows, a named pipe
}

// ListDotnet returns the .NET processes that can be seen from here, those in
// containers included. It disturbs none of them.
func ListDotnet() ([]DotnetProcess, error) {
	endpoints, err := ipc.List()
	processes := make([]DotnetProcess, len(endpoints))
	for i, endpoint := range endpoints {
		processes[i] = processAt(endpoint)
	}
	return processes, err
}

// FindDotnet returns the .NET process that has an id, or says where it looked.
func FindDotnet(pid int) (DotnetProcess, error) {
	endpoint, err := ipc.Find(pid)
	if err != nil {
		return DotnetProcess{}, err
	}
	return processAt(endpoint), nil
}

func processAt(endpoint ipc.Endpoint) DotnetProcess {
	return DotnetProcess{endpoint.PID, strings.Join(ipc.Arguments(endpoint.PID), " "), endpoint.Address}
}

// Record attaches to the process, of which only Socket need be set. It writes
// records until it has the snapshots, the process ends, or ctx does; none of
// these is an error. It leaves the process running and untraced.
func (p DotnetProcess) Record(ctx context.Context, to snapshot.Sink, options DotnetOptions) error {
	target, err := live.Attach(ctx, ipc.Endpoint{PID: p.PID, Address: p.Socket}, options.say)
	if err != nil {
		return err
	}
	return options.record(ctx, target, to)
}

// EnableDotnetResumer protects the descendants of a [DotnetRun] after the calling
// program has exited or been killed. Call it first in main.
//
// From then on, StartDotnet runs a second copy of the program, which stays for as
// long as the command or any descendant does, and lets each of them start. In that
// copy EnableDotnetResumer does not return. On Windows it does nothing.
func EnableDotnetResumer() { live.EnableResumer() }

// A DotnetRun is a command, one of whose .NET processes can be recorded from its start.
//
// Each .NET descendant of the command waits at its start until the calling program
// has seen it. On Unix that goes on after Close, and on Windows it ends there. A
// program that may exit while descendants still start calls [EnableDotnetResumer].
type DotnetRun struct {
	launch *live.Launch
	name   string
}

// StartDotnet starts a command. The process to record is its first with the given
// name, or without a name the first that is not the SDK's own. That process waits
// for Record or Close.
func StartDotnet(command *exec.Cmd, process string) (*DotnetRun, error) {
	launch, err := live.Start(command, process)
	if err != nil {
		return nil, err
	}
	return &DotnetRun{launch, process}, nil
}

// Record is like [DotnetProcess.Record]. If no process comes to be recorded, the
// records are only a note that says so.
func (r *DotnetRun) Record(ctx context.Context, to snapshot.Sink, options DotnetOptions) error {
	var why string
	if target := r.launch.Target(ctx); target == nil && ctx.Err() != nil {
		why = "no process to record had started"
	} else if target == nil {
		why = r.noTarget()
	} else if err := options.record(ctx, target, to); errors.Is(err, ipc.ErrHungUp) {
		why = target.Name + " ended before it could be traced"
	} else {
		return err
	}
	options.say(why)
	recorder := snapshot.NewRecorder(to)
	recorder.Describe(snapshot.Origin{Runtime: "dotnet"})
	recorder.Note(snapshot.TopicSnapshots, "Nothing was recorded: "+why+".")
	return recorder.Flush()
}

func (r *DotnetRun) noTarget() string {
	passed := strings.Join(r.launch.Passed(), ", ")
	switch {
	case passed == "":
		return "the command started no .NET process that has diagnostics on; check that it runs .NET here, without DOTNET_EnableDiagnostics=0"
	case r.name == "":
		return "the command started only the SDK's own processes; choose one of " + passed + " with --process"
	}
	return fmt.Sprintf("the command started no process named %s; choose one of %s with --process", r.name, passed)
}

// Wait waits for the command to end. If ctx ends first, it interrupts the command
// after a moment, and returns nil if the command still goes on.
func (r *DotnetRun) Wait(ctx context.Context) *os.ProcessState { return r.launch.Wait(ctx) }

// Ended returns how the command ended, or nil if it still runs after a moment.
func (r *DotnetRun) Ended() *os.ProcessState { return r.launch.Ended() }

// Close releases what the run holds. It does not end the command.
func (r *DotnetRun) Close() { r.launch.Close() }
