// Package dotnettest runs the .NET workload for tests, and checks what is recorded of it.
package dotnettest

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

// A Runtime is a version of .NET with a collector.
type Runtime struct {
	Version int
	Server  bool
}

// The runtimes that tests use.
var (
	Net6        = Runtime{Version: 6}
	Net8        = Runtime{Version: 8}
	Net9        = Runtime{Version: 9}
	Net10       = Runtime{Version: 10}
	Workstation = []Runtime{Net8, Net10}
	All         = []Runtime{Net8, Net10, {8, true}, {10, true}}
)

func (r Runtime) String() string {
	if r.Server {
		return fmt.Sprintf("net%d-server", r.Version)
	}
	return fmt.Sprintf("net%d", r.Version)
}

// Each runs a test for each runtime, in parallel.
func Each(t *testing.T, runtimes []Runtime, test func(*testing.T, Runtime)) {
	t.Parallel()
	for _, r := range runtimes {
		t.Run(r.String(), func(t *testing.T) {
			t.Parallel()
			test(t, r)
		})
	}
}

// Tools returns the folder where the runtimes are installed.
func Tools() string {
	home, _ := os.UserHomeDir()
	return cmp.Or(os.Getenv("HEAPSNAP_TOOLS"), filepath.Join(home, ".cache", "heapsnap"))
}

// Host returns the runtime's dotnet program. It ends the test if there is none.
func (r Runtime) Host(t testing.TB) string {
	t.Helper()
	return r.hostOf(t, "dotnet", ".NET")
}

func (r Runtime) hostOf(t testing.TB, folder, product string) string {
	t.Helper()
	host := filepath.Join(Tools(), fmt.Sprint(folder, r.Version), "lib", "dotnet", "dotnet")
	if _, err := os.Stat(host); err != nil || runtime.GOOS != "linux" {
		heaptest.Missing(t, fmt.Sprintf("%s %d for Linux (%s)", product, r.Version, host))
	}
	return host
}

// Env returns an environment for the runtime, with a temporary folder of its own.
func (r Runtime) Env(t testing.TB) []string {
	t.Helper()
	temp, err := os.MkdirTemp("", "dn") //nolint:usetesting // t.TempDir is too long for a socket's name
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(temp) })
	env := append(os.Environ(), "TMPDIR="+temp, "DOTNET_LTTNG=0", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1",
		"DOTNET_CLI_HOME="+temp, "DOTNET_CLI_TELEMETRY_OPTOUT=1", "DOTNET_NOLOGO=1", "DOTNET_GENERATE_ASPNET_CERTIFICATE=0",
		"DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE=1")
	if r.Server {
		env = append(env, "DOTNET_gcServer=1", "DOTNET_GCDynamicAdaptationMode=0")
	}
	return env
}

// Args returns the command line that runs the workload's steps, which
// testdata/workloads/dotnet/Program.cs lists.
func (r Runtime) Args(t testing.TB, steps ...string) []string {
	t.Helper()
	return append([]string{r.Host(t), Assembly(t)}, steps...)
}

// Command returns a command that runs the workload's steps.
func (r Runtime) Command(t testing.TB, steps ...string) *exec.Cmd {
	t.Helper()
	args := r.Args(t, steps...)
	command := exec.Command(args[0], args[1:]...)
	command.Env = r.Env(t)
	return command
}

// Assembly returns the compiled workload.
func Assembly(t testing.TB) string {
	t.Helper()
	return filepath.Join(Build(t, "dotnet"), "Workload.dll")
}

var building sync.Mutex

// Build compiles a folder of testdata/workloads, and returns the folder of the
// result. It is kept beside the tools, under the sum of its sources, so that the
// compiler runs once for all test packages.
func Build(t testing.TB, workload string) string {
	t.Helper()
	Net6.Host(t)
	Net8.Host(t)
	Net10.Host(t)
	building.Lock()
	defer building.Unlock()
	workloads := heaptest.Repo(t, "testdata", "workloads")
	sum := sha256.New()
	for _, pattern := range []string{"compile.sh", "common/*", workload + "/*"} {
		sources, _ := filepath.Glob(filepath.Join(workloads, pattern))
		for _, source := range sources {
			sum.Write(heaptest.ReadFile(t, source))
		}
	}
	dir := filepath.Join(Tools(), fmt.Sprintf("workload-%x", sum.Sum(nil)[:8]))
	if _, err := os.Stat(dir); err != nil {
		scratch := fmt.Sprint(dir, ".", os.Getpid())
		defer os.RemoveAll(scratch) //nolint:errcheck // it is left only if another package's build won
		if out, err := exec.Command("sh", filepath.Join(workloads, workload, "build.sh"), scratch).CombinedOutput(); err != nil {
			t.Fatalf("building the workload: %v\n%s", err, out)
		}
		_ = os.Rename(scratch, dir)
	}
	return dir
}
