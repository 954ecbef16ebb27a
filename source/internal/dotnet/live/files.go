package live

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Executable returns the path of the process's program, as the process knows it.
func (t *Target) Executable() string {
	if path := executableOf(t.PID); path != "" {
		return path
	}
	if args := t.arguments(); len(args) > 0 {
		return args[0]
	}
	return ""
}

// Open opens a regular file by the absolute path that the process knows it by.
func (t *Target) Open(path string) (*os.File, error) {
	if !filepath.IsAbs(path) {
		return nil, fs.ErrNotExist
	}
	stat, open := os.Stat, os.OpenFile
	if t.root != nil {
		stat, open, path = t.root.Stat, t.root.OpenFile, "."+path
	}
	// Opening a pipe or a device could block, or do harm.
	info, err := stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	return open(path, os.O_RDONLY|openWithoutBlocking, 0)
}
