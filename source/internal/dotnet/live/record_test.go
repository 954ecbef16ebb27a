package live_test

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source"
	"github.com/heapsnap/heapsnap/source/internal/dotnet"
	"github.com/heapsnap/heapsnap/source/internal/dotnet/ipc"
	"github.com/heapsnap/heapsnap/source/internal/dotnet/live"
	"github.com/heapsnap/heapsnap/testkit/dotnettest"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

func find(t *testing.T, p *dotnettest.Process) source.DotnetProcess {
	t.Helper()
	process, err := source.FindDotnet(p.PID)
	if err != nil {
		t.Fatal(err)
	}
	return process
}

// record attaches, and does each of the steps after a snapshot.
func record(t *testing.T, p *dotnettest.Process, options source.DotnetOptions, between ...func()) *heaptest.Capture {
	t.Helper()
	options.Count, options.Every = max(options.Count, len(between)+1), time.Millisecond
	options.Say = func(message string) {
		if strings.HasPrefix(message, "took snapshot") && len(between) > 0 {
			between[0]()
			between = between[1:]
		}
	}
	c := heaptest.NewCapture()
	if err := find(t, p).Record(t.Context(), c, options); err != nil {
		t.Fatal(err)
	}
	if len(c.Heaps) != options.Count {
		t.Fatalf("%d snapshots for %d requests", len(c.Heaps), options.Count)
	}
	return c
}

func hasNote(c *heaptest.Capture, text string) bool {
	return slices.ContainsFunc(c.Notes, func(n snapshot.Note) bool { return strings.Contains(n.Text, text) })
}

func TestScatteredPinsWithSitesAndAges(t *testing.T) {
	dotnettest.Each(t, append([]dotnettest.Runtime{dotnettest.Net6, dotnettest.Net9}, dotnettest.All...), func(t *testing.T, r dotnettest.Runtime) {
		p := r.Start(t, "leak:20", "strings", "fixed")
		var from, to time.Time
		c := record(t, p, source.DotnetOptions{PinStacks: true}, func() {
			from = time.Now()
			p.Do("scatter:1000")
			to = time.Now()
		})
		if followed := dotnettest.CheckSound(t, c); followed < 1000 || p.Figures().Server != r.Server {
			t.Errorf("%d objects followed; %+v", followed, p.Figures())
		}
		ledger, heap := p.Do("ledger"), c.Heaps[1]
		channels := dotnettest.Pinned(ledger, "Channel")
		if diff := cmp.Diff(dotnettest.Pinned(ledger, "Channel", "Leak", "Literal", "Computed"), dotnettest.PinnedIn(heap, snapshot.PinHandle)); diff != "" || len(channels) != 1000 {
			t.Fatalf("%d channels; handle pins (-want +got):\n%s", len(channels), diff)
		}
		for _, pin := range heap.Pins {
			const clockStep = time.Second // the runtime reads its two clocks apart, and may be preempted
			began := c.Origin.Started.Add(pin.Since)
			if _, isNew := slices.BinarySearch(channels, pin.Object); isNew {
				if c.Site(pin.Stack) != "Workload.Channels.Open" || pin.Timing != snapshot.StartExact || began.Before(from.Add(-clockStep)) || began.After(to.Add(clockStep)) {
					t.Fatalf("%+v at %q began %v, want between %v and %v", pin, c.Site(pin.Stack), began, from, to)
				}
				if pin.Since <= c.Heaps[0].Time || pin.Since >= heap.Time {
					t.Fatalf("%+v did not begin between the snapshots at %v and %v", pin, c.Heaps[0].Time, heap.Time)
				}
			} else if pin.Kind == snapshot.PinHandle && pin.Timing != snapshot.StartBefore {
				t.Fatalf("a pin from before the recording has an exact age: %+v", pin)
			}
		}
		previews := map[snapshot.Address]string{}
		for _, annotation := range heap.Annotations {
			if annotation.HasPreview {
				previews[annotation.Object] = annotation.Preview
			}
		}
		if diff := cmp.Diff(map[snapshot.Address]string{
			dotnettest.Pinned(ledger, "Literal")[0]:  "a constant that native code was given",
			dotnettest.Pinned(ledger, "Computed")[0]: strings.Repeat("c", 70),
		}, previews); diff != "" {
			t.Errorf("previews (-want +got):\n%s", diff)
		}
	})
}

