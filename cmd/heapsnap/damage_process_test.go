//go:build unix

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/heapsnap/heapsnap/sim"
	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

// limited prepares heapsnap as a process of its own, under the given options of ulimit.
func limited(t *testing.T, limit string, args ...string) (*exec.Cmd, *bytes.Buffer) {
	t.Helper()
	command := exec.CommandContext(t.Context(), "sh", append([]string{"-c", "ulimit " + limit + ` && exec heapsnap "$@"`, "sh"}, args...)...)
	stderr := new(bytes.Buffer)
	command.Stderr = stderr
	return command, stderr
}

const noCoreFile = "-c 0"

// exitOf is negative for a process that a signal ended.
func exitOf(t *testing.T, command *exec.Cmd, err error) exitCode {
	t.Helper()
	if exit := (*exec.ExitError)(nil); err != nil && !errors.As(err, &exit) {
		t.Fatal(err)
	}
	return exitCode(command.ProcessState.ExitCode())
}

func startProcess(t *testing.T, command *exec.Cmd) {
	t.Helper()
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
}

func waitUntil(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(hangAfter); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

var endlessSettings = []string{"requests=1000000", "snapshots=10000", "young=256KiB"}

func recordEndlessly(path string) []string {
	args := []string{"record", "sim", "handle-leak", "-o", path}
	for _, setting := range endlessSettings {
		args = append(args, "--set", setting)
	}
	return args
}

// firstSnapshots is the start of the endless recording, as a whole stream.
type firstSnapshots struct {
	left int
	to   snapshot.Sink
}

func (s *firstSnapshots) Send(ctx context.Context, to snapshot.Sink) error {
	run, err := sim.NewRun("handle-leak", 1, endlessSettings...)
	if s.to = to; err == nil {
		if err = run.Send(ctx, s); s.left == 0 {
			return nil
		}
	}
	return err
}

func (s *firstSnapshots) Write(record snapshot.Record) error {
	if s.left == 0 {
		return io.EOF
	}
	if _, ends := record.(snapshot.SnapshotEnd); ends {
		s.left--
	}
	return s.to.Write(record)
}

// checkKeepsTwoSnapshots holds every command's answer against an intact recording.
func checkKeepsTwoSnapshots(t *testing.T, path string) {
	t.Helper()
	intact := savedAs(t, "intact.heapsnap", fileOf(t, &firstSnapshots{left: 2}))
	answer := func(want exitCode, args []string, path string) map[string]string {
		texts := make(map[string]string)
		for key, value := range runJSON[map[string]json.RawMessage](t, want, append(slices.Clip(args), path+"@2")...) {
			if !slices.Contains([]string{"complete", "warnings", "snapshot", "events"}, key) { // these are of the whole file
				texts[key] = strings.ReplaceAll(string(value), path, "FILE")
			}
		}
		return texts
	}
	for _, args := range everyReport {
		if !slices.Contains([]string{"analyze", "pins", "frag", "paths", "leaks", "top"}, args[0]) {
			runJSON[struct{}](t, exitIncomplete, append(slices.Clip(args), path)...)
		} else if diff := cmp.Diff(answer(exitDone, args, intact), answer(exitIncomplete, args, path)); diff != "" {
			t.Errorf("%s: %s", args, diff)
		}
	}
	for _, args := range everyOutput[:3] { // not unpin, which is for images
		out := filepath.Join(t.TempDir(), "out")
		runJSON[struct{}](t, exitIncomplete, append(slices.Clip(args), path, "-o", out)...)
		if _, err := os.Stat(out); err != nil {
			t.Errorf("%s: %v", args, err)
		} else if args[0] == "convert" {
			analysis := []string{"top"}
			if diff := cmp.Diff(answer(exitDone, analysis, intact), answer(exitDone, analysis, out)); diff != "" {
				t.Errorf("after convert: %s", diff)
			}
		}
	}
}

func TestKilledRecordingKeepsItsSnapshots(t *testing.T) {
	path := filepath.Join(t.TempDir(), "killed.heapsnap")
	command, _ := limited(t, noCoreFile, recordEndlessly(path)...)
	startProcess(t, command)
	waitUntil(t, "two snapshots are written", func() bool {
		return strings.Contains(heapsnap("verify", "--format=json", path+"@2").stdout, `"verdict": "ok"`)
	})
	if err := command.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	if code := exitOf(t, command, command.Wait()); code >= 0 {
		t.Fatalf("the recording ended by itself, with exit code %d", code)
	}
	checkKeepsTwoSnapshots(t, path)
}

func TestRecordingOutOfDiskKeepsItsSnapshots(t *testing.T) {
	path := filepath.Join(t.TempDir(), "full.heapsnap")
	command, stderr := limited(t, "-f 150", recordEndlessly(path)...)
	if code := exitOf(t, command, command.Run()); code == exitDone || !strings.Contains(stderr.String(), syscall.EFBIG.Error()) {
		t.Fatalf("exit code %d\n%s", code, stderr)
	}
	checkKeepsTwoSnapshots(t, path)
}

// outputCases gives each command that writes a file an input of a few hundred kilobytes.
func outputCases(t *testing.T, each func(t *testing.T, input []byte, folder string, args []string)) {
	recording := fileOf(t, &firstSnapshots{left: 30})
	builder, _, _, _ := leakyImage()
	builder.Hole(300_000)
	builder.String("top")
	for _, args := range everyOutput {
		t.Run(strings.Join(args, " "), func(t *testing.T) {
			input, folder := recording, t.TempDir()
			if args[0] == "unpin" {
				input = builder.File()
			}
			each(t, input, folder, append(slices.Clip(args), "-", "-o", filepath.Join(folder, "out")))
			if left, err := os.ReadDir(folder); err != nil || len(left) > 0 {
				t.Errorf("left behind: %v (%v)", left, err)
			}
		})
	}
}

func TestOutputOutOfDiskLeavesNothing(t *testing.T) {
	outputCases(t, func(t *testing.T, input []byte, _ string, args []string) {
		command, stderr := limited(t, "-f 0", args...)
		command.Stdin = bytes.NewReader(input)
		code := exitOf(t, command, command.Run())
		if text := stderr.String(); code != exitUsage || strings.Count(text, "\n") != 1 || !strings.Contains(text, syscall.EFBIG.Error()) {
			t.Errorf("exit code %d\n%s", code, text)
		}
	})
}

func TestInterruptedOutputLeavesNothing(t *testing.T) {
	for _, interrupt := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		if signal.Ignored(interrupt) { // a child would inherit that
			continue
		}
		outputCases(t, func(t *testing.T, input []byte, folder string, args []string) {
			command, stderr := limited(t, noCoreFile, args...)
			pipe, err := command.StdinPipe()
			if err != nil {
				t.Fatal(err)
			}
			startProcess(t, command)
			// This is more than a pipe holds, so the command is at work once it returns.
			if _, err := pipe.Write(input[:len(input)-100]); err != nil {
				t.Fatal(err, stderr)
			}
			waitUntil(t, "the output is begun", func() bool {
				begun, _ := os.ReadDir(folder)
				return len(begun) > 0 || args[0] == "unpin" // which reads all before it writes
			})
			if err := command.Process.Signal(interrupt); err != nil {
				t.Fatal(err)
			}
			if code := exitOf(t, command, command.Wait()); code != exitInterrupted {
				t.Errorf("%v: exit code %d\n%s", interrupt, code, stderr)
			}
		})
	}
}

