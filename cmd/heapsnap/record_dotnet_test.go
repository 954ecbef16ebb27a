package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/heapsnap/heapsnap/source"
	"github.com/heapsnap/heapsnap/testkit/dotnettest"
)

// A dotnetRecorder is `heapsnap record dotnet`, as a process of its own.
type dotnetRecorder struct {
	*dotnettest.Process
	t    *testing.T
	file string
}

func startDotnetRecorder(t *testing.T, env []string, args ...string) dotnetRecorder {
	t.Helper()
	command := exec.Command("heapsnap", append([]string{"record", "dotnet", "-o", "app.heapsnap"}, args...)...)
	command.Env, command.Dir = env, t.TempDir()
	return dotnetRecorder{dotnettest.Spawn(t, command), t, filepath.Join(command.Dir, "app.heapsnap")}
}

// launchWorkload records the workload's steps, with the flags in one string.
func launchWorkload(t *testing.T, r dotnettest.Runtime, flags string, steps ...string) dotnetRecorder {
	t.Helper()
	return startDotnetRecorder(t, r.Env(t), slices.Concat(strings.Fields(flags), []string{"--"}, r.Args(t, steps...))...)
}

func (r dotnetRecorder) wantEnd(code exitCode, texts ...string) {
	r.t.Helper()
	output, got := r.Finish()
	if got != int(code) || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(output, text) }) {
		r.t.Fatalf("exit code %d, want %d and %q in:\n%s", got, code, texts, output)
	}
}

func wantDotnetSite(t *testing.T, file, site string, objects int) {
	t.Helper()
	groups := runJSON[dotnetGroups](t, exitDone, "pins", "--by", "site", "--where", "site="+site, file).Groups
	if len(groups) != 1 || groups[0].Objects != objects {
		t.Errorf("want %d objects at %s, got %+v", objects, site, groups)
	}
}

func TestDotnetUsage(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "app.heapsnap")
	for args, want := range map[string]string{
		"-- app":                        "--after or --every",
		"--pid 1073741824 -- app":       "only one of",
		"--pid 1073741824 --process a":  "--pid is enough",
		"--pid 0":                       "above zero",
		"--count 0 -- app":              "above zero",
		"--every soon -- app":           "is not a time",
		"--every 0s -- app":             "above zero",
		"--pid 1073741824":              "there is no process", // above every system's limit
		"--socket " + dir + "/none":     "check the path",
		"--after 1s -- " + dir + "/app": "cannot start",
	} {
		got := heapsnap(append([]string{"record", "dotnet", "-o", file}, strings.Fields(args)...)...)
		if _, err := os.Stat(file); got.code != exitUsage || !strings.Contains(got.stderr, want) || strings.Count(got.stderr, "\n") != 1 || err == nil {
			t.Errorf("%s: exit code %d, want %q in %q, and no file", args, got.code, want, got.stderr)
		}
	}
	help := strings.Join(strings.Fields(heapsnap("record", "dotnet", "--help").stdout), " ")
	for _, want := range []string{"pauses the process", "costs the process memory", "slower", "cannot be unloaded"} {
		if !strings.Contains(help, want) {
			t.Errorf("the help does not say %q", want)
		}
	}
}

func TestDotnetLaunch(t *testing.T) {
	dotnettest.Each(t, dotnettest.Workstation, func(t *testing.T, r dotnettest.Runtime) {
		recorder := launchWorkload(t, r, "--pin-stacks --every 300ms", "scatter:1000", "child")
		if said := recorder.Until("ready"); !strings.Contains(said[0], "recording Workload") || !slices.Contains(said, "child 7") {
			t.Errorf("it began with %q", said)
		}
		recorder.Until("took snapshot")
		recorder.Until("took snapshot") // which began after the steps
		fmt.Fprintln(recorder.Input, "exit:0")
		recorder.wantEnd(exitDone, "Wrote", "exited with code 0")
		wantDotnetSite(t, recorder.file, "Workload.Channels.Open", 1000)
		runJSON[dotnetVerdict](t, exitDone, "verify", recorder.file)
		wantEnding(t, recorder.file, exitDone, "the program exited with code 0")
	})
}

func TestDotnetLaunchWaitsAndTellsOfFailure(t *testing.T) {
	t.Parallel()
	recorder := launchWorkload(t, dotnettest.Net8, "--after 0s --every 1ms --count 2")
	recorder.Until("2 snapshots")
	fmt.Fprintln(recorder.Input, "child\nexit:5")
	recorder.wantEnd(exitIncomplete, "child 7", "exited with code 5")
	wantEnding(t, recorder.file, exitIncomplete, "the program exited with code 5")
}

