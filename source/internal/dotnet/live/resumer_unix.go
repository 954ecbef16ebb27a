//go:build unix

package live

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/heapsnap/heapsnap/source/internal/dotnet/ipc"
)

// A resumer is a second copy of this program, which outlives it.
//
// Every descendant of a launched command inherits the order to wait at our port,
// and would wait for ever once we had gone, or been killed. So the resumer takes
// the port over then. The descendants also inherit the end of a pipe, and when
// the last of them has closed it, the resumer ends too.
type resumer struct {
	ours   *os.File // closes when we go
	theirs *os.File // the descendants' end, until the command has it
	gone   chan struct{}
	ended  chan struct{}
}

const (
	resumerName = "heapsnap-resumer"
	// familyDescriptor is above the descriptors that shell scripts use.
	familyDescriptor = 23
)

func init() {
	if len(os.Args) == 2 && os.Args[0] == resumerName {
		resume(os.Args[1], os.Stdin, os.NewFile(3, "descendants"))
		os.Exit(0)
	}
}

func resume(address string, recorder, descendants io.Reader) {
	_, _ = io.Copy(io.Discard, recorder)
	if port, err := ipc.OpenPort(address, nil); err == nil {
		_, _ = io.Copy(io.Discard, descendants)
		_ = port.Close()
	}
	_ = os.Remove(filepath.Dir(address))
}

func startResumer(address string, command *exec.Cmd) (*resumer, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	recorder, ours, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer func() { _ = recorder.Close() }()
	descendants, theirs, err := os.Pipe()
	if err != nil {
		_ = ours.Close()
		return nil, err
	}
	r := &resumer{ours: ours, theirs: theirs, gone: make(chan struct{}), ended: make(chan struct{})}
	process := &exec.Cmd{
		Path: self, Args: []string{resumerName, address}, Dir: "/",
		Stdin: recorder, ExtraFiles: []*os.File{descendants}, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	err = process.Start()
	go func() {
		_, _ = io.Copy(io.Discard, descendants)
		_ = descendants.Close()
		close(r.gone)
	}()
	if err != nil {
		_ = ours.Close()
		_ = theirs.Close()
		return nil, err
	}
	go func() {
		_ = process.Wait()
		close(r.ended)
	}()
	for len(command.ExtraFiles) < familyDescriptor-3 {
		command.ExtraFiles = append(command.ExtraFiles, nil)
	}
	command.ExtraFiles = append(command.ExtraFiles, theirs)
	return r, nil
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
