//go:build unix

package main

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
)

func TestReplacedFileStaysPrivate(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out")
	err := errors.Join(os.WriteFile(path, []byte("old"), 0o600), new(app).writeFile(path, nil, func(w io.Writer) error {
		_, err := io.WriteString(w, "newer")
		return err
	}))
	info, statErr := os.Stat(path)
	if err = errors.Join(err, statErr); err != nil {
		t.Fatal(err)
	}
	if info.Mode() != 0o600 || info.Size() != int64(len("newer")) {
		t.Errorf("the file has mode %v and %d bytes", info.Mode(), info.Size())
	}
}

func TestEmptyFolderIsFilledInPlace(t *testing.T) {
	for _, path := range []string{".", "../empty", "../link"} {
		for _, failure := range []error{nil, io.ErrShortWrite} {
			folder := filepath.Join(t.TempDir(), "empty")
			if err := errors.Join(os.Mkdir(folder, 0o700), os.Symlink("empty", filepath.Join(folder, "..", "link"))); err != nil {
				t.Fatal(err)
			}
			t.Chdir(folder)
			a := new(app)
			err := a.writeFolder(path, nil, func(to string) error {
				return errors.Join(os.WriteFile(filepath.Join(to, "table"), nil, 0o666), failure)
			})
			a.pending.discard(func() {})
			entries, readErr := os.ReadDir(path)
			filled := len(entries) == 1 && entries[0].Name() == "table"
			if !errors.Is(err, failure) || readErr != nil || failure == nil && !filled || failure != nil && len(entries) > 0 {
				t.Errorf("%s: got %v, want %v; it holds %v (%v)", path, err, failure, entries, readErr)
			}
		}
	}
}

// Ctrl-C discards the files while the command goes on, so it can come between any two steps.
func TestNothingIsWrittenAfterAnInterrupt(t *testing.T) {
	for _, early := range []bool{true, false} {
		for _, output := range []string{"file", "new folder", "empty folder"} {
			folder, a := t.TempDir(), new(app)
			interrupt := func() { a.pending.discard(func() {}) }
			// This folder is as one that is half removed when the command comes to rename it.
			halfRemoved := func(to string) error {
				interrupt()
				t.Cleanup(func() { _ = os.RemoveAll(to) })
				return errors.Join(os.Mkdir(to, 0o777), os.WriteFile(filepath.Join(to, "out"), nil, 0o666))
			}
			if early {
				interrupt()
			}
			var err error
			switch path := filepath.Join(folder, "out"); output {
			case "file":
				err = a.writeFile(path, nil, func(io.Writer) error { interrupt(); return nil })
			case "new folder":
				err = a.writeFolder(path, nil, halfRemoved)
			default:
				err = a.writeFolder(folder, nil, halfRemoved)
			}
			left, _ := os.ReadDir(folder)
			if _, statErr := os.Stat(filepath.Join(folder, "out")); err == nil || statErr == nil || early && len(left) > 0 {
				t.Errorf("%s, interrupted before it began: %v: got %v, and left %v", output, early, err, left)
			}
		}
	}
}
