//go:build unix

package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/testkit/dotnettest"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
	"github.com/heapsnap/heapsnap/testkit/monotest"
)

// A monoSession is heapsnap, as a process of its own, recording a command.
type monoSession struct {
	*testing.T
	command   *exec.Cmd
	stdin     io.WriteCloser
	output    io.Closer // under stdout
	stdout    *bufio.Reader
	stderr    strings.Builder
	file, tmp string
}

func startMonoSession(t *testing.T, environment []string, args ...string) *monoSession {
	t.Helper()
	s := &monoSession{T: t, file: filepath.Join(t.TempDir(), "app.heapsnap"), tmp: filepath.Join(t.TempDir(), "a folder, awkward")}
	s.command = exec.Command("heapsnap", append([]string{"record", "mono", "-o", s.file}, args...)...)
	s.command.Env = append(append(os.Environ(), "TMPDIR="+s.tmp), environment...)
	s.command.Stderr, s.command.WaitDelay = &s.stderr, time.Second
	s.must(os.Mkdir(s.tmp, 0o777))
	var err error
	s.stdin, err = s.command.StdinPipe()
	s.must(err)
	stdout, err := s.command.StdoutPipe()
	s.must(err)
	s.output, s.stdout = stdout, bufio.NewReader(stdout)
	s.must(s.command.Start())
	t.Cleanup(func() { _ = s.stdin.Close() }) // which ends a workload that still serves
	return s
}

func (s *monoSession) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// ready waits for the serve scenario, and returns its process id.
func (s *monoSession) ready() (pid int) {
	s.Helper()
	_, err := fmt.Fscanf(s.stdout, "ready %d\n", &pid)
	s.must(err)
	return pid
}

func (s *monoSession) collect() {
	s.Helper()
	_, err := io.WriteString(s.stdin, "collect\n")
	s.must(err)
	s.awaitSnapshots(1)
}

func (s *monoSession) awaitSnapshots(count int) {
	s.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if c, err := s.recorded(); err == nil && len(c.Heaps) >= count && c.Heaps[count-1].Incomplete == "" {
			return
		}
	}
	s.Fatalf("snapshot %d never reached the file", count)
}

func (s *monoSession) recorded() (*heaptest.Capture, error) {
	data, err := os.ReadFile(s.file)
	if err != nil {
		return nil, err
	}
	c := heaptest.NewCapture()
	return c, snapshot.NewReader(strings.NewReader(string(data))).Send(s.Context(), c)
}

// finish waits for heapsnap, checks how it ended, and returns the program's output.
func (s *monoSession) finish(want exitCode, said ...string) string {
	s.Helper()
	hung := time.AfterFunc(2*time.Minute, func() { _ = s.output.Close() })
	defer hung.Stop()
	output, err := io.ReadAll(s.stdout)
	s.must(err)
	_ = s.command.Wait() // the exit code is checked next
	if got := s.command.ProcessState.ExitCode(); got != int(want) {
		s.Fatalf("exit code %d, want %d\n%s", got, want, &s.stderr)
	}
	for _, text := range said {
		if !strings.Contains(s.stderr.String(), text) {
			s.Errorf("standard error lacks %q:\n%s", text, &s.stderr)
		}
	}
	if left, _ := os.ReadDir(s.tmp); len(left) > 0 {
		s.Errorf("left behind: %v", left)
	}
	return string(output)
}

// wantHandles checks the application's pinned handles in each snapshot.
func (s *monoSession) wantHandles(want ...int) *heaptest.Capture {
	s.Helper()
	c, err := s.recorded()
	s.must(err)
	got := make([]int, len(c.Heaps))
	for i, heap := range c.Heaps {
		for _, pin := range heap.Pins {
			if pin.Kind == snapshot.PinHandle && !pin.Runtime {
				got[i]++
			}
		}
	}
	if len(got) < len(want) || fmt.Sprint(got[:len(want)]) != fmt.Sprint(want) {
		s.Fatalf("handles in each snapshot: %v, want %v first", got, want)
	}
	return c
}

// wantResident holds an idle program's next snapshot to what the system says now.
func (s *monoSession) wantResident(pid int) {
	s.Helper()
	if runtime.GOOS != "linux" {
		return
	}
	// The first heapshots make the profiler grow.
	next := len(s.wantHandles().Heaps) + 10
	s.awaitSnapshots(next)
	heaps := s.wantHandles().Heaps
	if heaps[2].Figure(snapshot.FigureResident) == 0 {
		s.Error("an early snapshot has no reading")
	}
	got, want := heaps[next-1].Figure(snapshot.FigureResident), heaptest.Resident(s, pid)
	if max(got, want)-min(got, want) > want/50 {
		s.Errorf("%d bytes are recorded as resident, and the system says %d", got, want)
	}
}

