package main

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

var errNoOutput = errors.New("no output file is named; add -o FILE")

// newFileMode is the mode of a new file, before the umask.
const newFileMode fs.FileMode = 0o666

// writeFile makes a file that appears whole or not at all, and that replaces
// none of the inputs.
func (a *app) writeFile(path string, inputs []string, write func(io.Writer) error) error {
	if err := a.checkOutput(path, inputs); err != nil {
		return err
	}
	if path == "-" {
		return write(a.stdout)
	}
	info, err := os.Stat(path)
	switch {
	case err == nil && info.IsDir():
		return fmt.Errorf("%s is a folder; name a file with -o", path)
	case err == nil && !info.Mode().IsRegular(): // a device or a pipe cannot be replaced
		return createAndWrite(path, write)
	}
	mode := newFileMode
	if err == nil { // a private file stays private
		mode = info.Mode().Perm()
	}
	return a.replace(path, func(temporary string) error {
		file, err := a.pending.createFile(temporary, mode)
		if err != nil {
			return err
		}
		return writeAndClose(file, write)
	})
}

// writeFolder is writeFile for a folder, which must not exist or be empty.
func (a *app) writeFolder(path string, inputs []string, write func(folder string) error) error {
	if err := a.checkOutput(path, inputs); err != nil {
		return err
	}
	entries, err := os.ReadDir(path)
	if path == "-" || len(entries) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s is not a new or empty folder; name another with -o", path)
	}
	build := func(temporary string) error {
		if err := a.pending.createFolder(temporary); err != nil {
			return err
		}
		return write(temporary)
	}
	if err == nil {
		return a.fill(path, build)
	}
	return a.replace(filepath.Clean(path), build)
}

// fill builds a folder inside an empty one, and moves its files up. The empty one
// cannot be replaced: it may be the working folder, or a mount point.
func (a *app) fill(folder string, build func(temporary string) error) error {
	temporary := temporaryIn(folder)
	if err := build(temporary); err != nil {
		return withFinalName(err, temporary, folder)
	}
	return a.pending.unlessDiscarded(func() error {
		entries, err := os.ReadDir(temporary)
		for _, entry := range entries {
			if err == nil {
				err = os.Rename(filepath.Join(temporary, entry.Name()), filepath.Join(folder, entry.Name()))
			}
		}
		return err
	})
}

// checkOutput refuses an output that is an input. The input "" is standard input.
func (a *app) checkOutput(path string, inputs []string) error {
	if path == "" {
		return errNoOutput
	}
	if _, err := os.Stat(filepath.Dir(filepath.Clean(path))); err != nil {
		return fmt.Errorf("cannot write %s: its folder does not exist; create it, or name another with -o", path)
	}
	if existing, err := os.Stat(path); err == nil {
		for _, input := range inputs {
			if info, err := a.statInput(input); err == nil && os.SameFile(info, existing) {
				return fmt.Errorf("%s is the input; name another file with -o", path)
			}
		}
	}
	return nil
}

func (a *app) statInput(path string) (fs.FileInfo, error) {
	if file, ok := a.stdin.(*os.File); ok && path == "" {
		return file.Stat()
	}
	return os.Stat(path)
}

// replace builds something under a temporary name beside path, then renames it.
func (a *app) replace(path string, build func(temporary string) error) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	temporary := temporaryIn(filepath.Dir(path))
	if err := build(temporary); err != nil {
		return withFinalName(err, temporary, path)
	}
	return a.pending.unlessDiscarded(func() error { return os.Rename(temporary, path) })
}

func temporaryIn(folder string) string {
	return filepath.Join(folder, ".heapsnap-"+rand.Text()[:10]+".part")
}

// withFinalName keeps a temporary name out of an error.
func withFinalName(err error, temporary, path string) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok && failed.Path == temporary {
		return fmt.Errorf("cannot write %s: %w", path, failed.Err)
	}
	return err
}

func createAndWrite(path string, write func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, newFileMode)
	if err != nil {
		return err
	}
	return writeAndClose(file, write)
}

func writeAndClose(file *os.File, write func(io.Writer) error) error {
	buffered := bufio.NewWriterSize(file, 1<<16)
	err := write(buffered)
	if err == nil {
		err = buffered.Flush()
	}
	if closeErr := file.Close(); err == nil {
		err = closeErr
	}
	return err
}
