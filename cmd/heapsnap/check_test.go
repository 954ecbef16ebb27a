package main

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/heapsnap/heapsnap/sim"
	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

type checkOutput struct {
	Passed  bool
	Results []struct {
		Capture, Metric string
		Limit, Value    *uint64
		Passed          bool
		Culprits        []struct{ Name string }
	}
}

func metricsInTruth(truth sim.SnapshotTruth) map[string]uint64 {
	want := make(map[string]uint64)
	seen := make(map[sim.Object]bool)
	for _, pin := range truth.Pins {
		if pin.Collectable || pin.Kind == snapshot.PinStack {
			continue
		}
		want["pin_age"] = max(want["pin_age"], uint64(pin.Age))
		if pin.Orphan && !pin.Literal {
			want["orphan_pins"]++
		}
		if seen[pin.Object] {
			continue
		}
		seen[pin.Object] = true
		want["pinned_objects"]++
		want["pinned_bytes"] += pin.Size
		if pin.Literal {
			want["pinned_literals"]++
		}
	}
	return want
}

func TestCheckAgreesWithTheSimulator(t *testing.T) {
	for _, scenario := range []string{"handle-leak", "ffi-literals", "socket-server"} {
		path, truth := recordWithTruth(t, scenario)
		want := metricsInTruth(truth.Snapshots[len(truth.Snapshots)-1])
		got := runJSON[checkOutput](t, exitFailed, "check", path, "--max", "pinned_objects=0", "--max", "pinned_bytes=0",
			"--max", "pinned_literals=0", "--max", "orphan_pins=0", "--max", "pin_age=0")
		if got.Passed || len(got.Results) != 5 {
			t.Fatalf("%s: %+v", scenario, got)
		}
		for _, r := range got.Results {
			if r.Value == nil || *r.Value != want[r.Metric] || r.Passed != (want[r.Metric] == 0) || r.Passed != (len(r.Culprits) == 0) {
				t.Errorf("%s: got %+v, want the value %d", scenario, r, want[r.Metric])
			}
		}
	}
}

func TestCheckSeesDamageAnywhereInAFile(t *testing.T) {
	path, _ := recordWithTruth(t, "steady", "requests=400")
	data := heaptest.ReadFile(t, path)
	runJSON[checkOutput](t, exitDone, "check", path, "--max", "pinned_bytes=1GB")
	for tenth := 1; tenth < 10; tenth++ {
		at := len(data) * tenth / 10
		data[at] ^= 0x55
		damaged := savedAs(t, "damaged.heapsnap", data)
		data[at] ^= 0x55
		for _, args := range [][]string{{damaged}, {path, "--baseline", damaged}, {savedAs(t, "cut.heapsnap", data[:at])}} {
			if got := runJSON[checkOutput](t, exitIncomplete, append([]string{"check", "--max", "pinned_bytes=1GB"}, args...)...); got.Passed || got.Results[0].Passed {
				t.Errorf("byte %d: incomplete input passed: %+v", at, got)
			}
		}
	}
}