func TestRecordMono(t *testing.T) {
	workload := monotest.Workload(t)
	for name, test := range map[string]func(*testing.T){
		"a program's output is its own": func(t *testing.T) {
			s := startMonoSession(t, []string{"MONO_GC_PARAMS=nursery-size=16m"}, "--", "mono", workload, "scatter", "40")
			output := s.finish(exitDone, "every network interface, without authentication", "exited with code 0", "3 snapshots")
			if pins := monotest.Ledger(t, output); len(pins) != 40 || strings.Count(output, "\n") != 40 {
				t.Errorf("standard output:\n%s", output)
			}
			c := s.wantHandles(40, 20, 20)
			for _, block := range c.Heaps[0].Blocks {
				if space := c.Spaces[block.Space]; space.Young && (space.Estimated || block.Reserved != 16<<20) {
					t.Errorf("the nursery is %+v in %+v", block, space)
				}
			}
			if !strings.HasSuffix(c.Origin.CommandLine, "workload.exe scatter 40") {
				t.Errorf("the command line is %q", c.Origin.CommandLine)
			}
		},
		"a failing program is reported": func(t *testing.T) {
			s := startMonoSession(t, nil, "--no-values", "mono", workload, "exit", "7")
			s.finish(exitIncomplete, "exited with code 7")
			if c := s.wantHandles(0); c.Origin.CommandLine != "" {
				t.Errorf("--no-values kept %q", c.Origin.CommandLine)
			}
			wantEnding(t, s.file, exitIncomplete, "the program exited with code 7")
		},
		"a launch that fails keeps the earlier file": func(t *testing.T) {
			wantEarlierFileKept(t, nil, "mono", "--", "mono", "absent.exe")
		},
		"a snapshot that is late gets a word": func(t *testing.T) {
			command := exec.Command("heapsnap", "record", "mono", "--every", "200ms", "-o", filepath.Join(t.TempDir(), "out"), "--", "mono", workload, "serve")
			recorder := dotnettest.Spawn(t, command).Ready()
			program, err := os.FindProcess(recorder.PID)
			if err != nil || program.Signal(syscall.SIGSTOP) != nil {
				t.Fatal("cannot stop the program:", err)
			}
			defer func() {
				_ = program.Kill()
				recorder.Finish()
			}()
			recorder.Until("waiting for the program to take a snapshot")
		},
		"a stopped program does not hold heapsnap": func(t *testing.T) {
			s := startMonoSession(t, nil, "--", "mono", workload, "serve")
			pid := s.ready()
			s.collect()
			s.must(syscall.Kill(pid, syscall.SIGSTOP))
			defer func() { _ = syscall.Kill(pid, syscall.SIGKILL) }()
			s.must(s.command.Process.Signal(syscall.SIGTERM))
			_ = s.command.Wait() // the exit code is checked next
			if code := s.command.ProcessState.ExitCode(); code != int(exitIncomplete) || !strings.Contains(s.stderr.String(), "may be stopped") {
				t.Errorf("exit code %d:\n%s", code, &s.stderr)
			}
			s.wantHandles(10)
		},
		"a script starts Mono twice": func(t *testing.T) {
			s := startMonoSession(t, nil, "--", "sh", "-c", `mono "$0" exit; mono "$0" leak 3; echo over >&2`, workload)
			s.finish(exitDone, "over\n", "started 2 Mono processes")
			s.wantHandles(3, 6, 9)
		},
		"timed snapshots of an idle program": func(t *testing.T) {
			s := startMonoSession(t, nil, "--every", "1s", "--", "sh", "-c", `mono "$0" serve; true`, workload)
			pid := s.ready()
			s.awaitSnapshots(2)
			s.wantResident(pid)
			s.awaitSnapshots(3) // so that the program exits long before the next request, which could deadlock it
			s.must(s.stdin.Close())
			s.finish(exitDone)
			if c := s.wantHandles(); c.Heaps[2].Shutdown || !c.Heaps[len(c.Heaps)-1].Shutdown {
				t.Errorf("snapshots: %+v", c.Snapshots)
			}
		},
		"the program is killed": func(t *testing.T) {
			s := startMonoSession(t, nil, "--", "mono", workload, "serve")
			pid := s.ready()
			s.collect()
			s.must(syscall.Kill(pid, syscall.SIGKILL))
			s.finish(exitIncomplete, "signal: killed", "1 snapshot ")
			s.wantHandles(10)
		},
		"heapsnap is asked to end": func(t *testing.T) {
			s := startMonoSession(t, nil, "--", "mono", workload, "serve")
			s.ready()
			s.must(s.command.Process.Signal(syscall.SIGTERM))
			s.finish(exitIncomplete, "signal: terminated", "before its first snapshot")
		},
		"heapsnap is killed": func(t *testing.T) {
			s := startMonoSession(t, nil, "--", "mono", workload, "serve")
			s.ready()
			s.collect()
			s.must(s.command.Process.Kill())
			s.must(s.stdin.Close())
			_, err := io.Copy(io.Discard, s.stdout) // until the program has gone too
			s.must(err)
			_ = s.command.Wait() // it was killed
			s.wantHandles(10)
		},
		"the profiler does not load": func(t *testing.T) {
			s := startMonoSession(t, nil, "--", "sh", "-c", `MONO_ENV_OPTIONS=--profile=absent exec mono "$0" exit`, workload)
			s.finish(exitUsage, "libmono-profiler")
			if _, err := os.Stat(s.file); err == nil {
				t.Error("there is a recording")
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
}
