package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/heapsnap/heapsnap/testkit/dotnettest"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

// These tests attach to a Kestrel service under load. With -exhaustive they make twenty
// recordings of the healthy service, and try every fault with every collector.

// recordService attaches to a service for four snapshots.
func recordService(t *testing.T, service *dotnettest.Process, flags ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "service.heapsnap")
	args := append([]string{"record", "dotnet", "--pid", fmt.Sprint(service.PID), "--every", "1s", "--count", "4", "-o", path}, flags...)
	if got := heapsnap(args...); got.code != exitDone {
		t.Fatalf("%+v", got)
	}
	return path
}

// pinFindings returns the findings about pins that are above info.
func pinFindings(t *testing.T, path string) []namedFinding {
	t.Helper()
	return slices.DeleteFunc(runJSON[namedDiagnosis](t, exitDone, "leaks", path).Findings, func(f namedFinding) bool {
		return f.Pins == 0 || f.Severity == "info"
	})
}

func TestHealthyServiceRaisesNoAlarm(t *testing.T) {
	heaptest.Slow(t)
	recordings := 2
	if *exhaustive {
		recordings = 20
	}
	dotnettest.Each(t, dotnettest.All, func(t *testing.T, runtime dotnettest.Runtime) {
		service := runtime.StartService(t, "load:300", "start")
		for i := range recordings {
			var flags []string
			if i >= recordings/2 {
				flags = []string{"--pin-stacks"}
			}
			path := recordService(t, service, flags...)
			if got := heapsnap("check", path); got.code != exitDone || len(pinFindings(t, path)) > 0 {
				t.Errorf("recording %d:\n%s\n%s", i+1, got.stdout, heapsnap("leaks", path).stdout)
			}
		}
	})
}

// A serviceFault is what the first screen must say of a fault: with any recording, and
// with stacks.
type serviceFault struct {
	step         string
	types, calls []string
}

func serviceFaults(t *testing.T) []serviceFault {
	at := func(file, code string) string { return dotnettest.Place(t, "kestrel/"+file, code) }
	return []serviceFault{
		{"early-return", []string{"Gallery.Pixel[]"}, []string{"pinned in Gallery.Uploads.Decode " + at("Photos.cs", "GCHandle.Alloc(palette")}},
		{"careless-caller", []string{"Imaging.PinnedImage", "Gallery.Viewer"},
			[]string{"pinned in Imaging.PinnedImage constructor Imaging.cs:", "called by Gallery.Thumbnails.Render " + at("Photos.cs", "thumbnail = new")}},
		{"finalizer", []string{"finalizer of Imaging.EncoderHandle"},
			[]string{"pinned in Imaging.EncoderHandle constructor Imaging.cs:", "called by Gallery.Exports.ExportAsync Photos.cs:"}},
		{"slow-clients", []string{"Kestrel's pool", "idle"}, nil},
	}
}

func expectOnScreen(t *testing.T, screen string, texts []string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(screen, text) {
			t.Errorf("%q is not in: %s", text, screen)
		}
	}
}

func TestEachFaultOfAServiceIsNamed(t *testing.T) {
	heaptest.Slow(t)
	for i, fault := range serviceFaults(t) {
		runtimes := dotnettest.All
		if !*exhaustive {
			runtimes = runtimes[i : i+1]
		}
		t.Run(fault.step, func(t *testing.T) {
			dotnettest.Each(t, runtimes, func(t *testing.T, runtime dotnettest.Runtime) {
				service := runtime.StartService(t, "load:300", fault.step, "load:100", "start")
				expectOnScreen(t, firstScreen(recordService(t, service)), fault.types)
				// The pins so far have no stacks, and must not seem to be a second fault.
				path := recordService(t, service, "--pin-stacks")
				expectOnScreen(t, firstScreen(path), slices.Concat(fault.types, fault.calls))
				if found := pinFindings(t, path); len(found) != 1 {
					t.Errorf("%d findings:\n%s", len(found), heapsnap("leaks", path).stdout)
				}
			})
		})
	}
}

func TestThreeFaultsOfAServiceAreThreeFindings(t *testing.T) {
	heaptest.Slow(t)
	const ignorePools = `
		[[ignore]]
		where = "holder~MemoryPool"
		reason = "Kestrel's pool."
		[[ignore]]
		where = "holder=Gallery.ScratchPool"
		reason = "Pinned for good."`
	faults := serviceFaults(t)[:3]
	dotnettest.Each(t, dotnettest.All, func(t *testing.T, runtime dotnettest.Runtime) {
		service := runtime.StartService(t, "load:300", faults[0].step, faults[1].step, faults[2].step, "load:100", "start")
		for _, flags := range [][]string{nil, {"--pin-stacks"}} {
			path := recordService(t, service, flags...)
			report := heapsnap("leaks", path).stdout
			if found := pinFindings(t, path); len(found) != len(faults) || checkSelectors(t, path) != len(faults) {
				t.Errorf("%d findings:\n%s", len(found), report)
			}
			for _, fault := range faults {
				expectOnScreen(t, strings.Join(strings.Fields(report), " "), fault.types)
				if flags != nil {
					expectOnScreen(t, strings.Join(strings.Fields(report), " "), fault.calls)
				}
			}
			if got := heapsnap("check", path, "--budget", savedAs(t, "budget.toml", []byte(ignorePools))); got.code != exitFailed {
				t.Errorf("with the pools ignored: %+v", got)
			}
		}
	})
}
