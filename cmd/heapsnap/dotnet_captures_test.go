package main

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

// dotnetDiagnosis is the part of `analyze` that the .NET tests look at.
type dotnetDiagnosis struct {
	Warnings      []string
	Heap          struct{ Objects int }
	Pins          struct{ Objects int }
	Fragmentation *struct {
		Free    uint64 `json:"free_bytes"`
		Trapped uint64 `json:"trapped_bytes"`
	}
	Findings []struct{ Kind, Severity, Site string }
}

type dotnetGroups struct {
	Groups []struct {
		Keys    map[string]string
		Objects int
		Trapped uint64 `json:"trapped_bytes"`
	}
}

type dotnetVerdict struct{ Verdict string }

func TestDotnetReferenceCaptures(t *testing.T) {
	paths, _ := filepath.Glob(heaptest.Shared(t, "dotnet", "*.nettrace.zst"))
	for _, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), ".nettrace.zst")
		t.Run(name, func(t *testing.T) {
			if strings.HasPrefix(name, "lossy") || strings.HasPrefix(name, "killed") {
				checkDotnetIncomplete(t, path)
				return
			}
			var want struct {
				GCDump  struct{ Objects int } `json:"from_gcdump"`
				Runtime []struct {
					Compacted  bool
					Fragmented uint64
				} `json:"from_the_runtime"`
			}
			if err := json.Unmarshal(heaptest.ReadFile(t, heaptest.Shared(t, "dotnet", name+".json")), &want); err != nil {
				t.Fatal(err)
			}
			got := runJSON[dotnetDiagnosis](t, exitDone, "analyze", path+"@1")
			if want.GCDump.Objects != 0 && got.Heap.Objects != want.GCDump.Objects {
				t.Errorf("%d objects, gcdump has %d", got.Heap.Objects, want.GCDump.Objects)
			}
			if r := want.Runtime; len(r) > 0 && r[0].Compacted && !strings.Contains(name, "segments") && got.Fragmentation.Free != r[0].Fragmented {
				t.Errorf("%d free bytes, the runtime says %d", got.Fragmentation.Free, r[0].Fragmented)
			}
			for _, finding := range got.Findings {
				if strings.HasPrefix(name, "none") && finding.Severity != "info" || strings.HasPrefix(name, "pooled") && finding.Kind == "scattered-pins" {
					t.Errorf("a healthy heap has the finding %+v", finding)
				}
			}
			var blame uint64
			for _, group := range runJSON[dotnetGroups](t, exitDone, "pins", "--by", "kind", path+"@1").Groups {
				if blame += group.Trapped; strings.HasPrefix(name, "none") && group.Keys["kind"] != "stack" {
					t.Errorf("a program that pins nothing has %+v", group)
				}
			}
			if blame != got.Fragmentation.Trapped {
				t.Errorf("blame adds up to %d of %d", blame, got.Fragmentation.Trapped)
			}
			runJSON[dotnetVerdict](t, exitDone, "verify", path)
		})
	}
}

func checkDotnetIncomplete(t *testing.T, path string) {
	t.Helper()
	for _, command := range []string{"analyze", "pins", "frag", "leaks", "check"} {
		got := heapsnap(command, path)
		text := strings.ToLower(strings.Join(strings.Fields(got.stdout), " "))
		if got.code != exitIncomplete || strings.Contains(text, "pins nothing") || strings.Contains(text, "no pin trouble") {
			t.Errorf("%s: exit code %d\n%s", command, got.code, got.stdout)
		}
		if strings.Contains(path, "lossy") && !strings.Contains(got.stdout+got.stderr, "--buffer-mb") {
			t.Errorf("%s does not name the cure:\n%s", command, got.stderr)
		}
	}
	if got := runJSON[dotnetVerdict](t, exitIncomplete, "verify", path); got.Verdict != "incomplete" {
		t.Errorf("the verdict is %q", got.Verdict)
	}
}

func TestDotnetDiffOfTheReferenceCapture(t *testing.T) {
	type pinChanges struct{ Pins struct{ Added, Released int } }
	path := heaptest.Shared(t, "dotnet", "diff-launch-stacks-net10.nettrace.zst")
	first := runJSON[pinChanges](t, exitDone, "diff", path+"@1", path+"@2").Pins
	second := runJSON[pinChanges](t, exitDone, "diff", path+"@2", path+"@3").Pins
	if first.Added != 10 || first.Released != 0 || second.Added != 0 || second.Released != 110 {
		t.Errorf("first %+v, then %+v", first, second)
	}
}

func TestDotnetOwnCaptures(t *testing.T) {
	path := func(name string) string { return heaptest.Repo(t, "testdata", "dotnet", name+".nettrace.zst") }
	checkDotnetIncomplete(t, path("lossy-net10"))
	for _, name := range []string{"launch-net8", "launch-net10", "attach-net10", "gcdump-keywords-net8"} {
		runJSON[dotnetVerdict](t, exitDone, "verify", path(name))
	}

	worst := runJSON[dotnetGroups](t, exitDone, "pins", "--by", "site", path("launch-net8")+"@1").Groups[0]
	if worst.Keys["site"] != "Workload.Channels.Open" || worst.Objects != 100 {
		t.Errorf("the worst site is %+v", worst)
	}
	if got := heapsnap("analyze", path("attach-net10")).stdout; !strings.Contains(got, "--pin-stacks") || !strings.Contains(got, "static open") {
		t.Errorf("without stacks, a report names owners and the flag:\n%s", got)
	}

	bare := path("gcdump-keywords-net8")
	type paths struct {
		Paths []struct{ Root struct{ Name string } }
	}
	if got := runJSON[dotnetDiagnosis](t, exitDone, "analyze", bare); got.Pins.Objects < 190 || got.Fragmentation != nil {
		t.Errorf("without ranges: %+v", got)
	}
	if got := runJSON[paths](t, exitDone, "paths", bare).Paths; !slices.ContainsFunc(got, func(p struct{ Root struct{ Name string } }) bool { return p.Root.Name == "open" }) {
		t.Errorf("without ranges, the paths are %+v", got)
	}
}
