package dotnet_test

import (
	"bytes"
	"flag"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/heapsnap/heapsnap/source/internal/dotnet"
	"github.com/heapsnap/heapsnap/source/internal/dotnet/ipc"
	"github.com/heapsnap/heapsnap/source/internal/dotnet/nettrace/nettracetest"
	"github.com/heapsnap/heapsnap/source/internal/dotnet/profiler"
	"github.com/heapsnap/heapsnap/testkit/dotnettest"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

var update = flag.Bool("update", false, "record testdata/dotnet again")

var mixed = []string{"scatter:100", "leak:20", "strings", "fixed", "pinned-heap:10", "oddities", "brief:5"}

// TestCapturesHoldNoLocalPaths also makes the captures, under -update.
func TestCapturesHoldNoLocalPaths(t *testing.T) {
	if *update {
		recordLaunch(t, "launch-net10", dotnettest.Net10)
		recordLaunch(t, "launch-net8", dotnettest.Net8)
		recordDump(t, "attach-net10", dotnettest.Net10, 0x1d80001, 256, mixed...)
		recordDump(t, "gcdump-keywords-net8", dotnettest.Net8, 0x1980001, 256, mixed...)
		recordDump(t, "lossy-net10", dotnettest.Net10, 0x1d80001, 1, "bytes:100000", "scatter:10")
	}
	paths, _ := filepath.Glob(heaptest.Repo(t, "testdata", "dotnet", "*.zst"))
	if len(paths) == 0 {
		t.Fatal("no captures")
	}
	for _, path := range paths {
		trace := heaptest.ReadFile(t, path)
		for _, local := range []string{"/root/", "/home/", "/tmp/", "/work/", ".cache"} {
			if bytes.Contains(trace, utf16Of(local)) || bytes.Contains(trace, []byte(local)) {
				t.Errorf("%s holds %q", path, local)
			}
		}
	}
}

func utf16Of(text string) []byte { return nettracetest.Pack(text)[:2*len(text)] }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// dump asks for a walk as the standard tools do: in one session, stopped at once.
func dump(t testing.TB, p *dotnettest.Process, keywords uint64, bufferMB uint32) []byte {
	client := ipc.Dial(must(ipc.Find(p.PID)).Address)
	session := must(client.Trace(t.Context(), ipc.Request{Provider: dotnet.RuntimeProvider, Keywords: keywords, BufferMB: bufferMB, Rundown: true}))
	defer func() { _ = session.Close() }()
	stopped := make(chan error)
	go func() { stopped <- session.Stop(t.Context()) }()
	trace := must(io.ReadAll(session))
	must(client.Describe(t.Context())) // answered once the runtime has done all that stopping causes
	return must(trace, <-stopped)
}

func recordDump(t *testing.T, name string, r dotnettest.Runtime, keywords uint64, bufferMB uint32, steps ...string) {
	p := r.Start(t, steps...)
	save(t, name, dump(t, p, keywords, bufferMB), p.Do("ledger"))
}

// recordLaunch has the runtime write a file from start-up, with stacks. Half of
// the channels close between its two requests, and the ledger is from the first.
func recordLaunch(t *testing.T, name string, r dotnettest.Runtime) {
	path, library := filepath.Join(t.TempDir(), "trace"), filepath.Join(t.TempDir(), profiler.FileName)
	if err := os.WriteFile(library, profiler.Library("Linux", "x64"), 0o700); err != nil {
		t.Fatal(err)
	}
	command := r.Command(t, mixed...)
	command.Env = append(command.Env, "DOTNET_EnableEventPipe=1", "DOTNET_EventPipeOutputPath="+path,
		"DOTNET_EventPipeConfig="+dotnet.RuntimeProvider+":0x1580003:4",
		"CORECLR_ENABLE_PROFILING=1", "CORECLR_PROFILER={00000000-0000-0000-0000-000000000001}", "CORECLR_PROFILER_PATH="+library)
	p := dotnettest.Spawn(t, command).Ready()
	ledger := p.Do("ledger")
	dump(t, p, 0x800000, 1)
	p.Do("close-half", "collect:0", "compact")
	dump(t, p, 0x800000, 1)
	p.Input.Write([]byte("exit\n")) //nolint:errcheck // Finish tells
	p.Finish()
	save(t, name, must(os.ReadFile(path)), ledger)
}

// save overwrites the tools' folder, wherever a trace names it, with a neutral one of the same length.
func save(t *testing.T, name string, trace []byte, ledger []string) {
	tools := dotnettest.Tools()
	trace = bytes.ReplaceAll(trace, utf16Of(tools), utf16Of("/"+strings.Repeat("x", len(tools)-1)))
	base := heaptest.Repo(t, "testdata", "dotnet", name)
	packer := must(zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedBestCompression)))
	for path, data := range map[string][]byte{
		base + ".nettrace.zst": packer.EncodeAll(trace, nil),
		base + ".ledger":       []byte(strings.Join(slices.Concat(ledger, []string{""}), "\n")),
	} {
		if err := os.WriteFile(path, data, 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func traceOf(t testing.TB, name string) []byte {
	return heaptest.ReadFile(t, heaptest.Repo(t, "testdata", "dotnet", name+".nettrace.zst"))
}

func ledgerOf(t testing.TB, name string) []string {
	return strings.Split(string(heaptest.ReadFile(t, heaptest.Repo(t, "testdata", "dotnet", name+".ledger"))), "\n")
}
