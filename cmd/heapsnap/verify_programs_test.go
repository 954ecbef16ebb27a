//go:build unix

package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/testkit/dotnettest"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
	"github.com/heapsnap/heapsnap/testkit/monotest"
)

// These tests record code that was not written for them: the C# compiler and the
// HTTP server of each runtime. Their heaps are sound, so verify must say so.

func wantSound(t *testing.T, file string, leastSnapshots int) {
	t.Helper()
	if got := heapsnap("verify", file); got.code != exitDone {
		t.Errorf("verify: exit code %d\n%s%s", got.code, got.stdout, got.stderr)
	}
	if got := len(runJSON[struct{ Snapshots []struct{} }](t, exitDone, "info", file).Snapshots); got < leastSnapshots {
		t.Errorf("%d snapshots, want at least %d", got, leastSnapshots)
	}
}

func TestMonoCompilerAndServerVerify(t *testing.T) {
	t.Parallel()
	monotest.Workload(t) // which ends the test if Mono is missing
	server := filepath.Join(t.TempDir(), "server.exe")
	compiling := startMonoSession(t, []string{"MONO_GC_PARAMS=nursery-size=1m"}, "--",
		"mcs", "-out:"+server, heaptest.Repo(t, "testdata", "workloads", "mono-http", "Server.cs"))
	compiling.finish(exitDone)
	wantSound(t, compiling.file, 1)

	serving := startMonoSession(t, nil, "--", "mono", server)
	serving.finish(exitDone)
	wantSound(t, serving.file, 8)
}

func TestDotnetCompilerVerifies(t *testing.T) {
	t.Parallel()
	r := dotnettest.Net10
	root := filepath.Dir(r.Host(t))
	glob := func(elements ...string) []string {
		paths, _ := filepath.Glob(filepath.Join(elements...))
		return paths
	}
	compiler := slices.Concat([]string{r.Host(t)}, glob(root, "sdk", "*", "Roslyn", "bincore", "csc.dll"),
		[]string{"-nologo", "-noconfig", "-unsafe", "-warn:0", "-out:Workload.dll"},
		glob(heaptest.Repo(t, "testdata", "workloads", "common"), "*.cs"), glob(heaptest.Repo(t, "testdata", "workloads", "dotnet"), "*.cs"))
	for _, library := range glob(root, "shared", "*", "*", "System*.dll") {
		compiler = append(compiler, "-reference:"+library)
	}
	flags := []string{"--pin-stacks", "--process", "csc", "--after", "100ms", "--every", "100ms", "--count", "2", "--"}
	recorder := startDotnetRecorder(t, r.Env(t), append(flags, compiler...)...)
	recorder.wantEnd(exitDone, "exited with code 0")
	wantSound(t, recorder.file, 1)
}

func TestDotnetServerVerifies(t *testing.T) {
	dotnettest.Each(t, dotnettest.Workstation, func(t *testing.T, r dotnettest.Runtime) {
		p := r.StartService(t, "load:20", "start")
		recorder := startDotnetRecorder(t, nil, "--pid", fmt.Sprint(p.PID), "--every", "300ms", "--count", "3")
		recorder.wantEnd(exitDone)
		wantSound(t, recorder.file, 3)
	})
}

func TestAReleasedMonoRecordingWithSocketsVerifies(t *testing.T) {
	for name, want := range map[string]exitCode{"Thread Pool I/O Update List": exitDone, "Domain Structure": exitFailed} {
		file := recordProgram(func(p *pinningProgram) {
			p.Describe(snapshot.Origin{Runtime: "mono"})
			p.BeginSnapshot(snapshot.SnapshotStart{})
			p.Object(0x1000, 32, p.buffer, 0)
			p.Root(snapshot.Root{Object: 8, Name: p.Symbol(name)})
			p.EndSnapshot(snapshot.SnapshotEnd{NoBlocks: true})
		})
		runJSON[struct{}](t, want, "verify", savedAs(t, "app.heapsnap", file))
	}
}
