package main

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/heapsnap/heapsnap/snapshot"
)

// record writes what produce sends straight to a file, so that a recording that
// is cut short keeps what it had. An existing file stays as it is until the
// first record comes. From here on Ctrl-C cancels the command's context and
// waits, so produce must end when that does.
//
// The summary is nil only if nothing was written.
func (a *app) record(path string, produce func(snapshot.Sink) error) (*snapshot.Summary, error) {
	if err := a.checkRecordingPath(path, nil); err != nil {
		return nil, err
	}
	a.finishesOnInterrupt.Store(true)
	file := &recording{path: path}
	err := produce(a.filtered(file))
	if file.writer == nil {
		if err == nil {
			err = errors.New("nothing was recorded")
		}
		return nil, err
	}
	if closeErr := file.close(err); err == nil {
		err = closeErr
	}
	return &file.summary, err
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

// A recording is a Sink that creates its file at the first record.
type recording struct {
	path string
	file io.Closer
	summarizingWriter
}

func (r *recording) Write(record snapshot.Record) error {
	if r.writer == nil {
		file, err := os.Create(r.path)
		if err != nil {
			return fmt.Errorf("cannot record: %w", err)
		}
		r.file, r.writer = file, snapshot.NewWriter(file)
	}
	return r.summarizingWriter.Write(record)
}

// close ends the file. After a failure it first marks the file as cut off, so
// that it never passes for a whole recording.
func (r *recording) close(failure error) error {
	if failure != nil {
		_ = r.writer.Write(snapshot.Loss{Kind: snapshot.LossCutOff, Text: "the recording was cut short"}) // the writer may be what failed
	}
	err := r.writer.Close()
	if closeErr := r.file.Close(); err == nil {
		err = closeErr
	}
	return err
}
