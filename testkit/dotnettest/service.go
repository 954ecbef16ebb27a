package dotnettest

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

// ServiceArgs returns the command line that runs the Kestrel service's steps, which
// testdata/workloads/kestrel/Program.cs lists.
func (r Runtime) ServiceArgs(t testing.TB, steps ...string) []string {
	t.Helper()
	Net8.hostOf(t, "aspnet", "ASP.NET Core") // the compiler needs its libraries
	host := r.hostOf(t, "aspnet", "ASP.NET Core")
	return append([]string{host, filepath.Join(Build(t, "kestrel"), "Gallery.dll")}, steps...)
}

// ScansArgs returns the command line that runs the manual's service for some seconds.
// Its build is "leaking" or "fixed".
func (r Runtime) ScansArgs(t testing.TB, build string, seconds int) []string {
	t.Helper()
	Net8.hostOf(t, "aspnet", "ASP.NET Core") // the compiler needs its libraries
	return []string{r.hostOf(t, "aspnet", "ASP.NET Core"), filepath.Join(Build(t, "scans"), build, "Scans.dll"), fmt.Sprint(seconds)}
}

// StartService starts the Kestrel service on loopback, and waits until it has done the steps.
func (r Runtime) StartService(t testing.TB, steps ...string) *Process {
	t.Helper()
	args := r.ServiceArgs(t, steps...)
	command := exec.Command(args[0], args[1:]...)
	command.Env = r.Env(t)
	return Spawn(t, command).Ready()
}

// A ServiceLedger is the service's own count of its pinned handles. It is exact
// while no load runs.
type ServiceLedger struct {
	Palettes   int // dropped on an early return
	Thumbnails int // kept by the careless caller
	Encoders   int // not yet finalized
	Logos      int // kept on purpose by the careful caller
	Scratch    int // the deliberate pool
}

// ServiceLedger asks the service.
func (p *Process) ServiceLedger() (l ServiceLedger) {
	p.t.Helper()
	lines := p.Do("ledger")
	_, err := fmt.Sscanf(lines[len(lines)-1], "ledger palettes %d thumbnails %d encoders %d logos %d scratch %d",
		&l.Palettes, &l.Thumbnails, &l.Encoders, &l.Logos, &l.Scratch)
	if err != nil {
		p.t.Fatal(err)
	}
	return l
}

// Place finds the one line of a workload's source file that holds some code, and
// returns it as "Photos.cs:12". The file is given as "kestrel/Photos.cs".
func Place(t testing.TB, file, code string) string {
	t.Helper()
	source := string(heaptest.ReadFile(t, heaptest.Repo(t, "testdata", "workloads", file)))
	if count := strings.Count(source, code); count != 1 {
		t.Fatalf("%s holds %q %d times", file, code, count)
	}
	before, _, _ := strings.Cut(source, code)
	return fmt.Sprintf("%s:%d", filepath.Base(file), 1+strings.Count(before, "\n"))
}
