// Command heapsnap says what is pinned in a heap, who pinned it, what keeps it
// alive, what it costs and what to fix first.
//
// This package is flags and wiring, with one file for each command. A command opens
// its input with source, asks analyze its question, and hands the result to report.
// Then app.conclude shows the warnings and chooses the exit code.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
	"github.com/heapsnap/heapsnap/source"
)

// An exitCode is how the process ends. A command that has already explained its
// failure returns one as its error, so that nothing more is printed.
type exitCode int

const (
	exitDone        exitCode = 0
	exitFailed      exitCode = 1 // over budget, or corrupt
	exitUsage       exitCode = 2 // or input that cannot be read
	exitIncomplete  exitCode = 3
	exitInterrupted exitCode = 130
)

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

// gcPercent has Go collect sooner than usual. That is cheap, since the large
// arrays hold no pointers, and it keeps the peak near the size of the heap read.
const gcPercent = 40

func main() {
	source.EnableDotnetResumer()
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	app := &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, memory: newMemoryGuard()}
	os.Exit(int(app.run(os.Args[1:])))
}

// run returns at once on Ctrl-C, unless the command has asked to finish first.
// A second Ctrl-C ends that too.
func (a *app) run(args []string) exitCode {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	interrupts := make(chan os.Signal, 2)
	signal.Notify(interrupts, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(interrupts, syscall.SIGHUP)
	}
	defer signal.Stop(interrupts)
	defer a.pending.discard(cancel)
	defer a.progress.stop()

	root := a.rootCommand()
	root.SetArgs(maskStdinSpecs(args))
	done := make(chan error, 1)
	go func() { done <- root.ExecuteContext(ctx) }()
	for {
		select {
		case err := <-done:
			return a.exitCodeOf(err)
		case err := <-a.memory.done():
			return a.exitCodeOf(err)
		case <-interrupts:
			wantsToFinish := a.finishesOnInterrupt.Swap(false)
			if !wantsToFinish {
				return exitInterrupted
			}
			cancel()
		}
	}
}

func (a *app) exitCodeOf(err error) exitCode {
	var code exitCode
	switch {
	case err == nil, errors.Is(err, syscall.EPIPE):
		return exitDone
	case errors.As(err, &code):
		return code
	}
	a.progress.stop()
	fmt.Fprintln(a.stderr, "heapsnap:", render.Inert(err.Error()))
	return exitUsage
}
