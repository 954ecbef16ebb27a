package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
	"github.com/heapsnap/heapsnap/snapshot"
)

// record writes what produce sends straight to a file, so that a recording that
// is cut short keeps what it had. An existing file stays as it is until the new
// recording has a whole snapshot. From here on Ctrl-C cancels the command's context
// and waits, so produce must end when that does.
//
// The recording is nil only if produce sent nothing.
func (a *app) record(path string, produce func(snapshot.Sink) error) (*recording, error) {
	if err := a.checkRecordingPath(path, nil); err != nil {
		return nil, err
	}
	a.finishesOnInterrupt.Store(true)
	r := &recording{path: path}
	err := produce(a.filtered(r))
	if r.writer == nil {
		return nil, cmp.Or(err, errors.New("nothing was recorded"))
	}
	return r, cmp.Or(err, r.close(err))
}

// checkRecordingPath refuses what cannot take a recording, and a file that is
// among the arguments of the program to record. Call it before that starts.
func (a *app) checkRecordingPath(path string, args []string) error {
	if path == "-" {
		return errors.New("a recording cannot go to standard output; name a file with -o")
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return fmt.Errorf("%s is a folder; name a file with -o", path)
	}
	return a.checkOutput(path, args)
}

// concludeRecording says what was written, and chooses the exit code.
func (a *app) concludeRecording(out render.Output, r *recording, status analyze.Status) error {
	if r.keptOld {
		status.Complete = false
	}
	return a.conclude(status, report.Recorded(out, report.Recording{Status: status, File: r.path, Summary: &r.summary, KeptOld: r.keptOld}))
}

// launchOutput is where a report goes while standard output is a launched program's.
func (a *app) launchOutput() render.Output {
	out := a.output()
	out.Writer, out.Color = a.stderr, false
	return out
}

// A summarizingWriter is a Sink that writes a .heapsnap file and keeps its summary.
type summarizingWriter struct {
	writer  *snapshot.Writer
	summary snapshot.Summary
}

func (w *summarizingWriter) Write(record snapshot.Record) error {
	if err := w.writer.Write(record); err != nil {
		return err
	}
	return w.summary.Write(record)
}

// A recording is a Sink that opens its file at the first record.
type recording struct {
	summarizingWriter
	path    string
	file    *guardedFile
	keptOld bool        // there was no snapshot to replace an earlier file with
	written fs.FileInfo // of the closed file
}

func (r *recording) Write(record snapshot.Record) error {
	if r.writer == nil {
		file, err := openGuarded(r.path)
		if err != nil {
			return fmt.Errorf("cannot record: %w", err)
		}
		r.file, r.writer = file, snapshot.NewWriter(file)
	}
	if err := r.summarizingWriter.Write(record); err != nil {
		return err
	}
	if end, ok := record.(snapshot.SnapshotEnd); ok && end.Incomplete == "" && !end.Shutdown {
		return r.file.replaceOld()
	}
	return nil
}

// close ends the file. After a failure it first marks the file as cut off, so
// that it never passes for a whole recording.
func (r *recording) close(failure error) error {
	if failure != nil {
		_ = r.writer.Write(snapshot.Loss{Kind: snapshot.LossCutOff, Text: "the recording was cut short"}) // the writer may be what failed
	}
	err := r.writer.Close()
	// Mono takes a snapshot at exit even of a program that could not start.
	hasSnapshot := slices.ContainsFunc(r.summary.Snapshots, func(s snapshot.SnapshotSummary) bool { return s.Incomplete == "" })
	if err == nil && hasSnapshot && !r.summary.Origin.Ending.Failed() {
		err = r.file.replaceOld()
	}
	r.keptOld = r.file.waiting != nil
	err = cmp.Or(err, r.file.close())
	r.written, _ = os.Stat(r.path) // without it, the file is never amended
	return err
}

// A guardedFile keeps its old content until replaceOld. What is written before
// then waits in a temporary file.
type guardedFile struct {
	file    *os.File
	waiting *os.File // nil if there is no old content to keep
}

func openGuarded(path string) (*guardedFile, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, newFileMode)
	if err != nil {
		return nil, err
	}
	g := &guardedFile{file: file}
	info, err := file.Stat()
	if err == nil && info.Mode().IsRegular() && info.Size() > 0 {
		g.waiting, err = createScratchFile(filepath.Dir(path))
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return g, nil
}

// createScratchFile prefers a given folder to the temporary one, which may be small.
func createScratchFile(folder string) (*os.File, error) {
	const pattern = ".heapsnap-*.part"
	file, err := os.CreateTemp(folder, pattern)
	if err != nil {
		file, err = os.CreateTemp("", pattern)
	}
	if err == nil {
		_ = os.Remove(file.Name()) // where an open file can be removed, not even a kill leaves it behind
	}
	return file, err
}

func (g *guardedFile) Write(p []byte) (int, error) { return cmp.Or(g.waiting, g.file).Write(p) }

func (g *guardedFile) replaceOld() error {
	if g.waiting == nil {
		return nil
	}
	defer g.dropWaiting()
	if _, err := g.waiting.Seek(0, io.SeekStart); err != nil {
		return err
	}
	if err := g.file.Truncate(0); err != nil {
		return err
	}
	_, err := io.Copy(g.file, g.waiting)
	return err
}

func (g *guardedFile) dropWaiting() {
	if g.waiting != nil {
		_ = g.waiting.Close() // its content is no longer needed
		_ = os.Remove(g.waiting.Name())
		g.waiting = nil
	}
}

func (g *guardedFile) close() error {
	g.dropWaiting()
	return g.file.Close()
}
