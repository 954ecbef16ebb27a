package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"syscall"

	"golang.org/x/term"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
	"github.com/heapsnap/heapsnap/snapshot"
)

// app is what every command shares: the standard streams and the common flags.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer

	format      render.Format
	top         rowLimit
	noValues    bool
	library     []string
	nurserySize byteSize
	assemblies  folders

	progress progress
	pending  pendingFiles
	memory   *memoryGuard
	// needsDominators raises the estimate of the memory that a snapshot needs.
	needsDominators bool
	// finishesOnInterrupt makes Ctrl-C cancel the command's context and wait.
	finishesOnInterrupt atomic.Bool
}

// output ends the progress display, and returns where reports go.
func (a *app) output() render.Output {
	a.progress.stop()
	return render.Output{
		Writer: a.stdout,
		Format: a.format,
		Color:  isTerminal(a.stdout) && os.Getenv("NO_COLOR") == "",
		Top:    a.top.rows,
		TopSet: a.top.set,
	}
}

// say tells the user something on standard error.
func (a *app) say(format string, args ...any) {
	a.progress.stop()
	fmt.Fprintln(a.stderr, "heapsnap:", render.Inert(fmt.Sprintf(format, args...)))
}

// conclude ends a command whose report was written with the given error: it
// shows the warnings, and chooses the exit code.
func (a *app) conclude(status analyze.Status, reportErr error) error {
	if reportErr != nil {
		return reportErr
	}
	for _, warning := range status.Warnings {
		a.say("warning: %s", warning)
	}
	if !status.Complete {
		return exitIncomplete
	}
	return nil
}

// unlessPipeClosed is for a command whose exit code is a verdict. Other commands
// exit 0 when their reader goes away, as head does; that must not hide a failure.
func unlessPipeClosed(reportErr error) error {
	if errors.Is(reportErr, syscall.EPIPE) {
		return nil
	}
	return reportErr
}

// filtered applies --no-values to a sink.
func (a *app) filtered(sink snapshot.Sink) snapshot.Sink {
	if a.noValues {
		return snapshot.WithoutValues(sink)
	}
	return sink
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}
