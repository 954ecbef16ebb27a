// Package windowstest runs the Windows build of heapsnap, and the Windows build of .NET,
// under Wine. Each test has its own Wine prefix, server and network namespace.
package windowstest

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/heapsnap/heapsnap/testkit/dotnettest"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

// patience bounds each command, since a start that fails under Wine can hang.
const patience = 4 * time.Minute

// A machine is one Wine server, and the programs that it runs.
type machine struct {
	t      *testing.T
	env    []string
	enter  []string // the command that enters its namespace
	folder string   // where commands run. Its name needs quoting
}

func needWine(t *testing.T) {
	heaptest.Slow(t)
	_, err := os.Stat(filepath.Join(dotnettest.Tools(), "wine", ".installed"))
	if err != nil || runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		heaptest.Missing(t, "Wine on Linux x64, and its prefix")
	}
}

// buildHeapsnap returns a folder that holds heapsnap.exe.
func buildHeapsnap(t *testing.T) string {
	folder := t.TempDir()
	build := exec.Command("go", "build", "-buildvcs=false", "-o", folder, "./cmd/heapsnap")
	build.Dir, build.Env = heaptest.Repo(t), append(os.Environ(), "GOOS=windows", "GOARCH=amd64", "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return folder
}

// windowsPath names a file of this machine.
func windowsPath(path string) string { return "Z:" + strings.ReplaceAll(path, "/", `\`) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newPrefix shares the installed prefix's drive, which is large, and copies its registry.
func newPrefix(t *testing.T) string {
	installed, prefix := filepath.Join(dotnettest.Tools(), "wine"), t.TempDir()
	for _, name := range []string{"system.reg", "user.reg", "userdef.reg", ".update-timestamp"} {
		must(t, os.WriteFile(filepath.Join(prefix, name), heaptest.ReadFile(t, filepath.Join(installed, name)), 0o666))
	}
	must(t, os.Mkdir(filepath.Join(prefix, "dosdevices"), 0o777))
	for link, target := range map[string]string{"drive_c": filepath.Join(installed, "drive_c"), "dosdevices/c:": "../drive_c", "dosdevices/z:": "/"} {
		must(t, os.Symlink(target, filepath.Join(prefix, link)))
	}
	return prefix
}

// boot starts a machine that has a folder of programs on its path.
func boot(t *testing.T, programs string) *machine {
	m := &machine{t: t, folder: filepath.Join(t.TempDir(), "Zoë's dumps & more")}
	must(t, os.Mkdir(m.folder, 0o777))
	m.env = []string{
		"PATH=" + os.Getenv("PATH") + ":/usr/sbin:/sbin", "HOME=" + t.TempDir(), "TMPDIR=" + t.TempDir(), "LANG=C.UTF-8",
		"WINEPREFIX=" + newPrefix(t), "WINEPATH=" + windowsPath(programs), "WINEDEBUG=-all", "WINEDLLOVERRIDES=winedbg.exe=",
		// With W^X, .NET 10.0.0 can die under Wine in the finalizer of a dynamic method.
		"DOTNET_EnableWriteXorExecute=0", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1",
		// The collector then runs only when it is asked to, and makes no threads of its own.
		"DOTNET_gcConcurrent=0", "DOTNET_GCgen0size=4000000",
	}
	unshare, enter := []string{"--net"}, []string{"--net"}
	if os.Geteuid() != 0 {
		unshare, enter = append(unshare, "--map-root-user"), append(enter, "--user", "--preserve-credentials")
	}
	// If the test itself is killed, the server ends two minutes after its last program.
	// Whichever wineserver runs first picks the folder for the socket. If the server and
	// awaitServer raced for that they could pick two, so an idle call comes before both.
	const script = "wineserver --kill=0; ip link set lo up && echo up && exec wineserver --foreground --persistent=120"
	server := exec.Command("unshare", append(unshare, "sh", "-c", script)...)
	server.Env, server.Stderr = m.env, os.Stderr
	said, err := server.StdoutPipe()
	must(t, err)
	must(t, server.Start())
	t.Cleanup(func() {
		_ = server.Process.Signal(os.Interrupt) // it ends its programs, and then itself
		_ = server.Wait()
	})
	if line, _ := bufio.NewReader(said).ReadString('\n'); line != "up\n" {
		heaptest.Missing(t, "the privilege to create a network namespace")
	}
	m.enter = slices.Concat(enter, []string{"--target", strconv.Itoa(server.Process.Pid)})
	m.awaitServer()
	// The first program starts Wine's services, which would inherit a pipe and hold it open.
	must(t, m.command("cmd", "/c", "exit").Run())
	return m
}

// awaitServer keeps the first program from starting a second server.
func (m *machine) awaitServer() {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		probe := exec.Command("nsenter", slices.Concat(m.enter, []string{"wineserver", "--kill=0"})...)
		if probe.Env = m.env; probe.Run() == nil { // signal 0 only asks whether it runs
			return
		}
	}
	m.t.Fatal("the Wine server did not start")
}

func (m *machine) command(args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	m.t.Cleanup(cancel)
	command := exec.CommandContext(ctx, "nsenter", slices.Concat(m.enter, []string{"wine"}, args)...)
	command.Env, command.Dir, command.WaitDelay = m.env, m.folder, 10*time.Second
	return command
}

// run demands an exit code, and returns the output and the errors.
func (m *machine) run(code int, args ...string) (stdout, stderr string) {
	m.t.Helper()
	var out, errs bytes.Buffer
	command := m.command(args...)
	command.Stdout, command.Stderr = &out, &errs
	if err := command.Run(); command.ProcessState.ExitCode() != code {
		m.t.Fatalf("%q: %v, want exit code %d\n%s%s", args, err, code, &out, &errs)
	}
	return out.String(), errs.String()
}

// file returns the Windows path of a file in the machine's folder.
func (m *machine) file(name string) string { return windowsPath(filepath.Join(m.folder, name)) }

// chat returns the command line of testdata/workloads/windows.
func (m *machine) chat(version int, args ...string) []string {
	host := filepath.Join(dotnettest.Tools(), fmt.Sprint("windows", version), "dotnet", "dotnet.exe")
	if _, err := os.Stat(host); err != nil {
		heaptest.Missing(m.t, fmt.Sprintf(".NET %d for Windows (%s)", version, host))
	}
	return append([]string{windowsPath(host), windowsPath(filepath.Join(dotnettest.Build(m.t, "windows"), "Chat.dll"))}, args...)
}
