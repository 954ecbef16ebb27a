package dump_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source"
	"github.com/heapsnap/heapsnap/testkit/dotnettest"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

var (
	ledgerSteps = []string{"shapes", "loaded", "roots", "fixed", "finalizers"}
	net9        = dotnettest.Runtime{Version: 9}
	server9     = dotnettest.Runtime{Version: 9, Server: true}
	server10    = dotnettest.Runtime{Version: 10, Server: true}
)

func tryFile(t *testing.T, file string, assemblies ...string) (*reading, error) {
	t.Helper()
	in, err := source.Open(file, source.Options{Assemblies: assemblies})
	if err != nil {
		return nil, err
	}
	defer func() { _ = in.Close() }()
	c := heaptest.NewCapture()
	if err := in.Send(t.Context(), c); err != nil {
		return nil, err
	}
	return newReading(c), nil
}

func readFile(t *testing.T, file string, assemblies ...string) *reading {
	t.Helper()
	r, err := tryFile(t, file, assemblies...)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func (r *reading) warnings() (text string) {
	for _, note := range r.Notes {
		if note.Topic == snapshot.TopicGeneral {
			text += note.Text + "\n"
		}
	}
	return text
}

func (r *reading) committed() uint64 {
	i := slices.IndexFunc(r.Figures, func(f snapshot.Figure) bool { return f.Kind == snapshot.FigureCommitted })
	return r.Figures[i].Value
}

func TestADumpEqualsTheLedger(t *testing.T) {
	dotnettest.Each(t, dotnettest.Dumpable, func(t *testing.T, r dotnettest.Runtime) {
		p := r.StartDumped(t, nil, ledgerSteps...)
		l := parseLedger(p.Do("ledger"))
		got := readFile(t, r.Dump(t, p.PID, "--withheap"))
		l.check(t, got)
		origin := got.Origin
		if origin.Version != filepath.Base(r.Folder(t)) || origin.PID != uint64(p.PID) || strings.Contains(origin.Details, "server") != r.Server {
			t.Errorf("origin %+v", origin)
		}
		if got.warnings() != "" || len(got.EventList) > 0 {
			t.Errorf("warnings %q, events %v", got.warnings(), got.EventList)
		}
	})
}

func TestOtherCollectorsEqualTheLedger(t *testing.T) {
	for name, test := range map[string]struct {
		runtimes []dotnettest.Runtime
		env      []string
		details  string
	}{
		"segments": {dotnettest.Lean(dotnettest.Net8, server10), []string{"DOTNET_GCName=libclrgc.so"}, "segments"},
		// It uses fewer heaps than it has tables of handles.
		"dynamic adaptation": {[]dotnettest.Runtime{server9, server10}, []string{"DOTNET_GCDynamicAdaptationMode=1"}, "server"},
		"small container": {
			dotnettest.Lean(dotnettest.Net10),
			[]string{"DOTNET_GCHeapHardLimit=20000000", "DOTNET_PROCESSOR_COUNT=1", "DOTNET_gcConcurrent=0", "DOTNET_ReadyToRun=0", "DOTNET_EnableWriteXorExecute=0"}, "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			dotnettest.Each(t, test.runtimes, func(t *testing.T, r dotnettest.Runtime) {
				p := r.StartDumped(t, test.env, ledgerSteps...)
				l := parseLedger(p.Do("ledger"))
				got := readFile(t, r.Dump(t, p.PID, "--withheap"))
				if l.check(t, got); !strings.Contains(got.Origin.Details, test.details) {
					t.Errorf("details %q", got.Origin.Details)
				}
				if name == "dynamic adaptation" { // it may add a heap after the runtime has taken its figure
					return
				}
				want := number(p.Do("committed")[0])
				if got := readFile(t, r.Dump(t, p.PID, "--withheap")).committed(); got != want {
					t.Errorf("committed %d bytes, and the runtime says %d", got, want)
				}
			})
		})
	}
}

func TestCommittedBytesEqualTheRuntimes(t *testing.T) {
	dotnettest.Each(t, dotnettest.Lean(dotnettest.Net8, server9, dotnettest.Net10), func(t *testing.T, r dotnettest.Runtime) {
		p := r.StartDumped(t, nil, "shapes", "scatter:300", "compact")
		want := number(p.Do("committed")[0])
		got := readFile(t, r.Dump(t, p.PID, "--withheap"))
		var inBlocks uint64
		for _, block := range got.Blocks {
			inBlocks += block.Committed
		}
		if got.committed() != want || inBlocks > want || inBlocks == 0 {
			t.Errorf("committed %d bytes, %d of them in blocks, and the runtime says %d", got.committed(), inBlocks, want)
		}
	})
}

