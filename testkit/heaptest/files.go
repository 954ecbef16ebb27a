package heaptest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
)

// Repo returns a path inside the module's root folder.
func Repo(t testing.TB, elements ...string) string {
	t.Helper()
	dir, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	for {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return filepath.Join(append([]string{dir}, elements...)...)
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			t.Fatal("the test does not run inside the module")
		}
		dir = parent
	}
}

// Shared returns a path inside the reference captures, which lie beside the
// checkout. It skips the test where they are absent, and under -short.
func Shared(t testing.TB, elements ...string) string {
	t.Helper()
	return besideCheckout(t, "captures", elements)
}

// Case returns a path inside ../shared/cases, which holds inputs that a release
// got wrong. It skips the test as Shared does.
func Case(t testing.TB, elements ...string) string {
	t.Helper()
	return besideCheckout(t, "cases", elements)
}

func besideCheckout(t testing.TB, folder string, elements []string) string {
	t.Helper()
	Slow(t)
	dir := Repo(t, "..", "shared", folder)
	if _, err := os.Stat(dir); err != nil {
		Skip(t, "the reference "+folder+" are not in ../shared/"+folder)
	}
	return filepath.Join(append([]string{dir}, elements...)...)
}

// ReadFile returns a file's contents, unpacked if its name ends in ".zst".
func ReadFile(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if !strings.HasSuffix(path, ".zst") {
		return data
	}
	decoder, err := zstd.NewReader(nil)
	if err != nil {
		t.Fatal(err)
	}
	defer decoder.Close()
	if data, err = decoder.DecodeAll(data, nil); err != nil {
		t.Fatalf("%s: %v", path, err)
	}
	return data
}

// Missing ends a test that needs a program that is not installed. It skips,
// unless HEAPSNAP_LIVE is "require", as it is in CI.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("HEAPSNAP_LIVE") == "require" {
		t.Fatalf("%s is not installed, and HEAPSNAP_LIVE=require", what)
	}
	Skip(t, what+" is not installed")
}

// Slow skips a test under -short, as make race runs them. It is for a test that
// repeats the same paths over much input.
func Slow(t testing.TB) {
	t.Helper()
	if testing.Short() {
		Skip(t, "the test is slow, and -short is set")
	}
}

// Skip ends a test, and has make test list the reason, which go test shows only
// with -v.
func Skip(t testing.TB, reason string) {
	t.Helper()
	if log, err := os.OpenFile(os.Getenv("HEAPSNAP_SKIP_LOG"), os.O_WRONLY|os.O_APPEND, 0); err == nil {
		fmt.Fprintln(log, reason)
		_ = log.Close() // the reason is shown either way with -v
	}
	t.Skip(reason) //nolint:forbidigo // every other skip comes through here
}
