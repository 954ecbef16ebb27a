package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

// wantEnding checks how info says that a recording ended, and that the gate agrees.
func wantEnding(t *testing.T, file string, code exitCode, text string) {
	t.Helper()
	if got := runJSON[struct{ Ending struct{ Text string } }](t, code, "info", file).Ending.Text; got != text {
		t.Errorf("the ending is %q, want %q", got, text)
	}
	if got := heapsnap("check", file, "--max", "pinned_objects=1,000,000"); got.code != code {
		t.Errorf("check: exit code %d, want %d\n%s%s", got.code, code, got.stdout, got.stderr)
	}
}

func recordSmallSim(t *testing.T, file, seed string) []byte {
	t.Helper()
	runJSON[struct{}](t, exitDone, "record", "sim", "ffi-literals", "--seed", seed, "-o", file)
	return heaptest.ReadFile(t, file)
}

// wantEarlierFileKept runs a record command that gets no snapshot, over a good file.
func wantEarlierFileKept(t *testing.T, env []string, args ...string) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "app.heapsnap")
	earlier := recordSmallSim(t, file, "1")
	command := exec.Command("heapsnap", append([]string{"record", args[0], "-o", file}, args[1:]...)...)
	command.Env = env
	said, err := command.CombinedOutput()
	files, _ := os.ReadDir(filepath.Dir(file))
	if err == nil || bytes.Contains(said, []byte("Wrote")) || len(files) != 1 || !bytes.Equal(heaptest.ReadFile(t, file), earlier) {
		t.Errorf("%v: %v, with the files %v:\n%s", args, err, files, said)
	}
}

func TestRecordingWithASnapshotReplacesTheEarlierFile(t *testing.T) {
	fresh, used := filepath.Join(t.TempDir(), "fresh.heapsnap"), filepath.Join(t.TempDir(), "used.heapsnap")
	want := recordSmallSim(t, fresh, "1")
	if err := os.WriteFile(used, bytes.Repeat([]byte("earlier"), len(want)), 0o666); err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(recordSmallSim(t, used, "1"), want) {
		t.Error("the file differs from one that had no predecessor")
	}
}

func TestFlagsTakeQuantitiesAsBudgetsDo(t *testing.T) {
	flags := new(app).recordDotnetCommand().Flags()
	if err := flags.Parse([]string{"--every", "30 s", "--after", "1 h 30 m", "--count", "1,000", "--buffer-mb", "2 GiB"}); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, name := range []string{"every", "after", "count", "buffer-mb"} {
		got = append(got, flags.Lookup(name).Value.String())
	}
	if want := "30s " + (90 * time.Minute).String() + " 1000 2048"; strings.Join(got, " ") != want {
		t.Errorf("got %q, want %s", got, want)
	}
}