func TestEachKindOfCreatedump(t *testing.T) {
	dotnettest.Each(t, dotnettest.Lean(net9), func(t *testing.T, r dotnettest.Runtime) {
		p := r.StartDumped(t, nil, ledgerSteps...)
		l := parseLedger(p.Do("ledger"))
		full := r.Dump(t, p.PID, "--full")
		l.check(t, readFile(t, full))
		for _, kind := range []string{"--normal", "--triage"} {
			if _, err := tryFile(t, r.Dump(t, p.PID, kind)); err == nil || !strings.Contains(err.Error(), "without the heap") {
				t.Errorf("%s: %v", kind, err)
			}
		}
		info, _ := os.Stat(full)
		if err := os.Truncate(full, info.Size()*97/100); err != nil {
			t.Fatal(err)
		}
		if _, err := tryFile(t, full); err == nil || !strings.Contains(err.Error(), "cut off") {
			t.Errorf("cut off: %v", err)
		}
	})
}

// checkWithoutMetadata reads a dump that has no names of its own.
func checkWithoutMetadata(t *testing.T, r dotnettest.Runtime, l ledger, file string) {
	t.Helper()
	application := dotnettest.Build(t, "dumped")
	named := readFile(t, file, r.Folder(t), application)
	l.check(t, named)
	if named.warnings() != "" {
		t.Errorf("with the folders: %s", named.warnings())
	}
	l.check(t, readFile(t, file, "/"))

	// The files are where the dump says, and must stay unread.
	bare := readFile(t, file)
	if !strings.Contains(bare.warnings(), "--assemblies") || bare.Marks["Dumped.Placed"].Name != "" {
		t.Errorf("without the folders, the warnings are %q", bare.warnings())
	}
	if want := filepath.Base(r.Folder(t)); bare.Origin.Version != want {
		t.Errorf("without metadata the version is %s, not %s", bare.Origin.Version, want)
	}
	if diff := cmp.Diff(named.shape(), bare.shape()); diff != "" {
		t.Errorf("without the folders more than the names differ:\n%s", diff)
	}

	// Another version's files must give no names, rather than wrong ones.
	other := dotnettest.Net10
	if r.Version == other.Version {
		other = net9
	}
	mixed := readFile(t, file, other.Folder(t), application)
	if !strings.Contains(mixed.warnings(), "does not match the process") || mixed.Marks["Dumped.Placed"].Name == "" {
		t.Errorf("with another version's files, the warnings are %q", mixed.warnings())
	}
	for at, o := range mixed.objects {
		if name, right := mixed.Types[o.Type], named.Types[named.objects[at].Type]; name != right && !strings.Contains(name, "(type 0x") {
			t.Fatalf("with another version's files, a %s is called %s", right, name)
		}
	}
}

// shape lists all of a snapshot but its names.
func (r *reading) shape() (lines []string) {
	for _, o := range r.Objects {
		line := fmt.Sprint(o.Address, o.Size, o.Flags)
		for _, edge := range o.Edges {
			line += " " + edge.Target.String()
		}
		lines = append(lines, line)
	}
	for _, root := range r.Roots {
		root.Name = 0
		lines = append(lines, fmt.Sprint(root))
	}
	return append(lines, fmt.Sprint(r.Blocks, r.Pins, r.Links, r.Annotations, r.Figures))
}

func TestGcore(t *testing.T) {
	dotnettest.Each(t, dotnettest.Lean(dotnettest.Net10), func(t *testing.T, r dotnettest.Runtime) {
		p := r.StartDumped(t, nil, ledgerSteps...)
		l := parseLedger(p.Do("ledger"))
		checkWithoutMetadata(t, r, l, dotnettest.Gcore(t, p.PID))
	})
}

