package source

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync/atomic"

	"github.com/heapsnap/heapsnap/internal/limit"
)

// A volume is an outermost input: a file, a pipe or standard input. It keeps
// the accounts and the temporary file for all that is nested inside, and stays
// open until the search and every Input have released it.
type volume struct {
	path     string
	reader   io.Reader
	file     *os.File // nil for a reader that is not ours to close
	size     int64    // 0 if unknown
	progress func(done, total int64)

	users    atomic.Int32
	read     atomic.Int64
	unpacked atomic.Int64
	members  int

	spool     *os.File
	spoolSize int64
}

// openVolume opens a path, or standard input for "".
func openVolume(path string, opts Options) (*volume, error) {
	v := &volume{path: path, reader: opts.Stdin, progress: opts.Progress}
	if path != "" {
		file, err := os.Open(path)
		if err != nil {
			return nil, withoutPath(err)
		}
		v.reader, v.file = file, file
	} else if v.reader == nil {
		v.reader = os.Stdin
	}
	v.users.Store(1)
	return v, nil
}

// withoutPath drops the operation and path from an error that follows a name.
func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// contents returns the volume's own bytes. Standard input that was redirected
// from a file is as good as the file.
func (v *volume) contents() blob {
	if file, ok := v.reader.(*os.File); ok {
		info, statErr := file.Stat()
		start, seekErr := file.Seek(0, io.SeekCurrent)
		if statErr == nil && seekErr == nil && info.Mode().IsRegular() && info.Size() > start {
			v.size = info.Size() - start
			return blob{section: io.NewSectionReader(meteredFile{file, v}, start, v.size)}
		}
	}
	return blob{pipe: meteredPipe{v}}
}

func (v *volume) release() error {
	if v.users.Add(-1) != 0 {
		return nil
	}
	if v.spool != nil {
		_ = v.spool.Close()
		_ = os.Remove(v.spool.Name())
	}
	if v.file != nil {
		return v.file.Close()
	}
	return nil
}

func (v *volume) countRead(n int) {
	done := v.read.Add(int64(n))
	if v.size > 0 {
		done = min(done, v.size) // heads are read twice
	}
	if v.progress != nil && n > 0 && v.users.Load() > 0 {
		v.progress(done, v.size)
	}
}

// A limitError is a refusal to go on, which no partial answer may hide.
type limitError string

func (e limitError) Error() string { return string(e) }

func (v *volume) countUnpacked(n int) error {
	packed := v.size
	if packed == 0 {
		packed = v.read.Load()
	}
	if v.unpacked.Add(int64(n)) > limit.FreeExpansion+limit.Expansion*packed {
		return limitError(fmt.Sprintf("unpacks to more than %d GiB and %d times its size, which is the limit; if you trust it, unpack it first",
			limit.FreeExpansion>>30, limit.Expansion))
	}
	return nil
}

func (v *volume) countMembers(n int) error {
	v.members += n
	if v.members > limit.Members {
		return limitError(fmt.Sprintf("holds more than %d files, which is the limit; unpack the capture first", limit.Members))
	}
	return nil
}

// keep copies a stream to the temporary file, where it can be read at any
// offset. If reading fails, it returns what there was, and the error.
func (v *volume) keep(r io.Reader) (*io.SectionReader, error) {
	start := v.spoolSize
	_, err := io.Copy(spoolWriter{v}, r)
	return io.NewSectionReader(v.spool, start, v.spoolSize-start), err
}

type spoolWriter struct{ *volume }

func (w spoolWriter) Write(p []byte) (n int, err error) {
	if w.spool == nil {
		if w.spool, err = os.CreateTemp("", "heapsnap-*"); err == nil {
			// Where an open file can be removed, not even a kill leaves it behind.
			_ = os.Remove(w.spool.Name())
		}
	}
	switch {
	case err != nil:
	case bytes.Count(p, []byte{0}) == len(p): // most of a dump is zeros, which a hole holds for free
		n, err = len(p), w.spool.Truncate(w.spoolSize+int64(len(p)))
	default:
		n, err = w.spool.WriteAt(p, w.spoolSize)
	}
	w.spoolSize += int64(n)
	if err != nil {
		return n, limitError(fmt.Sprintf("needs a temporary file (%v); set TMPDIR to a folder with room, or unpack it first", err))
	}
	return n, nil
}

type meteredFile struct {
	file   *os.File
	volume *volume
}

func (m meteredFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := m.file.ReadAt(p, offset)
	m.volume.countRead(n)
	return n, err
}

type meteredPipe struct{ volume *volume }

func (m meteredPipe) Read(p []byte) (int, error) {
	n, err := m.volume.reader.Read(p)
	m.volume.countRead(n)
	return n, err
}
