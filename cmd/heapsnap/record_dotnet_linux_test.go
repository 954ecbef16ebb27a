package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/heapsnap/heapsnap/testkit/dotnettest"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

// privileged returns a command under a wrapper that needs privileges, or skips the test.
func privileged(t *testing.T, wrapper string, args ...string) *exec.Cmd {
	t.Helper()
	words := strings.Fields(wrapper)
	if out, err := exec.Command(words[0], append(words[1:], "true")...).CombinedOutput(); err != nil {
		t.Logf("%s: %v %s", wrapper, err, out)
		heaptest.Skip(t, words[0]+" is missing, or is not permitted")
	}
	return exec.Command(words[0], slices.Concat(words[1:], args)...)
}

const container = "unshare --pid --mount --fork --kill-child --mount-proc"

func TestDotnetInAContainer(t *testing.T) {
	t.Parallel()
	r := dotnettest.Net8
	// There it is process 1, and its temporary folder is a file system that we do not see.
	command := privileged(t, container, append([]string{"sh", "-c", `mount -t tmpfs -o exec none "$TMPDIR" && exec "$@"`, "sh"}, r.Args(t, "strings")...)...)
	command.Env = r.Env(t)
	p := dotnettest.Spawn(t, command).Ready()
	children, err := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", command.Process.Pid))
	if err != nil {
		heaptest.Skip(t, "the kernel does not list a process's children")
	}
	recorder := startDotnetRecorder(t, nil, "--pid", strings.TrimSpace(string(children)), "--pin-stacks", "--every", "100ms")
	recorder.Until("took snapshot 1")
	p.Do("leak:3")
	recorder.Until("took snapshot")
	recorder.Until("took snapshot")
	_ = recorder.Cmd.Process.Signal(os.Interrupt)
	recorder.wantEnd(exitDone)
	wantDotnetSite(t, recorder.file, "Workload.Leaks.Forget", 3)
	if got := heapsnap("pins", "--list", "--where", "literal", recorder.file).stdout; p.PID != 1 || !strings.Contains(got, "a constant that native code") {
		t.Errorf("process %d:\n%s", p.PID, got)
	}
}

// The list is made in a namespace that holds only the test's own processes.
func TestDotnetList(t *testing.T) {
	t.Parallel()
	r := dotnettest.Net10
	const script = `heapsnap record dotnet; sleep 600 | "$@" | { read ready; heapsnap record dotnet; }`
	command := privileged(t, container, append([]string{"sh", "-c", script, "sh"}, r.Args(t, "leak:1")...)...)
	command.Env = r.Env(t)
	said := strings.Join(dotnettest.Spawn(t, command).Until("Record one with"), "\n")
	if !strings.HasPrefix(said, "No .NET process") || strings.Count(said, "Workload.dll") != 1 {
		t.Errorf("it said:\n%s", said)
	}
}

func TestDotnetWithoutPermissionToReadStrings(t *testing.T) {
	t.Parallel()
	p, file := dotnettest.Net10.Start(t, "strings"), filepath.Join(t.TempDir(), "app.heapsnap")
	// Where root lacks the first three anyway, the last still leaves it weaker than the target.
	command := privileged(t, "setpriv --bounding-set -sys_ptrace,-sys_admin,-perfmon,-chown", "heapsnap", "record", "dotnet", "--pid", fmt.Sprint(p.PID), "-o", file)
	command.Env = p.Env
	if out, err := command.CombinedOutput(); err != nil || !strings.Contains(string(out), "without the names of fields") {
		t.Fatalf("%v\n%s", err, out)
	}
	got := strings.Join(strings.Fields(heapsnap("pins", "--list", file).stdout), " ")
	if !strings.Contains(got, "System.String") || strings.Contains(got, "a constant") || !strings.Contains(got, "needs permission") {
		t.Errorf("pins --list says: %s", got)
	}
}

// A terminal sends Ctrl-C to the program too, and .NET 10 dies of it in mid-trace.
func TestDotnetInterruptFromATerminal(t *testing.T) {
	dotnettest.Each(t, dotnettest.Workstation, func(t *testing.T, r dotnettest.Runtime) {
		file := filepath.Join(t.TempDir(), "app.heapsnap")
		command := exec.Command("heapsnap", append([]string{"record", "dotnet", "--after", "1ms", "--every", "1h", "-o", file}, r.Args(t)...)...)
		command.Env, command.SysProcAttr = r.Env(t), &syscall.SysProcAttr{Setpgid: true}
		recorder := dotnetRecorder{dotnettest.Spawn(t, command), t, file}
		recorder.Until("took snapshot 1")
		if err := syscall.Kill(-command.Process.Pid, syscall.SIGINT); err != nil {
			t.Fatal(err)
		}
		recorder.wantEnd(exitDone, "interrupt")
		runJSON[dotnetVerdict](t, exitDone, "verify", file)
		for _, entry := range command.Env {
			if temp, ok := strings.CutPrefix(entry, "TMPDIR="); ok && temp != os.TempDir() {
				waitUntilGone(t, filepath.Join(temp, "heapsnap-*"))
			}
		}
	})
}

func waitUntilGone(t *testing.T, pattern string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		if left, _ := filepath.Glob(pattern); len(left) == 0 {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("left behind: %v", left)
		}
	}
}