func TestEventsLeadThroughEveryKindOfCollection(t *testing.T) {
	dotnettest.Each(t, dotnettest.All, func(t *testing.T, r dotnettest.Runtime) {
		command := r.Command(t, "large-holes", "big:20000", "pinned-heap")
		command.Env = append(command.Env, "DOTNET_gcConcurrent=0") // a background collection's deaths are not told
		if r.Server && r.Version == 10 {
			command.Env = append(command.Env, "DOTNET_GCName=libclrgc.so") // segments, not regions
		}
		p := dotnettest.Spawn(t, command).Ready()
		c := record(t, p, source.DotnetOptions{},
			func() { p.Do("scatter:200", "collect:0", "big:10000", "collect:1", "brief") },
			func() { p.Do("close-half", "collect:2", "compact-large", "scatter:50", "compact") })
		if followed := dotnettest.CheckSound(t, c); followed < 10000 {
			t.Errorf("%d objects followed, traits %b", followed, c.Origin.Traits)
		}
		if !hasNote(c, "--pin-stacks") {
			t.Errorf("notes: %v", c.Notes)
		}
	})
}

func TestABusyProcess(t *testing.T) {
	dotnettest.Each(t, dotnettest.All, func(t *testing.T, r dotnettest.Runtime) {
		c := record(t, r.Start(t, "big:20000", "churn:1"), source.DotnetOptions{Count: 3})
		dotnettest.CheckSound(t, c)
	})
}

func TestFiguresAfterSweepingMuchThatIsNew(t *testing.T) {
	t.Parallel()
	command := dotnettest.Net8.Command(t, "bytes:1000000")
	command.Env = append(command.Env, "DOTNET_GCgen0size=10000000")
	c := record(t, dotnettest.Spawn(t, command).Ready(), source.DotnetOptions{})
	free, _ := dotnettest.FreeBytes(c.Heaps[0])
	if figure := c.Heaps[0].Figures[0]; c.Heaps[0].After != snapshot.AfterSweep || figure.Value-free > figure.Slack {
		t.Errorf("%d free bytes after a %v; the runtime says %+v", free, c.Heaps[0].After, figure)
	}
}

func TestASmallBuffer(t *testing.T) {
	dotnettest.Each(t, dotnettest.Workstation, func(t *testing.T, r dotnettest.Runtime) {
		p := r.Start(t, "bytes:300000", "scatter:10")
		// A reader that stalls once the walk has begun makes the loss certain.
		c := heaptest.NewCapture()
		stalling := heaptest.SinkFunc(func(record snapshot.Record) error {
			if _, ok := record.(snapshot.SnapshotStart); ok {
				p.Do("figures") // answered only after the pause
			}
			return c.Write(record)
		})
		if err := find(t, p).Record(t.Context(), stalling, source.DotnetOptions{BufferMB: 1}); err != nil {
			t.Fatal(err)
		}
		if len(c.Heaps) != 1 || !strings.Contains(c.Heaps[0].Incomplete, "--buffer-mb") {
			t.Errorf("%+v", c.Snapshots)
		}
		if c = record(t, p, source.DotnetOptions{}); c.Snapshots[0].Objects < 300000 || c.Heaps[0].Incomplete != "" {
			t.Errorf("with the usual buffer: %+v", c.Snapshots)
		}
	})
}

// The runtime names each type once while any session is open. So a recording
// that has all its names also shows that the one before it left nothing open.
func TestTypeNamesAndOtherSessions(t *testing.T) {
	dotnettest.Each(t, dotnettest.Workstation, func(t *testing.T, r dotnettest.Runtime) {
		p := r.Start(t, "scatter:10")
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		interrupting := heaptest.SinkFunc(func(record snapshot.Record) error {
			if _, ok := record.(snapshot.SnapshotStart); ok {
				cancel()
			}
			return nil
		})
		if err := find(t, p).Record(ctx, interrupting, source.DotnetOptions{Every: time.Hour}); err != nil {
			t.Errorf("when interrupted: %v", err)
		}
		diskFull := heaptest.SinkFunc(func(record snapshot.Record) error {
			if _, ok := record.(snapshot.Objects); ok {
				return syscall.ENOSPC
			}
			return nil
		})
		if err := find(t, p).Record(t.Context(), diskFull, source.DotnetOptions{Every: time.Hour}); !errors.Is(err, syscall.ENOSPC) {
			t.Errorf("with a full disk: %v", err)
		}
		other, err := ipc.Dial(find(t, p).Socket).Trace(t.Context(), ipc.Request{Provider: dotnet.RuntimeProvider, Keywords: 0x80000, BufferMB: 1})
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = other.Close() }()
		go io.Copy(io.Discard, other) //nolint:errcheck // it ends with the test
		if c := recordUnseen(t, p); hasNote(c, "no name") {
			t.Errorf("a session was left open: %v", c.Notes)
		}
		c := recordUnseen(t, p)
		if pins := dotnettest.PinnedIn(c.Heaps[0], snapshot.PinHandle); !hasNote(c, "close other sessions") || len(pins) != 10 {
			t.Errorf("beside another session: %d pins, notes %v", len(pins), c.Notes)
		}
		c = record(t, p, source.DotnetOptions{})
		if pins := dotnettest.PinnedIn(c.Heaps[0], snapshot.PinHandle); hasNote(c, "no name") || len(pins) != 10 || c.Marks["System.Byte[]"].ID == 0 {
			t.Errorf("with the names from its memory: %d pins, notes %v", len(pins), c.Notes)
		}
	})
}

