package mono

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/heapsnap/heapsnap/source/internal/scratch"
)

const (
	folderPrefix = "heapsnap-mlpd-"
	pollInterval = 25 * time.Millisecond
	// terminationGrace lets a program act on the Ctrl-C that its terminal gave it too.
	terminationGrace = 2 * time.Second
	// terminationPatience is how long it may then take over SIGTERM.
	terminationPatience = 5 * time.Second
)

// A Launch is a command whose Mono processes each write a log into Dir.
type Launch struct {
	Dir        string
	claim      scratch.Claim // on Dir
	process    *os.Process
	ended      chan struct{}
	abandoned  chan struct{} // closed when Terminate gives up
	unanswered atomic.Int32  // processes that have yet to take a snapshot which is long due
	terminate  sync.Once
	portError  atomic.Pointer[error]
	memory     memoryLog
}

// Start runs a command under the profiler. Unless every is 0, it asks for
// heapshots at that interval.
func Start(command *exec.Cmd, every time.Duration) (*Launch, error) {
	scratch.Sweep(os.TempDir(), folderPrefix+"*", "*"+logExtension)
	dir, err := os.MkdirTemp("", folderPrefix)
	if err != nil {
		return nil, fmt.Errorf("cannot make a folder for the profiler's log; set TMPDIR to one that is writable: %w", err)
	}
	claim := scratch.Hold(dir)
	if err = addProfiler(command, dir, every > 0); err == nil {
		err = start(command)
	}
	if err != nil {
		claim.Release()
		return nil, errors.Join(err, os.Remove(dir))
	}
	launch := &Launch{Dir: dir, process: command.Process, ended: make(chan struct{}), abandoned: make(chan struct{})}
	launch.claim = claim
	launch.memory.samples = make(map[int][]sample)
	go func() {
		_ = command.Wait() // ProcessState says how it ended
		close(launch.ended)
	}()
	go launch.serveProcesses(every)
	return launch, nil
}

func start(command *exec.Cmd) error {
	command.WaitDelay = time.Second // a process that it left behind may hold its streams
	err := command.Start()
	switch {
	case err == nil:
		return nil
	case errors.Is(err, exec.ErrNotFound) && command.Args[0] == "mono":
		return errors.New("cannot run mono: it is not in PATH; install it (on Debian and Ubuntu the packages mono-runtime-sgen and libmono-profiler)")
	case filepath.Ext(command.Args[0]) == ".exe":
		return fmt.Errorf("cannot run %[1]s; for an assembly, write -- mono %[1]s: %[2]w", command.Args[0], err)
	}
	return fmt.Errorf("cannot run %s; check the command after --: %w", command.Args[0], err)
}

// Wait waits until the command has ended, or Terminate has given up.
func (l *Launch) Wait() {
	select {
	case <-l.ended:
	case <-l.abandoned:
	}
}

// runsOn waits, and reports whether the command is still worth waiting for then.
func (l *Launch) runsOn(wait time.Duration) bool {
	select {
	case <-l.ended:
		return false
	case <-l.abandoned:
		return false
	case <-time.After(wait):
		return true
	}
}

// HasEnded reports whether the command has ended.
func (l *Launch) HasEnded() bool {
	select {
	case <-l.ended:
		return true
	default:
		return false
	}
}

// Terminate asks the command to end, unless it soon does by itself. If it goes on
// all the same, as a stopped process does, every wait for it ends.
func (l *Launch) Terminate() {
	l.terminate.Do(func() {
		if l.runsOn(terminationGrace) && l.process.Signal(syscall.SIGTERM) != nil {
			_ = l.process.Kill() // Windows has no signals; elsewhere it has just ended
		}
		if l.runsOn(terminationPatience) {
			close(l.abandoned)
		}
	})
}

// Close removes the logs.
func (l *Launch) Close() error {
	defer l.claim.Release()
	return os.RemoveAll(l.Dir)
}

// Logs returns the paths of the logs so far.
func (l *Launch) Logs() []string {
	entries, _ := os.ReadDir(l.Dir) // no folder, no logs
	paths := make([]string, len(entries))
	for i, entry := range entries {
		paths[i] = filepath.Join(l.Dir, entry.Name())
	}
	return paths
}

// AwaitLog waits for a log and returns the main one so far: the command's own, or
// else the last to be written. It returns "" if the command ends without any.
func (l *Launch) AwaitLog() string {
	for len(l.Logs()) == 0 && l.runsOn(pollInterval) {
		continue
	}
	var main string
	var latest time.Time
	for _, path := range l.Logs() {
		if filepath.Base(path) == strconv.Itoa(l.process.Pid)+logExtension {
			return path
		}
		if info, err := os.Stat(path); err == nil && !info.ModTime().Before(latest) {
			main, latest = path, info.ModTime()
		}
	}
	return main
}

// Follow opens a log so that reading waits for more until the command has ended.
func (l *Launch) Follow(path string) (io.ReadCloser, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	return follower{file, l}, nil
}

type follower struct {
	io.ReadCloser
	launch *Launch
}

func (f follower) Read(p []byte) (int, error) {
	for final := false; ; final = !f.launch.runsOn(pollInterval) {
		n, err := f.ReadCloser.Read(p)
		if final || !errors.Is(err, io.EOF) {
			return n, err
		}
	}
}
