// Package browsertest tries heapsnap's HTML pages in Chromium and in Firefox. It builds
// the command, has it write a page, and uses the page with a pointer and a keyboard.
//
// It is a module of its own, so that the libraries that drive the browsers are no
// dependency of heapsnap. Run it with make test, or with go test in this folder.
package browsertest

import (
	"bytes"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

// A workspace is a folder with a built heapsnap, the files for it to read, and its pages.
type workspace struct {
	folder string
	pages  map[string]string // from a command line to the page's URL
}

// The suffix is for Windows, and does no harm elsewhere.
const binaryName = "heapsnap.exe"

func newWorkspace(t *testing.T) workspace {
	t.Helper()
	w := workspace{t.TempDir(), make(map[string]string)}
	build := exec.Command("go", "build", "-o", filepath.Join(w.folder, binaryName), "./cmd/heapsnap")
	build.Dir = ".."
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("cannot build heapsnap: %v\n%s", err, output)
	}
	return w
}

func (w workspace) write(t *testing.T, name string, data []byte) (path string) {
	t.Helper()
	path = filepath.Join(w.folder, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, data, 0o666); err != nil {
		t.Fatal(err)
	}
	return path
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
	w.write(t, name, file.Bytes())
}

// sketch writes the heaps of a heaptest.Sketch as a .heapsnap file.
func (w workspace) sketch(t *testing.T, name, text string) {
	t.Helper()
	file, err := heaptest.Sketch(text)
	if err != nil {
		t.Fatal(err)
	}
	w.write(t, name, file)
}

// run runs heapsnap, and returns what it prints. An incomplete input is no failure.
func (w workspace) run(t *testing.T, args ...string) string {
	t.Helper()
	const exitIncomplete = 3
	var stderr bytes.Buffer
	command := exec.Command(filepath.Join(w.folder, binaryName), args...)
	command.Dir, command.Stderr = w.folder, &stderr
	output, err := command.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || exit.ExitCode() != exitIncomplete) {
		t.Fatalf("heapsnap %q: %v\n%s", args, err, &stderr)
	}
	return string(output)
}

// page returns the URL of what a command writes with --format html. It runs each command once.
func (w workspace) page(t *testing.T, args ...string) string {
	t.Helper()
	line := strings.Join(args, " ")
	if w.pages[line] == "" {
		page := w.run(t, append(args, "--format", "html")...)
		w.pages[line] = fileURL(w.write(t, fmt.Sprintf("page%d.html", len(w.pages)), []byte(page)))
	}
	return w.pages[line]
}

func fileURL(path string) string {
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String()
}
