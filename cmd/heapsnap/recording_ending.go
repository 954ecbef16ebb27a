package main

import (
	"context"
	"io"
	"os"
	"strings"

	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/phrase"
	"github.com/heapsnap/heapsnap/snapshot"
)

// programEnding returns how a program ended.
func programEnding(state *os.ProcessState) snapshot.Ending {
	if state.Exited() {
		return snapshot.Ending{Kind: snapshot.EndingExited, ExitCode: int64(state.ExitCode())}
	}
	return snapshot.Ending{Kind: snapshot.EndingKilled, Signal: strings.TrimPrefix(state.String(), "signal: ")}
}

// endingOf returns how the recording of a launched program ended. To die of the
// user's Ctrl-C is no failure. The state is nil while the program runs.
func endingOf(ctx context.Context, state *os.ProcessState) snapshot.Ending {
	switch {
	case ctx.Err() != nil:
		return snapshot.Ending{Kind: snapshot.EndingInterrupted}
	case state == nil:
		return snapshot.Ending{Kind: snapshot.EndingDetached}
	}
	return programEnding(state)
}

// writeEnding stores how a recording ended. A program that failed did not do all
// that it was recorded for, so its recording is incomplete.
func writeEnding(to snapshot.Sink, ending snapshot.Ending) error {
	recorder := snapshot.NewRecorder(to)
	recorder.Describe(snapshot.Origin{Ending: ending})
	if ending.Failed() {
		recorder.Loss(snapshot.LossCutOff, phrase.Ending(ending)+", so the recording is not of a whole run")
	}
	return recorder.Flush()
}

// amendEnding stores an ending in a recording that was closed while its program ran
// on. It leaves alone a file that someone has moved or changed since.
func (a *app) amendEnding(r *recording, ending snapshot.Ending) error {
	now, err := os.Stat(r.path)
	untouched := err == nil && r.written != nil && os.SameFile(now, r.written) && now.ModTime().Equal(r.written.ModTime())
	if r.keptOld || !untouched || !now.Mode().IsRegular() {
		return nil
	}
	return a.writeFile(r.path, nil, func(w io.Writer) error {
		file, err := os.Open(r.path)
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }() // it was only read
		writer := snapshot.NewWriter(w)
		if err := snapshot.NewReader(file).Send(context.Background(), writer); err != nil {
			return err
		}
		if err := writeEnding(writer, ending); err != nil {
			return err
		}
		return writer.Close()
	})
}