// A command that waits for its input takes no notice of a context, just as a long
// stage may not. The signal must end it all the same.
func TestInterruptEndsEveryReport(t *testing.T) {
	if signal.Ignored(syscall.SIGINT) { // a child would inherit that
		heaptest.Skip(t, "SIGINT is ignored")
	}
	input := fileOf(t, &firstSnapshots{left: 30})
	for _, args := range [][]string{
		{"analyze", "-"}, {"analyze", "-", "--format=html"}, {"top", "-"}, {"diff", "-"}, {"verify", "-"}, {"show", "-", "0x1000"}, {"paths", "-"}, {"timeline", "-"},
	} {
		temporary := t.TempDir()
		command, stderr := limited(t, noCoreFile, args...)
		command.Env = append(os.Environ(), "TMPDIR="+temporary)
		pipe, err := command.StdinPipe()
		if err != nil {
			t.Fatal(err)
		}
		startProcess(t, command)
		// This is more than a pipe holds, so the command is at work once it returns.
		if _, err := pipe.Write(input[:len(input)-100]); err != nil {
			t.Fatal(args, err, stderr)
		}
		if err := command.Process.Signal(syscall.SIGINT); err != nil {
			t.Fatal(err)
		}
		code := exitOf(t, command, command.Wait())
		if left, _ := os.ReadDir(temporary); code != exitInterrupted || stderr.Len() > 0 || len(left) > 0 {
			t.Errorf("%s: exit code %d, and left %v\n%s", args, code, left, stderr)
		}
	}
}

func TestClosedPipeEndsQuietly(t *testing.T) {
	path := savedAs(t, "run.heapsnap", fileOf(t, tinyRun(sim.Regions)))
	for _, args := range append(slices.Clip(everyReport), []string{"convert", "-o", "-"}, []string{"export", "--to", "pprof", "-o", "-"}) {
		reader, writer, err := os.Pipe()
		if err != nil || reader.Close() != nil {
			t.Fatal(err)
		}
		command, stderr := limited(t, noCoreFile, append(slices.Clip(args), path)...)
		command.Stdout = writer
		if code := exitOf(t, command, command.Run()); code > exitFailed || stderr.Len() > 0 || writer.Close() != nil {
			t.Errorf("%s: exit code %d\n%s", args, code, stderr)
		}
	}
}

func TestFullDeviceIsAnError(t *testing.T) {
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	if err != nil {
		heaptest.Skip(t, "there is no /dev/full")
	}
	defer func() { _ = full.Close() }()
	path := savedAs(t, "run.heapsnap", fileOf(t, tinyRun(sim.Regions)))
	commands := [][]string{recordEndlessly(full.Name()), {"convert", path, "-o", full.Name()}}
	for _, args := range everyReport {
		commands = append(commands, append(slices.Clip(args), path), append(slices.Clip(args), path, "--format=json"))
	}
	for _, args := range commands {
		var stderr strings.Builder
		if code := (&app{stdout: full, stderr: &stderr}).run(args); code != exitUsage || !strings.Contains(stderr.String(), syscall.ENOSPC.Error()) {
			t.Errorf("%s: exit code %d\n%s", args, code, &stderr)
		}
	}
}
