package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/heapsnap/heapsnap/testkit/dotnettest"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

type memoryDiagnosis struct {
	Verdict, Headline string
	WorstSnapshot     *int `json:"worst_snapshot"`
	Memory            struct {
		Resident uint64 `json:"resident_bytes"`
		Parts    []struct {
			Name  string
			Bytes uint64
		}
	}
	Findings []struct {
		Unexplained *struct{ Causes []struct{ Kind string } }
	}
	Events struct {
		Collections uint64
		OpenPins    uint64 `json:"open_pins"`
	}
}

// diagnoseProcess records a process and checks that the account adds up.
func diagnoseProcess(t *testing.T, p *dotnettest.Process) memoryDiagnosis {
	t.Helper()
	file := filepath.Join(t.TempDir(), "app.heapsnap")
	runJSON[struct{}](t, exitDone, "record", "dotnet", "--pid", fmt.Sprint(p.PID), "-o", file)
	d := runJSON[memoryDiagnosis](t, exitDone, "analyze", file)
	var sum uint64
	for _, part := range d.Memory.Parts {
		sum += part.Bytes
	}
	if sum != d.Memory.Resident || sum == 0 {
		t.Fatalf("the parts add up to %d: %+v", sum, d.Memory)
	}
	t.Logf("%s: %s %v", d.Verdict, d.Headline, d.Memory.Parts)
	return d
}

func TestDotnetVerdictIsAboutTheLargestPart(t *testing.T) {
	dotnettest.Each(t, dotnettest.All, func(t *testing.T, r dotnettest.Runtime) {
		for _, c := range []struct {
			steps, verdict, cause, largest string
			least                          uint64
		}{
			// .NET 10 allocates between the pins, so how much they trap follows the processor's cache.
			{"scatter:2000 compact", "scattered-pins", "", "", 0},
			{"native:120", "not-pins", "native", "native", 120e6},
			{"keep:130 drop compact", "not-pins", "empty-blocks", "unused", 100e6},
			{"keep:130 compact compact sweep thin sweep", "not-pins", "not-compacted", "free", 120e6},
		} {
			p := r.Start(t, strings.Fields(c.steps)...)
			d := diagnoseProcess(t, p)
			_ = p.Input.Close() // which ends it
			if d.Verdict != c.verdict {
				t.Errorf("%s: the verdict is %s", c.steps, d.Verdict)
			} else if c.cause != "" {
				cause, largest := d.Findings[0].Unexplained.Causes[0].Kind, d.Memory.Parts[0]
				if cause != c.cause || largest.Name != c.largest || largest.Bytes < c.least {
					t.Errorf("%s: the cause is %s, and the largest part %v", c.steps, cause, largest)
				}
			}
		}
	})
}

func TestDotnetAnEarlierSnapshotThatWasWorseLeadsTheReport(t *testing.T) {
	dotnettest.Each(t, dotnettest.Workstation, func(t *testing.T, r dotnettest.Runtime) {
		file := recordSteps(t, r.Start(t, "buffers:all:1000", "compact"), "release", "compact", "compact")
		d := runJSON[memoryDiagnosis](t, exitDone, "analyze", file+"@2")
		if d.WorstSnapshot == nil || *d.WorstSnapshot != 1 || d.Verdict != "healthy" ||
			!strings.HasPrefix(d.Headline, "Snapshot 1 was worse") || !strings.HasSuffix(d.Headline, file+"@1") {
			t.Errorf("%+v", d)
		}
	})
}

func TestEventsTellWhatNoSnapshotDoes(t *testing.T) {
	d := runJSON[memoryDiagnosis](t, exitIncomplete, "analyze", heaptest.Case(t, "service", "no-walk.nettrace.zst"))
	if d.Events.OpenPins != 999 || d.Events.Collections != 23 {
		t.Errorf("%+v", d)
	}
	d = runJSON[memoryDiagnosis](t, exitDone, "analyze", heaptest.Case(t, "mono", "shutdown-only.heapsnap"))
	for _, text := range []string{"700 pins", "450 collections", "at exit"} {
		if d.Verdict != "lasting-pins" || !strings.Contains(d.Headline, text) {
			t.Errorf("%s lacks %q: %s", d.Verdict, text, d.Headline)
		}
	}
}

func TestDotnetAHealthyServiceStaysHealthy(t *testing.T) {
	dotnettest.Each(t, dotnettest.All, func(t *testing.T, r dotnettest.Runtime) {
		p := r.StartService(t, "load:300", "start")
		for _, steps := range [][]string{nil, {"stop", "load:300", "collect"}} {
			p.Do(steps...)
			if d := diagnoseProcess(t, p); d.Verdict != "healthy" {
				t.Errorf("after %v the verdict is %s", steps, d.Verdict)
			}
		}
	})
}
