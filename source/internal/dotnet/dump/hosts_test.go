package dump_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/testkit/dotnettest"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

// bundle makes the workload into one file that holds .NET 10 too.
func bundle(t *testing.T, options ...string) string {
	t.Helper()
	r, out := dotnettest.Net10, t.TempDir()
	inSDK := func(pattern string) string {
		found, _ := filepath.Glob(filepath.Join(filepath.Dir(r.Host(t)), pattern))
		if len(found) == 0 {
			heaptest.Missing(t, "the .NET SDK's "+filepath.Base(pattern))
		}
		return found[0]
	}
	command := exec.Command(r.Host(t), append([]string{
		filepath.Join(dotnettest.Build(t, "bundler"), "Bundler.dll"), inSDK("sdk/*/Microsoft.NET.HostModel.dll"),
		inSDK("packs/Microsoft.NETCore.App.Host.*/*/runtimes/*/native/singlefilehost"), r.Folder(t),
		filepath.Join(dotnettest.Build(t, "dumped"), "Dumped.dll"), out,
	}, options...)...)
	command.Env = r.Env(t)
	if said, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, said)
	}
	return filepath.Join(out, "Dumped")
}

func TestASingleFileApplication(t *testing.T) {
	t.Parallel()
	kinds := map[string][]string{"plain": nil}
	if dotnettest.AllDumps() {
		kinds["compressed"] = []string{"compressed"}
	}
	for name, options := range kinds {
		t.Run(name, func(t *testing.T) {
			r, crash := dotnettest.Net10, filepath.Join(t.TempDir(), "core")
			workload := r.DumpedCommand(t)
			command := exec.Command(bundle(t, options...), ledgerSteps...)
			command.Env = append(append(workload.Env, dotnettest.CrashEnv(crash)...), "DOTNET_DbgMiniDumpType=4", "DUMPED_DLL="+workload.Args[1])
			p := dotnettest.Spawn(t, command).Ready()
			l := parseLedger(p.Do("ledger"))
			if _, err := tryFile(t, r.Dump(t, p.PID, "--withheap")); err == nil || !strings.Contains(err.Error(), "createdump --full") {
				t.Errorf("a dump that is not full: %v", err)
			}
			l.check(t, readFile(t, r.Dump(t, p.PID, "--full")))
			p.Crash("abort")
			got := readFile(t, crash)
			if l.check(t, got); got.Origin.Version != filepath.Base(r.Folder(t)) || got.warnings() != "" {
				t.Errorf("version %s, warnings %q", got.Origin.Version, got.warnings())
			}
		})
	}
}

// The dump numbers the threads as the host does, and the runtime as the container does.
func TestAContainerDumpedFromOutside(t *testing.T) {
	t.Parallel()
	r := dotnettest.Net10
	workload := r.DumpedCommand(t, ledgerSteps...)
	container := []string{"--pid", "--fork", "--kill-child", "--mount-proc"}
	if exec.Command("unshare", append(container, "true")...).Run() != nil {
		heaptest.Skip(t, "unshare is missing, or is not permitted")
	}
	command := exec.Command("unshare", append(container, workload.Args...)...)
	command.Env = workload.Env
	p := dotnettest.Spawn(t, command).Ready()
	l := parseLedger(p.Do("ledger"))
	children, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", command.Process.Pid))
	outside := int(number(strings.TrimSpace(string(children))))
	if outside == 0 {
		heaptest.Skip(t, "the kernel does not list a process's children")
	}
	l.check(t, readFile(t, r.Dump(t, outside, "--full")))
}

// The next collection crashes as it marks the overwritten object, and the runtime dumps itself.
func TestACrashAfterAnOverrun(t *testing.T) {
	dotnettest.Each(t, dotnettest.Lean(dotnettest.Net10), func(t *testing.T, r dotnettest.Runtime) {
		if r.Version == 8 && r.Server {
			heaptest.Skip(t, ".NET 8 writes no dump when a thread of its server collector crashes")
		}
		dotnettest.NeedTracing(t)
		file := filepath.Join(t.TempDir(), "core")
		p := r.StartDumped(t, dotnettest.CrashEnv(file))
		frame := address(strings.TrimPrefix(p.Do("overrun:64:170")[0], "frame "))
		p.Crash("compact")
		got := readFile(t, file).Problems
		if len(got) != 1 || got[0] != (snapshot.Problem{Kind: "overrun", Address: frame, Text: got[0].Text}) {
			t.Errorf("the buffer is at %v, and the problems are %v", frame, got)
		}
	})
}
