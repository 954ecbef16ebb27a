// Package monotest builds the project's C# workload for Mono, and reads what the
// workload and the collector say about a run.
package monotest

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

// Profile is the profiler's options for a heapshot at each major collection, with
// handle and move events.
const Profile = "nodefaults,heapshot,gchandle,gcmove"

// Workload compiles the workload and returns the path of its assembly. It ends the
// test if Mono, its compiler or its profiler is missing.
func Workload(t testing.TB) string {
	t.Helper()
	for _, program := range []string{"mono", "mcs"} {
		if _, err := exec.LookPath(program); err != nil {
			heaptest.Missing(t, program)
		}
	}
	assembly := filepath.Join(t.TempDir(), "workload.exe")
	arguments := []string{"-unsafe", "-optimize+", "-out:" + assembly}
	for _, folder := range []string{"common", "mono"} {
		sources, err := filepath.Glob(heaptest.Repo(t, "testdata", "workloads", folder, "*.cs"))
		if err != nil {
			t.Fatal(err)
		}
		arguments = append(arguments, sources...)
	}
	if output, err := exec.Command("mcs", arguments...).CombinedOutput(); err != nil {
		t.Fatalf("mcs: %v\n%s", err, output)
	}
	// Without its profiler, Mono runs on and says nothing.
	probe := exec.Command("mono", "--profile=log:help", assembly, "exit")
	probe.Dir = t.TempDir()
	if help, _ := probe.CombinedOutput(); !bytes.Contains(help, []byte("heapshot")) {
		heaptest.Missing(t, "Mono's log profiler")
	}
	return assembly
}

// A Run is what one profiled run of the workload left behind.
type Run struct {
	Dir            string // where it ran
	Log            string // the path of its .mlpd
	Stdout, Stderr string
}

// Profiled runs a scenario, such as "scatter 100", with the given profiler options
// and environment variables.
func Profiled(t testing.TB, workload, scenario, options string, environment ...string) Run {
	t.Helper()
	arguments := append([]string{"--profile=log:" + options + ",output=run.mlpd", workload}, strings.Fields(scenario)...)
	var stdout, stderr strings.Builder
	command := exec.CommandContext(t.Context(), "mono", arguments...)
	command.Dir, command.Env = t.TempDir(), append(os.Environ(), environment...)
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Run(); err != nil {
		t.Fatalf("%s: %v\n%s", scenario, err, &stderr)
	}
	return Run{command.Dir, filepath.Join(command.Dir, "run.mlpd"), stdout.String(), stderr.String()}
}

// A Pin is one that the workload says it made.
type Pin struct {
	Purpose      string
	Handle       uint64 // 0 for a fixed statement
	Object       snapshot.Address
	since, until int
}

// Ledger reads the pins from the workload's output.
func Ledger(t testing.TB, output string) []Pin {
	t.Helper()
	const arrayHeader, stringHeader = 32, 20
	var pins []Pin
	for line := range strings.Lines(output) {
		if !strings.HasPrefix(line, "pin ") {
			continue
		}
		var pin Pin
		var data uint64
		if _, err := fmt.Sscan(line[len("pin "):], &pin.Purpose, &pin.Handle, &data, &pin.since, &pin.until); err != nil {
			t.Fatalf("%q: %v", line, err)
		}
		if pin.Object = snapshot.Address(data - arrayHeader); pin.Purpose == "Literal" || pin.Purpose == "Computed" {
			pin.Object = snapshot.Address(data - stringHeader)
		}
		pins = append(pins, pin)
	}
	return pins
}

// HeldAt reports whether the handle was allocated at a snapshot, counted from 1.
func (p Pin) HeldAt(number int) bool {
	return p.Handle != 0 && p.since < number && (p.until < 0 || number <= p.until)
}
