// Package live records a running .NET process: one that it attaches to, or one
// that it launches.
package live

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/heapsnap/heapsnap/source/internal/dotnet/ipc"
	"github.com/heapsnap/heapsnap/source/internal/dotnet/profiler"
	"github.com/heapsnap/heapsnap/source/internal/procfs"
	"github.com/heapsnap/heapsnap/source/internal/scratch"
)

// A Target is a runtime that can be recorded.
type Target struct {
	// PID is our id for the process, or 0 if it is outside our view.
	PID  int
	Name string
	ipc.Process

	waiter
	client    ipc.Client
	suspended bool
	untouched *procfs.Reading // from before we connected, or nil
	memory    *os.File
	memoryErr error
	root      *os.Root      // the process's files, if it sees others than we do
	extracted string        // the folder of the profiler, while the runtime may need it
	claim     scratch.Claim // on that folder
}

// Attach connects to the runtime that listens at an endpoint, whose PID may be 0.
// If that takes long, say is told.
func Attach(ctx context.Context, at ipc.Endpoint, say func(message string)) (*Target, error) {
	direct := ipc.Dial(at.Address)
	target := &Target{PID: at.PID, client: direct}
	target.say = say
	target.untouched, _ = procfs.Read(at.PID)
	if target.PID == 0 {
		target.PID = peerOf(ctx, direct)
	}
	if err := target.describe(ctx); err != nil {
		return nil, fmt.Errorf("cannot reach a .NET runtime at %s: %w%s", at.Address, err, dialAdvice(err))
	}
	target.untouched = target.readMemory(true) // only now may we know its id
	return target, nil
}

// peerOf returns our id for the process that a client reaches, or 0. The system
// accepts a connection even for a process that is stopped.
func peerOf(ctx context.Context, client ipc.Client) int {
	ctx, cancel := context.WithTimeout(ctx, noticeAfter)
	defer cancel()
	conn, err := client.Connect(ctx)
	if err != nil {
		return 0
	}
	defer func() { _ = conn.Close() }()
	return ipc.PeerPID(conn)
}

func dialAdvice(err error) string {
	switch {
	case errors.Is(err, fs.ErrPermission):
		return "; run as the process's user or as root"
	case errors.Is(err, syscall.ECONNREFUSED):
		return "; the socket is stale, left by a process that has ended"
	case errors.Is(err, fs.ErrNotExist):
		return "; check the path, and that the process runs .NET without DOTNET_EnableDiagnostics=0"
	}
	return ""
}

func (t *Target) describe(ctx context.Context) error {
	err := t.await(ctx, waitForAnswer, func(calls context.Context) (err error) {
		t.Process, err = t.client.Describe(calls)
		return err
	})
	if err != nil {
		return err
	}
	t.root = openOtherRoot(t.PID)
	args := t.arguments()
	t.Name = programOf(args).name
	if t.suspended { // it does not know its arguments yet
		t.CommandLine = strings.Join(args, " ")
	}
	return nil
}

func (t *Target) arguments() []string {
	if args := ipc.Arguments(t.PID); len(args) > 0 {
		return args
	}
	return splitCommandLine(t.CommandLine)
}

// Memory opens the process's memory.
func (t *Target) Memory() (io.ReaderAt, error) {
	if t.memory == nil && t.memoryErr == nil {
		t.memory, t.memoryErr = openMemory(t.PID)
	}
	return t.memory, t.memoryErr
}

// Maps returns the list of what the process has mapped, or "".
func (t *Target) Maps() string { return mapsOf(t.PID) }

// HasPinStacks reports whether the profiler is at work in the process.
func (t *Target) HasPinStacks() bool { return hasProfiler(t.PID) }

// loadProfiler makes the process's new pins carry stacks.
func (t *Target) loadProfiler(ctx context.Context) error {
	library := profiler.Library(t.OS, t.Arch)
	switch {
	case library == nil:
		return fmt.Errorf("the profiler is built for Linux on x64 and arm64, not for %s on %s", t.OS, t.Arch)
	case t.HasPinStacks():
		return nil
	case t.suspended && wantsOtherProfiler(t.PID):
		return ipc.ProfilerActive
	}
	path, err := t.extractProfiler(library)
	if err != nil {
		return fmt.Errorf("cannot put the profiler where the process sees it: %w", err)
	}
	return t.await(ctx, waitForProfiler, func(calls context.Context) error {
		return t.client.LoadProfiler(calls, profiler.Class, path, t.suspended)
	})
}

// awaitProfiler returns once a process that was resumed has loaded the profiler.
func (t *Target) awaitProfiler(ctx context.Context) error {
	// The trace is no sign that the profiler is coming, so this has a deadline of its own.
	return t.await(ctx, waitForProfiler, func(calls context.Context) error {
		deadline := time.Now().Add(answerTimeout)
		for !t.HasPinStacks() && ipc.Running(t.PID) && calls.Err() == nil {
			if time.Now().After(deadline) {
				return errors.New("the runtime did not load the profiler; " + waitForProfiler.advice)
			}
			time.Sleep(5 * time.Millisecond)
		}
		return nil
	})
}

// resume lets a launched process run, whatever else has gone wrong.
func (t *Target) resume(ctx context.Context) {
	if t.suspended {
		t.suspended = false
		_ = t.await(ctx, waitForAnswer, t.client.Resume) // it fails only if the process has gone, or is stopped
	}
}

func (t *Target) removeProfiler() {
	if t.extracted != "" {
		_ = os.RemoveAll(t.extracted) // the process, and its view of the files, may be gone
		t.claim.Release()
		t.extracted = ""
	}
}

// Close leaves the process running, and removes what was made for it.
func (t *Target) Close() {
	inAHurry, cancel := context.WithCancel(context.Background())
	cancel()
	t.resume(inAHurry)
	t.removeProfiler()
	if t.root != nil {
		_ = t.root.Close()
	}
	if t.memory != nil {
		_ = t.memory.Close()
	}
}
