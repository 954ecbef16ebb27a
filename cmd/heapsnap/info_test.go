package main

import (
	"archive/zip"
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/heapsnap/heapsnap/sim"
	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

// recordWithTruth records a scenario into a new file.
func recordWithTruth(t *testing.T, scenario string, settings ...string) (string, *sim.Truth) {
	t.Helper()
	run, err := sim.NewRun(scenario, 1, settings...)
	if err != nil {
		t.Fatal(err)
	}
	var file bytes.Buffer
	writer := snapshot.NewWriter(&file)
	truth, err := run.Record(t.Context(), writer)
	if err != nil || writer.Close() != nil {
		t.Fatal(err)
	}
	return savedAs(t, scenario+".heapsnap", file.Bytes()), truth
}

func savedAs(t *testing.T, name string, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, data, 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

type infoResult struct {
	Complete  bool
	Warnings  []string
	Name      string
	Snapshots []struct{ Objects, Bytes, Pins uint64 }
	Captures  []infoResult
}

func TestInfoAgreesWithTheSimulator(t *testing.T) {
	path, truth := recordWithTruth(t, "handle-leak", "requests=400")
	got := runJSON[infoResult](t, exitDone, "info", path)
	if len(got.Snapshots) != len(truth.Snapshots) {
		t.Fatalf("%d snapshots, want %d", len(got.Snapshots), len(truth.Snapshots))
	}
	for i, want := range truth.Snapshots {
		if s := got.Snapshots[i]; s.Objects != uint64(len(want.Objects)) || s.Bytes != want.Bytes || s.Pins != uint64(len(want.Pins)) {
			t.Errorf("@%d is %+v, want %d objects, %d bytes and %d pins", i+1, s, len(want.Objects), want.Bytes, len(want.Pins))
		}
	}
}

func TestInfoListsWhatCanBeReadOfAnArchive(t *testing.T) {
	path, _ := recordWithTruth(t, "steady", "requests=400")
	capture := heaptest.ReadFile(t, path)
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for name, data := range map[string][]byte{"a\x1b[31m": capture, "cut": capture[:len(capture)/2], "cut.gz": {0x1f, 0x8b, 8}} {
		member, _ := w.Create(name)
		_, _ = member.Write(data)
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	path = savedAs(t, "run.zip", archive.Bytes())

	got := runJSON[infoResult](t, exitIncomplete, "info", path)
	if len(got.Captures) != 2 || !got.Captures[0].Complete || got.Captures[1].Complete || got.Complete {
		t.Fatalf("%+v", got)
	}
	if warnings := strings.Join(got.Warnings, "\n"); !strings.Contains(warnings, "run.zip::cut: ") || !strings.Contains(warnings, "run.zip::cut.gz: the gzip stream is cut off") {
		t.Errorf("warnings:\n%s", warnings)
	}
	if one := runJSON[infoResult](t, exitDone, "info", got.Captures[0].Name); len(one.Snapshots) != 4 {
		t.Errorf("by its listed name: %+v", one)
	}
	if piped := heapsnapWithInput(archive.Bytes(), "info", "-::cut"); piped.code != exitIncomplete || !strings.HasPrefix(piped.stdout, "-::cut: ") {
		t.Errorf("a member of standard input: %+v", piped)
	}
	if text := heapsnap("info", path); strings.Contains(text.stdout+text.stderr, "\x1b") {
		t.Errorf("a member's name reached the terminal:\n%q", text.stdout)
	}
}