// recordUnseen records as if the process's memory were out of reach, and demands to be told so.
func recordUnseen(t *testing.T, p *dotnettest.Process) *heaptest.Capture {
	t.Helper()
	target, err := live.Attach(t.Context(), ipc.Endpoint{Address: find(t, p).Socket}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer target.Close()
	target.PID = 0
	c, said := heaptest.NewCapture(), ""
	options := live.Options{Count: 1, BufferMB: 64, Say: func(message string) { said += message }}
	if err := live.Record(t.Context(), target, options, c); err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(said, "without the names of fields") || !hasNote(c, "The names of fields") {
		t.Errorf("it said %q, and noted %v", said, c.Notes)
	}
	return c
}

func TestTheProfilerLoadsOnceAndLeavesNoFile(t *testing.T) {
	t.Parallel()
	p := dotnettest.Net10.Start(t)
	for round := range 2 {
		c := record(t, p, source.DotnetOptions{PinStacks: true}, func() { p.Do("leak:1") })
		named := slices.ContainsFunc(c.Heaps[1].Pins, func(pin snapshot.Pin) bool { return c.Site(pin.Stack) == "Workload.Leaks.Forget" })
		if !named || hasNote(c, "no effect") {
			t.Errorf("round %d: notes %v", round, c.Notes)
		}
	}
	if left, _ := filepath.Glob(filepath.Join(filepath.Dir(find(t, p).Socket), "heapsnap*")); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestAnotherProfiler(t *testing.T) {
	t.Parallel()
	library := filepath.Join(t.TempDir(), "libother.so")
	builds, _ := filepath.Glob("../profiler/native/pins_" + runtime.GOARCH + ".so")
	if len(builds) == 0 {
		heaptest.Missing(t, "a profiler for "+runtime.GOARCH)
	}
	if err := os.WriteFile(library, heaptest.ReadFile(t, builds[0]), 0o700); err != nil {
		t.Fatal(err)
	}
	command := dotnettest.Net8.Command(t, "leak:3")
	command.Env = append(command.Env, "CORECLR_ENABLE_PROFILING=1", "CORECLR_PROFILER={00000000-0000-0000-0000-000000000001}", "CORECLR_PROFILER_PATH="+library)
	p := dotnettest.Prepare(t, command)
	run, err := source.StartDotnet(command, "")
	if err != nil {
		t.Fatal(err)
	}
	defer run.Close()
	launched := heaptest.NewCapture()
	if err := run.Record(t.Context(), launched, source.DotnetOptions{PinStacks: true}); err != nil {
		t.Fatal(err)
	}
	for _, c := range []*heaptest.Capture{launched, record(t, p.Ready(), source.DotnetOptions{PinStacks: true})} {
		if len(c.Heaps) != 1 || !hasNote(c, "another profiler is loaded") {
			t.Errorf("%d snapshots, notes %v", len(c.Heaps), c.Notes)
		}
	}
}

func TestAProcessThatIsKilledKeepsItsSnapshots(t *testing.T) {
	t.Parallel()
	p, c := dotnettest.Net10.Start(t, "fixed"), heaptest.NewCapture()
	err := find(t, p).Record(t.Context(), c, source.DotnetOptions{Every: time.Hour, Say: func(message string) {
		if message == "took snapshot 1" {
			_ = p.Process.Kill()
		}
	}})
	if err != nil || len(c.Heaps) != 1 || c.Heaps[0].Incomplete != "" || len(c.Losses) != 1 || c.Losses[0].Kind != snapshot.LossEvents {
		t.Fatalf("%v; %+v; %v", err, c.Snapshots, c.Losses)
	}
	if !slices.ContainsFunc(c.Heaps[0].Pins, func(pin snapshot.Pin) bool { return c.Site(pin.Stack) == "Workload.Reader.Read" }) {
		t.Error("methods have no names without the trace's own rundown")
	}
}
