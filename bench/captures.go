//go:build linux

package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

func captureMono(dir, out string) {
	var sources []string
	for _, folder := range []string{"common", "mono"} {
		files, err := filepath.Glob(filepath.Join("testdata", "workloads", folder, "*.cs"))
		check(err)
		sources = append(sources, files...)
	}
	workload := filepath.Join(dir, "mono-workload.exe")
	run(append([]string{"mcs", "-unsafe", "-optimize+", "-out:" + workload}, sources...)...)
	check(os.RemoveAll(out))
	run("mono", "--profile=log:nodefaults,heapshot-on-shutdown,gchandle,output="+out, workload, "big", fmt.Sprint(*objects))
}

// captureDotnet has the runtime write its own trace. Recording the process asks
// for the heap walk, which then lands in that trace too.
func captureDotnet(dir, out string) {
	tracing := []string{
		"DOTNET_EnableEventPipe=1", "DOTNET_EventPipeOutputPath=" + out,
		"DOTNET_EventPipeCircularMB=1000", "DOTNET_EventPipeConfig=Microsoft-Windows-DotNETRuntime:0x1580003:4",
	}
	withDotnet(dir, tracing, func(pid string) {
		record := newJob("record dotnet", heapsnap, "record", "dotnet", "--pid", pid, "-o", filepath.Join(dir, "live.heapsnap"))
		record.runOnce()
		fmt.Printf("%s: %.2f s, %.0f MiB\n\n", record.name, record.wall[0], record.peakMiB[0])
	})
}

func dumpDotnet(dir, out string) {
	createdump, _ := filepath.Glob(filepath.Join(dotnetRoot(), "shared", "Microsoft.NETCore.App", "*", "createdump"))
	if len(createdump) == 0 {
		check(errors.New(".NET has no createdump"))
	}
	withDotnet(dir, nil, func(pid string) { run(createdump[0], "--withheap", "-f", out, pid) })
}

func dotnetRoot() string {
	home, err := os.UserHomeDir()
	check(err)
	return filepath.Join(cmp.Or(os.Getenv("HEAPSNAP_TOOLS"), filepath.Join(home, ".cache", "heapsnap")), "dotnet10", "lib", "dotnet")
}

// withDotnet runs the .NET workload for as long as it is used.
func withDotnet(dir string, env []string, use func(pid string)) {
	run("sh", "testdata/workloads/dotnet/build.sh", dir)
	process := exec.Command(filepath.Join(dotnetRoot(), "dotnet"), filepath.Join(dir, "Workload.dll"), fmt.Sprint("big:", *objects))
	process.Env = append(append(os.Environ(), "DOTNET_LTTNG=0"), env...)
	stdin, err := process.StdinPipe()
	check(err)
	stdout, err := process.StdoutPipe()
	check(err)
	check(process.Start())
	if line, _ := bufio.NewReader(stdout).ReadString('\n'); !strings.HasPrefix(line, "ready") {
		check(errors.New("the .NET workload did not start"))
	}
	use(fmt.Sprint(process.Process.Pid))
	check(stdin.Close())
	check(process.Wait())
}