func TestCheckPairsAPipedZipWithAFolder(t *testing.T) {
	folder := heaptest.Repo(t, "testdata", "mono")
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	if err := w.AddFS(os.DirFS(folder)); err != nil {
		t.Fatal(err)
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	// The captures differ, so only the right pairs can all be without growth.
	got := heapsnapWithInput(archive.Bytes(), "check", "-", "--baseline", folder, "--max", "pinned_objects=+0")
	captures, _ := filepath.Glob(filepath.Join(folder, "*.mlpd.zst"))
	if got.code != exitDone || strings.Count(got.stdout, "(+0)") != len(captures) || len(captures) < 2 {
		t.Errorf("exit code %d\n%s%s", got.code, got.stdout, got.stderr)
	}
}

func TestJUnitHasACaseForEachLimit(t *testing.T) {
	image := heaptest.ReadFile(t, heaptest.Repo(t, "testdata", "spur", "pinned-literal.image.zst"))
	got := heapsnap("check", savedAs(t, "a&b 'c'.image", image), "--format", "junit",
		"--max", "pinned_objects=1000", "--max", "pinned_literals=0", "--max", "pin_age=1h")
	var report struct {
		Tests    int `xml:"tests,attr"`
		Failures int `xml:"failures,attr"`
		Errors   int `xml:"errors,attr"`
		Cases    []struct {
			Class   string `xml:"classname,attr"`
			Name    string `xml:"name,attr"`
			Failure string `xml:"failure"`
			Error   string `xml:"error"`
		} `xml:"testsuite>testcase"`
	}
	if err := xml.Unmarshal([]byte(got.stdout), &report); err != nil || got.code != exitFailed || len(report.Cases) != 3 {
		t.Fatalf("exit code %d, %v\n%s", got.code, err, got.stdout)
	}
	kept, broken, unknown := report.Cases[0], report.Cases[1], report.Cases[2]
	if report.Tests != 3 || report.Failures != 1 || report.Errors != 1 ||
		kept.Name != "pinned_objects=1000" || kept.Failure+kept.Error != "" || !strings.HasSuffix(kept.Class, "a&b 'c'.image") ||
		!strings.Contains(broken.Failure, ">>") || !strings.Contains(unknown.Error, "not recorded") {
		t.Errorf("got\n%s", got.stdout)
	}
}

// examplesInCIGuide returns the fenced blocks of one language.
func examplesInCIGuide(t *testing.T, language string) (blocks []string) {
	t.Helper()
	guide := string(heaptest.ReadFile(t, heaptest.Repo(t, "docs", "ci.md")))
	for _, match := range regexp.MustCompile("(?s)```"+language+"\r?\n(.*?)```").FindAllStringSubmatch(guide, -1) {
		blocks = append(blocks, match[1])
	}
	if len(blocks) == 0 {
		t.Fatalf("docs/ci.md has no %s example", language)
	}
	return blocks
}

func TestDocumentedWorkflowPassesActionlint(t *testing.T) {
	if _, err := exec.LookPath("actionlint"); err != nil {
		heaptest.Missing(t, "actionlint")
	}
	lint := func(workflow string) ([]byte, error) {
		cmd := exec.CommandContext(t.Context(), "actionlint", "-")
		cmd.Stdin = strings.NewReader(workflow)
		return cmd.CombinedOutput()
	}
	workflow := examplesInCIGuide(t, "yaml")[0]
	if output, err := lint(workflow); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
	if _, err := lint(strings.Replace(workflow, "runs-on", "run-on", 1)); err == nil {
		t.Error("actionlint passes a broken workflow too")
	}
}

func TestDocumentedChecksFailOnALeakAlone(t *testing.T) {
	leaking, _ := recordWithTruth(t, "handle-leak", "requests=400")
	healthy, _ := recordWithTruth(t, "handle-leak", "requests=400", "failures=0")
	budget := filepath.Join(t.TempDir(), "pins.toml")
	if err := os.WriteFile(budget, []byte(examplesInCIGuide(t, "toml")[0]), 0o666); err != nil {
		t.Fatal(err)
	}
	flags := [][]string{{"--budget", budget, "--baseline", healthy}}
	for _, job := range examplesInCIGuide(t, "yaml") {
		flags = append(flags, strings.Fields(regexp.MustCompile(`heapsnap check app.heapsnap ([^|>]*)`).FindStringSubmatch(job)[1]))
	}
	for _, flags := range flags {
		for path, want := range map[string]exitCode{leaking: exitFailed, healthy: exitDone} {
			if got := heapsnap(append([]string{"check", path}, flags...)...); got.code != want {
				t.Errorf("%v: exit code %d, want %d\n%s%s", flags, got.code, want, got.stdout, got.stderr)
			}
		}
	}
}
