package dotnettest

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

// The runtimes whose dumps are read.
var (
	EachVersion = []Runtime{{Version: 8}, {Version: 9}, {Version: 10}}
	Dumpable    = append([]Runtime{{8, true}, {9, true}, {10, true}}, EachVersion...)
)

var allDumps = flag.Bool("all-dumps", false, "take every dump on every runtime and collector, and 30 of a busy process")

// Lean returns a few runtimes for a test of dumps, or with -all-dumps all of them.
func Lean(few ...Runtime) []Runtime {
	if *allDumps {
		return Dumpable
	}
	return few
}

// AllDumps reports whether the tests were asked for their full counts.
func AllDumps() bool { return *allDumps }

// DumpedCommand returns a command that runs the steps of testdata/workloads/dumped.
func (r Runtime) DumpedCommand(t testing.TB, steps ...string) *exec.Cmd {
	t.Helper()
	command := exec.Command(r.Host(t), append([]string{filepath.Join(Build(t, "dumped"), "Dumped.dll")}, steps...)...)
	// The ledger needs to run to its end without a collection.
	command.Env = append(r.Env(t), "DOTNET_GCgen0size=4000000")
	return command
}

// StartDumped starts that workload with some more environment, and waits until it has done the steps.
func (r Runtime) StartDumped(t testing.TB, env []string, steps ...string) *Process {
	t.Helper()
	command := r.DumpedCommand(t, steps...)
	command.Env = append(command.Env, env...)
	return Spawn(t, command).Ready()
}

// Folder returns the folder of the runtime's own files.
func (r Runtime) Folder(t testing.TB) string {
	t.Helper()
	folders, _ := filepath.Glob(filepath.Join(filepath.Dir(r.Host(t)), "shared", "Microsoft.NETCore.App", "*"))
	if len(folders) == 0 {
		t.Fatalf("%v has no libraries", r)
	}
	return folders[0]
}

// Dump dumps a process with the runtime's createdump, and returns the file, which is
// removed when the test ends. The kind is "--withheap", "--full", "--normal" or "--triage".
func (r Runtime) Dump(t testing.TB, pid int, kind string) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "core")
	out, err := exec.Command(filepath.Join(r.Folder(t), "createdump"), kind, "-f", file, fmt.Sprint(pid)).CombinedOutput()
	if err != nil {
		NeedTracing(t)
		t.Fatalf("createdump: %v\n%s", err, out)
	}
	return file
}

// Gcore dumps a process with gdb.
func Gcore(t testing.TB, pid int) string {
	t.Helper()
	if _, err := exec.LookPath("gcore"); err != nil {
		heaptest.Missing(t, "gdb")
	}
	prefix := filepath.Join(t.TempDir(), "core")
	if out, err := exec.Command("gcore", "-o", prefix, fmt.Sprint(pid)).CombinedOutput(); err != nil {
		NeedTracing(t)
		t.Fatalf("gcore: %v\n%s", err, out)
	}
	return fmt.Sprint(prefix, ".", pid)
}

// NeedTracing skips a test where one child of it may not trace another.
func NeedTracing(t testing.TB) {
	t.Helper()
	if scope, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope"); len(scope) > 0 && scope[0] != '0' && os.Geteuid() != 0 {
		heaptest.Skip(t, "no permission to trace a process")
	}
}

// CrashEnv returns the environment in which a runtime that crashes writes a dump to a file.
func CrashEnv(file string) []string {
	return []string{"DOTNET_DbgEnableMiniDump=1", "DOTNET_DbgMiniDumpName=" + file}
}

// Crash asks for a step that ends in a crash, and returns the output once the dump is written.
// It does not wait for the exit, since a runtime has been seen to hang after its dump.
func (p *Process) Crash(step string) string {
	p.t.Helper()
	fmt.Fprintln(p.Input, step)
	return strings.Join(p.Until("Dump successfully written"), "\n")
}
