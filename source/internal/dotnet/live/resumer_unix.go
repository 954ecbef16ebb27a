//go:build unix

package live

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/heapsnap/heapsnap/source/internal/dotnet/ipc"
)

// A resumer takes our port over when we have finished with it.
//
// Every descendant of a launched command inherits the order to wait at that port,
// and would wait for ever if nobody answered. The descendants also inherit the end
// of a pipe, and when the last of them has closed it, the resumer ends too.
//
// In a program that has called EnableResumer, the resumer is a second copy of the
// program, which stays even if we exit or are killed. In any other it is a
// goroutine, which lasts only as long as the program.
type resumer struct {
	ours   *os.File // closes when we go
	theirs *os.File // the descendants' end, until the command has it
	gone   chan struct{}
	ended  chan struct{}
}

const (
	// resumerName is the copy's only argument, and so shows in a list of processes.
	resumerName = "heapsnap-resumer"
	// addressVariable gives the copy the port's address.
	addressVariable = "HEAPSNAP_RESUMER_PORT"
	// firstExtraDescriptor is where a process finds the first of exec.Cmd.ExtraFiles.
	firstExtraDescriptor = 3
	// familyDescriptor is above the descriptors that shell scripts use.
	familyDescriptor = 23
)

// mayCopyProgram is set once we know that a copy of this program would become a
// resumer, and not do the program's work a second time.
var mayCopyProgram atomic.Bool

// EnableResumer lets Start run a copy of this program as its resumer. In that
// copy it does the resumer's work, and exits.
func EnableResumer() {
	address := os.Getenv(addressVariable)
	if address != "" && len(os.Args) == 2 && os.Args[1] == resumerName {
		descendants := os.NewFile(firstExtraDescriptor, "descendants")
		resume(address, os.Stdin, func() { waitForClose(descendants) })
		os.Exit(0)
	}
	mayCopyProgram.Store(true)
}

// resume waits for the recorder to go, and then answers at the port until the
// descendants have gone too.
func resume(address string, recorder *os.File, waitForDescendants func()) {
	waitForClose(recorder)
	if port, err := ipc.OpenPort(address, nil); err == nil {
		waitForDescendants()
		_ = port.Close()
	}
	_ = os.Remove(filepath.Dir(address))
}

// waitForClose returns when every process has closed the other end of a pipe.
func waitForClose(pipe *os.File) {
	_, _ = io.Copy(io.Discard, pipe)
	_ = pipe.Close()
}

func startResumer(address string, command *exec.Cmd) (*resumer, error) {
	recorder, ours, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	descendants, theirs, err := os.Pipe()
	if err != nil {
		closeFiles(recorder, ours)
		return nil, err
	}
	r := &resumer{ours: ours, theirs: theirs, gone: make(chan struct{}), ended: make(chan struct{})}
	if mayCopyProgram.Load() {
		err = r.runAsProcess(address, recorder, descendants)
	} else {
		r.runAsGoroutine(address, recorder)
	}
	if err != nil {
		closeFiles(ours, descendants, theirs)
		return nil, err
	}
	go func() {
		waitForClose(descendants)
		close(r.gone)
	}()
	for len(command.ExtraFiles) < familyDescriptor-firstExtraDescriptor {
		command.ExtraFiles = append(command.ExtraFiles, nil)
	}
	command.ExtraFiles = append(command.ExtraFiles, theirs)
	return r, nil
}

func (r *resumer) runAsProcess(address string, recorder, descendants *os.File) error {
	defer closeFiles(recorder) // the process has its own
	self, err := os.Executable()
	if err != nil {
		return err
	}
	// The copy keeps our name, since some programs choose what to do by it.
	process := &exec.Cmd{
		Path: self, Args: []string{os.Args[0], resumerName}, Dir: "/",
		Env:   append(os.Environ(), addressVariable+"="+address),
		Stdin: recorder, ExtraFiles: []*os.File{descendants}, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := process.Start(); err != nil {
		return err
	}
	go func() {
		_ = process.Wait()
		close(r.ended)
	}()
	return nil
}

func (r *resumer) runAsGoroutine(address string, recorder *os.File) {
	go func() {
		resume(address, recorder, func() { <-r.gone })
		close(r.ended)
	}()
}

func closeFiles(files ...*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}

func (r *resumer) commandStarted() { _ = r.theirs.Close() }

// deserted is closed once the command and its descendants have ended.
func (r *resumer) deserted() <-chan struct{} { return r.gone }

// takeOver hands the port over, and reports whether the resumer is staying.
func (r *resumer) takeOver() bool {
	_ = r.ours.Close()
	select {
	case <-r.ended:
		return false
	case <-time.After(200 * time.Millisecond):
		return true
	}
}