// The kernel's core lacks the symbols too, so the runtime must be found by its shape.
func TestTheKernelsCore(t *testing.T) {
	dotnettest.Each(t, dotnettest.Lean(dotnettest.Net8), func(t *testing.T, r dotnettest.Runtime) {
		workload := r.DumpedCommand(t, ledgerSteps...)
		pattern, _ := os.ReadFile("/proc/sys/kernel/core_pattern")
		if len(pattern) == 0 || strings.ContainsAny(string(pattern), "|/@") || exec.Command("sh", "-c", "ulimit -c unlimited").Run() != nil {
			heaptest.Skip(t, "the kernel writes no core into the working folder")
		}
		command := exec.Command("sh", append([]string{"-c", `ulimit -c unlimited; exec "$@"`, "sh"}, workload.Args...)...)
		command.Env, command.Dir = workload.Env, t.TempDir()
		p := dotnettest.Spawn(t, command).Ready()
		l := parseLedger(p.Do("ledger"))
		// The runtime has no handler for this signal, so nothing runs after it.
		if err := exec.Command("sh", "-c", fmt.Sprint("kill -s SYS ", p.PID)).Run(); err != nil {
			t.Fatal(err)
		}
		p.Finish()
		cores, _ := filepath.Glob(filepath.Join(command.Dir, "*"))
		if len(cores) != 1 {
			t.Fatalf("the kernel left %v", cores)
		}
		checkWithoutMetadata(t, r, l, cores[0])
	})
}

func TestTheCoreOfAnotherProgram(t *testing.T) {
	t.Parallel()
	dotnettest.Net10.Host(t)
	p := dotnettest.Spawn(t, exec.Command("cat"))
	fmt.Fprintln(p.Input, "running")
	p.Until("running")
	if _, err := tryFile(t, dotnettest.Gcore(t, p.Process.Pid)); err == nil || !strings.Contains(err.Error(), `"cat", which holds no .NET runtime`) {
		t.Error(err)
	}
}

// A dump does not wait for a collection, or an allocation, to end.
func TestEachDumpOfABusyProcessIsRightOrRefused(t *testing.T) {
	dumps := 3
	if dotnettest.AllDumps() {
		dumps = 30
	}
	for _, test := range []struct {
		name, step string
		lean       dotnettest.Runtime
	}{{"collecting", "spin:2000", server9}, {"allocating", "spin:0", dotnettest.Net10}} {
		t.Run(test.name, func(t *testing.T) {
			for _, r := range dotnettest.Lean(test.lean) {
				t.Run(r.String(), func(t *testing.T) {
					p := r.StartDumped(t, []string{"DOTNET_GCgen0size=400000"}, "scatter:50", test.step)
					right, unfinished := 0, 0
					for range dumps {
						file := r.Dump(t, p.PID, "--withheap")
						got, err := tryFile(t, file)
						if err == nil {
							checkBusy(t, got)
							right, unfinished = right+1, unfinished+min(1, len(got.Problems))
						} else if !strings.Contains(err.Error(), "in the middle of a garbage collection") {
							t.Error(err)
						}
						_ = os.Remove(file)
					}
					t.Logf("%d right, %d of them with a warning; %d refused", right, unfinished, dumps-right)
				})
			}
		})
	}
}

// checkBusy holds a dump to what is true of the spinning workload at every moment.
func checkBusy(t *testing.T, r *reading) {
	t.Helper()
	for _, problem := range r.Problems {
		if !problem.Warning {
			t.Errorf("a sound heap has the problem %+v", problem)
		}
	}
	typeAt := func(at snapshot.Address) string { return r.Types[r.objects[at].Type] }
	var buffers []snapshot.Address
	for at := range r.alive(true) {
		o, exists := r.objects[at]
		if !exists {
			t.Fatalf("something alive points at %v, where no object starts", at)
		}
		for _, edge := range o.Edges {
			switch field := typeAt(at) + "." + r.labelText(edge.Label); field {
			case "Dumped.Connection._receiveBuffer":
				buffers = append(buffers, edge.Target)
			case "System.Tuple`2[System.Object,System.String].m_Item2":
				if typeAt(edge.Target) != "System.String" {
					t.Fatalf("%s holds a %s", field, typeAt(edge.Target))
				}
			}
		}
	}
	slices.Sort(buffers)
	if pinned := dotnettest.PinnedIn(r.Heap, snapshot.PinHandle); len(buffers) != 50 || !slices.Equal(pinned, buffers) {
		t.Errorf("%d connections have buffers, and %d objects are pinned", len(buffers), len(pinned))
	}
}