func TestDotnetLaunchWithoutASnapshot(t *testing.T) {
	t.Parallel()
	r := dotnettest.Net10
	for want, recorder := range map[string]dotnetRecorder{
		"exited before any snapshot":            launchWorkload(t, r, "--after 1h", "exit"),
		"choose one of Workload with --process": launchWorkload(t, r, "--after 1s --process Server", "exit"),
		"started no .NET process":               startDotnetRecorder(t, r.Env(t), "--after", "1s", "--", "true"),
	} {
		recorder.wantEnd(exitIncomplete, want, "exited with code 0")
		runJSON[struct{}](t, exitIncomplete, "analyze", recorder.file)
	}
}

func TestDotnetLaunchThatFailsKeepsTheEarlierFile(t *testing.T) {
	t.Parallel()
	r := dotnettest.Net10
	wantEarlierFileKept(t, r.Env(t), "dotnet", "--after", "1h", "--", r.Host(t), "absent.dll")
	wantEarlierFileKept(t, r.Env(t), append([]string{"dotnet", "--after", "1h", "--"}, r.Args(t, "exit:1")...)...)
}

func TestDotnetRunRecordsTheProgramAndNotTheSDK(t *testing.T) {
	t.Parallel()
	r, dir := dotnettest.Net10, t.TempDir()
	for name, text := range map[string]string{
		"Greeter.csproj": `<Project Sdk="Microsoft.NET.Sdk"><PropertyGroup><OutputType>Exe</OutputType><TargetFramework>net10.0</TargetFramework>
			<NuGetAudit>false</NuGetAudit><EnableNETAnalyzers>false</EnableNETAnalyzers></PropertyGroup></Project>`,
		"nuget.config": `<configuration><packageSources><clear/></packageSources></configuration>`,
		"Program.cs":   `System.Console.ReadLine();`,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	recorder := startDotnetRecorder(t, append(r.Env(t), "DOTNET_ROOT="+filepath.Dir(r.Host(t))),
		"--after", "1ms", "--", r.Host(t), "run", "--disable-build-servers", "--project", dir)
	if said := strings.Join(recorder.Until("Wrote"), "\n"); !strings.Contains(said, "recording Greeter") || !strings.Contains(said, "1 snapshot") {
		t.Errorf("it said:\n%s", said)
	}
	recorder.Input.Close()
	recorder.wantEnd(exitDone)
}

func TestDotnetInterrupt(t *testing.T) {
	t.Parallel()
	r := dotnettest.Net10
	p := r.Start(t, "fixed")
	process, err := source.FindDotnet(p.PID)
	if err != nil {
		t.Fatal(err)
	}
	attached := startDotnetRecorder(t, nil, "--socket", process.Socket, "--every", "1h")
	launched := launchWorkload(t, r, "--after 1ms --every 1h")
	for _, recorder := range []dotnetRecorder{attached, launched} {
		recorder.Until("took snapshot 1")
		if err := recorder.Cmd.Process.Signal(os.Interrupt); err != nil {
			t.Fatal(err)
		}
		recorder.Until("1 snapshot")
		recorder.Input.Close()
		recorder.wantEnd(exitDone)
		runJSON[dotnetVerdict](t, exitDone, "verify", recorder.file)
	}
	wantDotnetSite(t, attached.file, "Workload.Reader.Read", 1)
	p.Do("collect") // it still runs
}

func TestDotnetRecorderIsKilled(t *testing.T) {
	t.Parallel()
	recorder := launchWorkload(t, dotnettest.Net8, "--pin-stacks --every 300ms", "leak:5")
	recorder.Ready()
	recorder.Until("took snapshot")
	recorder.Until("took snapshot")
	if err := recorder.Cmd.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	_, _ = recorder.Cmd.Process.Wait()
	if said := recorder.Do("child"); !slices.Contains(said, "child 7") {
		t.Errorf("a later child did not run: %q", said)
	}
	groups := runJSON[dotnetGroups](t, exitIncomplete, "pins", "--by", "site", "--where", "site=Workload.Leaks.Forget", recorder.file).Groups
	if len(groups) != 1 || groups[0].Objects != 5 {
		t.Errorf("the file holds %+v", groups)
	}
}
