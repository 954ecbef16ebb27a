// Package live records a running .NET process: one that it attaches to, or one
// that it launches.
package live

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/heapsnap/heapsnap/source/internal/dotnet/ipc"
	"github.com/heapsnap/heapsnap/source/internal/dotnet/profiler"
	"github.com/heapsnap/heapsnap/source/internal/procfs"
)

// answerTimeout is how long a runtime may take over a command that does no work.
const answerTimeout = 15 * time.Second

// A Target is a runtime that can be recorded.
type Target struct {
	// PID is our id for the process, or 0 if it is outside our view.
	PID  int
	Name string
	ipc.Process

	client    ipc.Client
	suspended bool
	untouched *procfs.Reading // from before we connected, or nil
	memory    *os.File
	memoryErr error
	root      *os.Root // the process's files, if it sees others than we do
	extracted string   // the folder of the profiler, while the runtime may need it
}

// Attach connects to the runtime that listens at an endpoint, whose PID may be 0.
func Attach(ctx context.Context, at ipc.Endpoint) (*Target, error) {
	direct := ipc.Dial(at.Address)
	target := &Target{PID: at.PID, client: direct}
	target.untouched, _ = procfs.Read(at.PID)
	greeter := ipc.Client{Connect: func(ctx context.Context) (net.Conn, error) {
		conn, err := direct.Connect(ctx)
		if err == nil && target.PID == 0 {
			target.PID = ipc.PeerPID(conn)
		}
		return conn, err
	}}
	if err := target.describe(ctx, greeter); err != nil {
		return nil, fmt.Errorf("cannot reach a .NET runtime at %s: %w%s", at.Address, err, dialAdvice(err))
	}
	target.untouched = target.readMemory(true) // only now may we know its id
	return target, nil
}

var errSilent = errors.New("it does not answer")

func dialAdvice(err error) string {
	switch {
	case errors.Is(err, fs.ErrPermission):
		return "; run as the process's user or as root"
	case errors.Is(err, syscall.ECONNREFUSED):
		return "; the socket is stale, left by a process that has ended"
	case errors.Is(err, fs.ErrNotExist):
		return "; check the path, and that the process runs .NET without DOTNET_EnableDiagnostics=0"
	case errors.Is(err, errSilent):
		return "; check that the process is not stopped, or held by a debugger"
	}
	return ""
}

func (t *Target) describe(ctx context.Context, client ipc.Client) (err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, answerTimeout, errSilent)
	defer cancel()
	if t.Process, err = client.Describe(ctx); err != nil {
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
	dir, path, err := extractProfiler(t.PID, library)
	if t.extracted = dir; err != nil {
		return fmt.Errorf("cannot put the profiler where the process sees it: %w", err)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, answerTimeout, errSilent)
	defer cancel()
	return t.client.LoadProfiler(ctx, profiler.Class, path, t.suspended)
}

// awaitProfiler returns once a process that was resumed has loaded the profiler.
func (t *Target) awaitProfiler() error {
	for deadline := time.Now().Add(answerTimeout); !t.HasPinStacks() && ipc.Running(t.PID); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			return errors.New("the runtime did not load the profiler; check that it runs without DOTNET_EnableDiagnostics_Profiler=0")
		}
	}
	return nil
}

// resume lets a launched process run, whatever else has gone wrong.
func (t *Target) resume() {
	if t.suspended {
		t.suspended = false
		ctx, cancel := context.WithTimeout(context.Background(), answerTimeout)
		defer cancel()
		_ = t.client.Resume(ctx) // it fails only if the process has gone
	}
}

func (t *Target) removeProfiler() {
	if t.extracted != "" {
		_ = os.RemoveAll(t.extracted) // the process, and its view of the files, may be gone
		t.extracted = ""
	}
}

// Close leaves the process running, and removes what was made for it.
func (t *Target) Close() {
	t.resume()
	t.removeProfiler()
	if t.root != nil {
		_ = t.root.Close()
	}
	if t.memory != nil {
		_ = t.memory.Close()
	}
}
