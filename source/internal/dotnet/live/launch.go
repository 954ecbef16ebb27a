package live

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/heapsnap/heapsnap/source/internal/dotnet/ipc"
)

// A Launch is a command whose .NET processes wait at their start until we have
// seen them. One becomes the target, and all others are resumed at once.
type Launch struct {
	command *exec.Cmd
	wanted  string
	dir     string
	port    *ipc.Port
	resumer *resumer
	found   chan *Target
	ended   chan struct{}
	// searching ends when no target is wanted any more.
	searching     context.Context
	stopSearching context.CancelFunc

	mu      sync.Mutex
	decided bool
	passed  []string
}

// Start starts a command. The target will be its first .NET process with the
// wanted name, or with no name the first that is not the SDK's.
func Start(command *exec.Cmd, wanted string) (_ *Launch, err error) {
	l := &Launch{command: command, wanted: wanted, found: make(chan *Target, 1), ended: make(chan struct{})}
	l.searching, l.stopSearching = context.WithCancel(context.Background())
	defer func() {
		if err != nil {
			l.Close()
		}
	}()
	address, err := l.makeFolder()
	if err == nil {
		l.port, err = ipc.OpenPort(address, l.claim)
	}
	if err == nil {
		l.resumer, err = startResumer(address, command)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot open a diagnostics port: %w", err)
	}
	command.Env = withPort(command.Environ(), address)
	err = command.Start()
	l.resumer.commandStarted()
	if err != nil {
		return nil, fmt.Errorf("cannot start the command: %w", err)
	}
	go func() {
		_ = command.Wait() // ProcessState tells
		close(l.ended)
	}()
	return l, nil
}

func (l *Launch) makeFolder() (address string, err error) {
	for _, parent := range []string{"", "/tmp"} {
		if l.dir, err = os.MkdirTemp(parent, "heapsnap-"); err != nil {
			return "", err
		}
		if address, ok := ipc.PortAddress(l.dir); ok {
			return address, nil
		}
		_ = os.Remove(l.dir)
	}
	return "", fmt.Errorf("%s is no place for a socket", l.dir)
}

func withPort(env []string, address string) []string {
	ports := ipc.Setting(address)
	for _, entry := range env {
		if others, ok := strings.CutPrefix(entry, ipc.PortsVariable+"="); ok && others != "" {
			ports = others + ";" + ipc.Setting(address)
		}
	}
	return append(env, ipc.PortsVariable+"="+ports)
}

func (l *Launch) claim(newcomer ipc.Newcomer) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	target := &Target{PID: newcomer.PID, client: newcomer.Client, suspended: true}
	if l.decided || target.describe(l.searching) != nil {
		return false
	}
	if !programOf(target.arguments()).answersTo(l.wanted) {
		if !slices.Contains(l.passed, target.Name) {
			l.passed = append(l.passed, target.Name)
		}
		return false
	}
	l.decided = true
	l.found <- target
	return true
}

// Target waits for the target, which is suspended until it is recorded or closed.
// It returns nil if ctx ends first, or the command and all that it started.
func (l *Launch) Target(ctx context.Context) *Target {
	select {
	case target := <-l.found:
		return target
	case <-ctx.Done():
	case <-l.ended:
		// A script may end just after starting the program in the background.
		select {
		case target := <-l.found:
			return target
		case <-l.resumer.deserted():
		case <-ctx.Done():
		case <-time.After(2 * time.Second):
		}
	}
	l.giveUp()
	return nil
}

func (l *Launch) giveUp() {
	l.stopSearching()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.decided = true
	select {
	case target := <-l.found:
		target.Close()
	default:
	}
}

// Passed returns the names of the .NET processes that were not the target.
func (l *Launch) Passed() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.passed)
}

// Wait waits for the command to end. If ctx ends first, the command has most
// likely had the same Ctrl-C; if it has not ended soon after, it is sent one. If
// it still goes on, Wait returns nil.
func (l *Launch) Wait(ctx context.Context) *os.ProcessState {
	select {
	case <-l.ended:
		return l.command.ProcessState
	case <-ctx.Done():
	}
	for i, patience := range []time.Duration{2 * time.Second, 5 * time.Second} {
		if i > 0 {
			_ = l.command.Process.Signal(os.Interrupt) // Windows has no such signal
		}
		if i > 0 && ipc.Stopped(l.command.Process.Pid) {
			break
		}
		select {
		case <-l.ended:
			return l.command.ProcessState
		case <-time.After(patience):
		}
	}
	return nil
}

// Ended returns how the command ended, or nil if it still runs after a moment.
func (l *Launch) Ended() *os.ProcessState {
	select {
	case <-l.ended:
		return l.command.ProcessState
	case <-time.After(200 * time.Millisecond):
		return nil
	}
}

// Close ends our part. Processes that start later are not left waiting.
func (l *Launch) Close() {
	l.giveUp()
	if l.port != nil {
		_ = l.port.Close()
	}
	if l.resumer == nil || !l.resumer.takeOver() {
		_ = os.RemoveAll(l.dir)
	}
}
