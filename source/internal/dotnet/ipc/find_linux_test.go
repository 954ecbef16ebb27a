package ipc

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/heapsnap/heapsnap/testkit/dotnettest"
)

// sleeper starts a process that is not .NET, and whose temporary folder is the test's.
func sleeper(t *testing.T, env ...string) (pid int, temp string) {
	command := exec.Command("sh", "-c", "echo up; read line")
	command.Env = append(dotnettest.Net8.Env(t), env...)
	dotnettest.Spawn(t, command).Until("up")
	temp, _ = ProcOf(command.Process.Pid).TempDir()
	return command.Process.Pid, temp
}

func TestListShowsLiveRuntimesOnly(t *testing.T) {
	runtime := dotnettest.Net10.Start(t)
	killed := dotnettest.Net8.Start(t)
	if _, err := Find(killed.PID); err != nil {
		t.Fatal(err)
	}
	_ = killed.Process.Kill() // which leaves its socket
	killed.Finish()
	other, _ := sleeper(t)

	procs := t.TempDir() // in place of /proc, which holds processes that are not the test's
	for _, pid := range []int{runtime.PID, killed.PID, other} {
		if err := os.Symlink(string(ProcOf(pid)), filepath.Join(procs, fmt.Sprint(pid))); err != nil {
			t.Fatal(err)
		}
	}
	found, err := listIn(procs)
	if err != nil || len(found) != 1 || found[0].PID != runtime.PID {
		t.Fatalf("found %v, %v", found, err)
	}
	// The path is too long for a socket's address.
	process, err := Dial(found[0].Address).Describe(t.Context())
	if err != nil || process.PID != uint64(runtime.PID) || !strings.HasPrefix(process.Version, "10.") || process.OS != "Linux" {
		t.Errorf("%+v, %v", process, err)
	}
	if !slices.Equal(Arguments(runtime.PID), runtime.Args) || Running(killed.PID) {
		t.Errorf("arguments %v; the killed one runs: %t", Arguments(runtime.PID), Running(killed.PID))
	}
}

func TestFindSaysWhereItLooked(t *testing.T) {
	pid, temp := sleeper(t)
	stale, err := net.Listen("unix", filepath.Join(temp, socketName(pid, 1)))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = stale.Close() }()
	disabled, _ := sleeper(t, "DOTNET_EnableDiagnostics=0")
	for pid, wants := range map[int][]string{
		pid:      {fmt.Sprintf("/proc/%d/root%s", pid, temp), socketName(pid, 1) + " is stale", "--socket"},
		disabled: {"DOTNET_EnableDiagnostics=0, so restart it"},
		1 << 30:  {"there is no process"}, // above every system's limit
	} {
		_, err := Find(pid)
		for _, want := range wants {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	}
}
