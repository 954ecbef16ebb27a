// Package browsertest tries heapsnap's HTML pages in Chromium. It builds the
// command, has it write a page, and uses the page with a pointer and a keyboard.
//
// It is a module of its own, so that the libraries that drive the browser are no
// dependency of heapsnap. Run it with make test, or with go test in this folder.
package browsertest

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/heapsnap/heapsnap/snapshot"
)

// A workspace is a folder with a built heapsnap, and the files for it to read.
type workspace struct{ folder string }

// The suffix is for Windows, and does no harm elsewhere.
const binaryName = "heapsnap.exe"

func newWorkspace(t *testing.T) workspace {
	t.Helper()
	w := workspace{t.TempDir()}
	build := exec.Command("go", "build", "-o", filepath.Join(w.folder, binaryName), "./cmd/heapsnap")
	build.Dir = ".."
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("cannot build heapsnap: %v\n%s", err, output)
	}
	return w
}

// save writes a heap as a .heapsnap file.
func (w workspace) save(t *testing.T, name string, heap snapshot.Stream) {
	t.Helper()
	var file bytes.Buffer
	writer := snapshot.NewWriter(&file)
	if err := heap.Send(t.Context(), writer); err != nil {
		t.Fatal(err)
	}
	if err := writer.Close(); err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(w.folder, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, file.Bytes(), 0o666); err != nil {
		t.Fatal(err)
	}
}

// page runs a heapsnap command with --format html, and returns what it prints.
func (w workspace) page(t *testing.T, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	command := exec.Command(filepath.Join(w.folder, binaryName), append(args, "--format", "html")...)
	command.Dir, command.Stderr = w.folder, &stderr
	page, err := command.Output()
	if err != nil {
		t.Fatalf("heapsnap %q: %v\n%s", args, err, &stderr)
	}
	return string(page)
}
