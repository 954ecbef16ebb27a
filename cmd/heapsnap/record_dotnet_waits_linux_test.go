package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/heapsnap/heapsnap/source"
	"github.com/heapsnap/heapsnap/testkit/dotnettest"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

func attachTo(t *testing.T, pid int, flags ...string) dotnetRecorder {
	t.Helper()
	return startDotnetRecorder(t, nil, append([]string{"--pid", fmt.Sprint(pid)}, flags...)...)
}

func sendSignal(t *testing.T, process *os.Process, signal os.Signal) {
	t.Helper()
	if err := process.Signal(signal); err != nil {
		t.Fatal(err)
	}
}

// wantNamedRecording takes one snapshot, whose types must have their names.
func wantNamedRecording(t *testing.T, pid int) {
	t.Helper()
	recorder := attachTo(t, pid)
	recorder.wantEnd(exitDone)
	if got := heapsnap("top", "--top", "0", recorder.file); strings.Contains(got.stdout, "(type 0x") || got.stderr != "" {
		t.Errorf("types have no name:\n%s", got.stderr)
	}
	wantEnding(t, recorder.file, exitDone, "the recorder had its snapshots, and the program ran on")
}

func TestDotnetTargetIsStopped(t *testing.T) {
	t.Parallel()
	p := dotnettest.Net10.Start(t, "leak:3")
	midway := attachTo(t, p.PID, "--every", "1s")
	midway.Until("took snapshot 1")
	sendSignal(t, p.Process, syscall.SIGSTOP)
	patient, interrupted := attachTo(t, p.PID), attachTo(t, p.PID)
	for _, recorder := range []dotnetRecorder{midway, interrupted} {
		recorder.Until("it is stopped")
		sendSignal(t, recorder.Cmd.Process, syscall.SIGTERM)
	}
	midway.wantEnd(exitIncomplete, "broken off", "interrupted while waiting")
	runJSON[struct{}](t, exitIncomplete, "check", midway.file)
	interrupted.wantEnd(exitUsage, "interrupted while waiting")
	patient.wantEnd(exitUsage, "waited 15s", "kill -CONT")
	sendSignal(t, p.Process, syscall.SIGCONT)
	wantNamedRecording(t, p.PID)
}

func TestDotnetTargetWaitsAtItsStart(t *testing.T) {
	dotnettest.Each(t, dotnettest.Workstation, func(t *testing.T, r dotnettest.Runtime) {
		command := r.Command(t)
		command.Env = append(command.Env, "DOTNET_DefaultDiagnosticPortSuspend=1")
		dotnettest.Spawn(t, command).Until("configured to pause") // as the runtime says itself
		patient, interrupted := attachTo(t, command.Process.Pid), attachTo(t, command.Process.Pid, "--pin-stacks")
		interrupted.Until("waiting for process")
		sendSignal(t, interrupted.Cmd.Process, syscall.SIGTERM)
		interrupted.wantEnd(exitUsage, "interrupted while waiting")
		patient.wantEnd(exitUsage, "DOTNET_DefaultDiagnosticPortSuspend")
	})
}

func TestDotnetAfterAKilledRecorder(t *testing.T) {
	dotnettest.Each(t, dotnettest.Workstation, func(t *testing.T, r dotnettest.Runtime) {
		p := r.Start(t, "leak:3")
		killed := attachTo(t, p.PID, "--every", "1h")
		killed.Until("took snapshot 1")
		time.Sleep(time.Second) // so that the runtime has nothing left to write
		sendSignal(t, killed.Cmd.Process, syscall.SIGKILL)
		killed.Finish()

		process, err := source.FindDotnet(p.PID)
		left := filepath.Join(filepath.Dir(process.Socket), "heapsnap-LEFT")
		if err != nil || os.Mkdir(left, 0o700) != nil || os.WriteFile(filepath.Join(left, "libheapsnap-pins.so"), nil, 0o500) != nil {
			t.Fatal("cannot leave a profiler behind:", err)
		}
		wantNamedRecording(t, p.PID)
		if _, err := os.Stat(left); err == nil {
			t.Error("the profiler that was left behind is still there")
		}
	})
}

func TestDotnetTwoRecorders(t *testing.T) {
	dotnettest.Each(t, dotnettest.Workstation, func(t *testing.T, r dotnettest.Runtime) {
		p := r.Start(t, "big:100000")
		first := attachTo(t, p.PID, "--every", "70ms", "--count", "6")
		first.Until("took snapshot 1")
		second := attachTo(t, p.PID, "--every", "50ms", "--count", "5")
		first.wantEnd(exitDone, "6 snapshots")
		second.wantEnd(exitDone, "5 snapshots")
	})
}

func TestDotnetInATimeNamespace(t *testing.T) {
	t.Parallel()
	r := dotnettest.Net10
	command := privileged(t, "unshare --time --boottime 100000 --fork --kill-child", r.Args(t)...)
	command.Env = r.Env(t)
	p := dotnettest.Spawn(t, command).Ready()
	if _, err := os.Stat(fmt.Sprintf("/proc/%d/net/unix", p.PID)); err != nil {
		heaptest.Skip(t, "the kernel does not list a process's sockets")
	}
	wantNamedRecording(t, p.PID)
}
