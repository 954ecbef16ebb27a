package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/heapsnap/heapsnap/testkit/dotnettest"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

// The output in docs/investigation.md comes from stored recordings. These tests show that
// those still agree with the service's source, and that a new recording tells the same story.

func leakingLine(t *testing.T) string {
	return "pinned in Scans.Barcodes.Read " + dotnettest.Place(t, "scans/Barcodes.cs", "GCHandle.Alloc")
}

func TestTheManualsRecordingNamesTheLineThatPins(t *testing.T) {
	caller := "called by Scans.Uploads.AcceptAsync " + dotnettest.Place(t, "scans/Program.cs", "Barcodes.Read(")
	wantText(t, []string{"analyze", heaptest.Repo(t, "testdata", "investigation", "scans.heapsnap")}, leakingLine(t), caller)
}

func TestTheManualsGateFailsUntilTheFix(t *testing.T) {
	heaptest.Slow(t)
	for build, want := range map[string]exitCode{"leaking": exitFailed, "fixed": exitDone} {
		t.Run(build, func(t *testing.T) {
			const untilKilled = 600
			args := dotnettest.Net8.ScansArgs(t, build, untilKilled)
			command := exec.Command(args[0], args[1:]...)
			command.Env = dotnettest.Net8.Env(t)
			service := dotnettest.Spawn(t, command).Ready()

			path := filepath.Join(t.TempDir(), "scans.heapsnap")
			wantText(t, []string{"record", "dotnet", "--pid", fmt.Sprint(service.PID), "--pin-stacks", "--every", "3s", "--count", "3", "-o", path})
			if got := heapsnap("check", path, "--max", "orphan_pins=0"); got.code != want {
				t.Errorf("exit code %d:\n%s", got.code, got.stdout)
			}
			if build == "leaking" {
				wantText(t, []string{"leaks", path}, leakingLine(t))
			}
		})
	}
}
