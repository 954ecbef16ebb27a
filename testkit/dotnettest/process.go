package dotnettest

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heapsnap/heapsnap/snapshot"
)

// patience is how long a test waits for a line before it calls the program hung.
const patience = 2 * time.Minute

// A Process is a command that the test started, and that runs the workload,
// perhaps inside another program. It is killed when the test ends.
type Process struct {
	*exec.Cmd
	// Input is the command's standard input. Closing it ends the workload.
	Input io.WriteCloser
	// PID is the workload's own, once it is ready.
	PID int

	t      testing.TB
	output *os.File
	lines  *bufio.Scanner
	theirs []io.Closer
}

// Prepare connects a command that has not started to the test.
func Prepare(t testing.TB, command *exec.Cmd) *Process {
	t.Helper()
	stdin, input, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	output, stdout, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	command.Stdin, command.Stdout, command.Stderr = stdin, stdout, stdout
	p := &Process{Cmd: command, Input: input, t: t, output: output, lines: bufio.NewScanner(output), theirs: []io.Closer{stdin, stdout}}
	t.Cleanup(func() {
		_ = input.Close()
		_ = output.Close()
		if command.Process != nil {
			_ = command.Process.Kill() // it may have ended
			_, _ = command.Process.Wait()
		}
	})
	return p
}

// Spawn starts a command.
func Spawn(t testing.TB, command *exec.Cmd) *Process {
	t.Helper()
	p := Prepare(t, command)
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	for _, end := range p.theirs {
		end.Close()
	}
	return p
}

// Start starts the workload, and waits until it has done the steps.
func (r Runtime) Start(t testing.TB, steps ...string) *Process {
	t.Helper()
	return Spawn(t, r.Command(t, steps...)).Ready()
}

// Ready waits until the workload has done the steps of its arguments.
func (p *Process) Ready() *Process {
	p.t.Helper()
	lines := p.Until("ready ")
	if _, err := fmt.Sscanf(lines[len(lines)-1], "ready %d", &p.PID); err != nil {
		p.t.Fatal(err)
	}
	return p
}

// Until returns the lines of output and error up to one that holds some text.
func (p *Process) Until(text string) (lines []string) {
	p.t.Helper()
	for _ = p.output.SetReadDeadline(time.Now().Add(patience)); p.lines.Scan(); {
		if lines = append(lines, p.lines.Text()); strings.Contains(p.lines.Text(), text) {
			return lines
		}
	}
	p.t.Fatalf("no line holds %q (%v):\n%s", text, p.lines.Err(), strings.Join(lines, "\n"))
	return nil
}

// Finish returns the rest of the output, and the command's exit code.
func (p *Process) Finish() (output string, code int) {
	p.t.Helper()
	for _ = p.output.SetReadDeadline(time.Now().Add(patience)); p.lines.Scan(); {
		output += p.lines.Text() + "\n"
	}
	if err := p.lines.Err(); err != nil {
		p.t.Fatalf("%v:\n%s", err, output)
	}
	_ = p.Wait() // the code tells
	return output, p.ProcessState.ExitCode()
}

// Do makes the workload do steps, and returns what it prints.
func (p *Process) Do(steps ...string) (lines []string) {
	p.t.Helper()
	for _, step := range steps {
		fmt.Fprintln(p.Input, step)
		said := p.Until("done")
		lines = append(lines, said[:len(said)-1]...)
	}
	return lines
}

// Figures is the runtime's account of its latest collection.
type Figures struct {
	Footprint, Free uint64
	Collections     int
	Server          bool
}

// Figures asks the runtime.
func (p *Process) Figures() (f Figures) {
	p.t.Helper()
	lines := p.Do("figures")
	if _, err := fmt.Sscanf(lines[len(lines)-1], "figures %d %d %d %t", &f.Footprint, &f.Free, &f.Collections, &f.Server); err != nil {
		p.t.Fatal(err)
	}
	return f
}

// Memory is the runtime's account of the memory around its latest collection.
type Memory struct {
	Committed, Footprint, Free  uint64
	FootprintBefore, FreeBefore uint64
}

// Memory asks the runtime.
func (p *Process) Memory() (m Memory) {
	p.t.Helper()
	lines := p.Do("memory")
	if _, err := fmt.Sscanf(lines[len(lines)-1], "memory %d %d %d %d %d", &m.Committed, &m.Footprint, &m.Free, &m.FootprintBefore, &m.FreeBefore); err != nil {
		p.t.Fatal(err)
	}
	return m
}

// Pinned reads the lines of the workload's ledger, and returns by address the
// objects that are still pinned for these purposes.
func Pinned(ledger []string, purposes ...string) (objects []snapshot.Address) {
	// The ledger has the address of the data. Arrays have 16 bytes before it.
	headers := map[string]uint64{"Literal": 12, "Computed": 12, "Bare": 8}
	for _, line := range ledger {
		var purpose string
		var handle, data uint64
		var since, until int
		_, err := fmt.Sscanf(line, "pin %s %d %v %d %d", &purpose, &handle, &data, &since, &until)
		if err != nil || until >= 0 || !slices.Contains(purposes, purpose) {
			continue
		}
		header, special := headers[purpose]
		if !special {
			header = 16
		}
		objects = append(objects, snapshot.Address(data-header))
	}
	slices.Sort(objects)
	return objects
}
