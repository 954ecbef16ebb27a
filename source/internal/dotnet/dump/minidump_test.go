package dump_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source/internal/dotnet/dump"
	"github.com/heapsnap/heapsnap/testkit/dumptest"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

func windowsService() *dumptest.Service { return dumptest.NewServiceOn(dumptest.Windows, 2, 200) }

func minidump(s *dumptest.Service, options dumptest.Minidump) []byte {
	return slices.Concat(s.Minidump(options))
}

// Wine's dumps have the runtime's own data below 4 GiB, and are small. This one has all
// of it far above, both in memory and in the file.
func TestAMinidumpWithHighAddressesAndPositions(t *testing.T) {
	if runtime.GOOS == "windows" {
		heaptest.Skip(t, "a file of 5 GiB is not sparse on Windows")
	}
	const filler = 5 << 30
	head, memory := windowsService().Minidump(dumptest.Minidump{Filler: filler})
	path := filepath.Join(t.TempDir(), "service.DMP")
	if err := os.WriteFile(path, head, 0o666); err != nil {
		t.Fatal(err)
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	if _, err := file.WriteAt(memory, int64(len(head))+filler); err != nil {
		t.Fatal(err)
	}
	got, want := readFile(t, path), read(t, service().Core())
	if diff := cmp.Diff(want.Heap, got.Heap); diff != "" || len(got.Pins) != 3 {
		t.Errorf("%d pins (-core +minidump):\n%s", len(got.Pins), diff)
	}
	if diff := cmp.Diff(want.Types, got.Types); diff != "" {
		t.Errorf("types (-core +minidump):\n%s", diff)
	}
	if o := got.Origin; o.OS != "windows" || o.PID != dumptest.PID || o.Version != "10.0.3" {
		t.Errorf("%+v", o)
	}
}

func TestAMinidumpHasTheValuesOfItsObjects(t *testing.T) {
	s, limits := windowsService(), snapshot.ValueLimits{Fields: 10, Text: 10}
	text := s.String("inside")
	got, err := dump.Values(minidump(s, dumptest.Minidump{}), snapshot.Address(text), limits, dump.Options{})
	if err != nil || !strings.Contains(fmt.Sprint(got), "inside") {
		t.Errorf("%+v, %v", got, err)
	}
}

func TestTheRegistersOfACrashAreRoots(t *testing.T) {
	s := windowsService()
	for _, register := range []uint64{0, s.Garbage} {
		if alive := read(t, minidump(s, dumptest.Minidump{AtFault: register})).alive(true)[snapshot.Address(s.Garbage)]; alive != (register != 0) {
			t.Errorf("with %#x in a register, the object is alive: %t", register, alive)
		}
	}
}

func TestASingleFileApplicationOnWindows(t *testing.T) {
	s := windowsService()
	s.Library, s.Version = "app.exe", "10.0.77" // the application's own version
	if r := read(t, minidump(s, dumptest.Minidump{})); len(r.Pins) != 3 || r.Origin.Version != "10" {
		t.Errorf("%d pins, version %s", len(r.Pins), r.Origin.Version)
	}
}

func TestOtherMinidumpsAreRefusedByName(t *testing.T) {
	// Without its table of globals, the process has another runtime or none.
	other := func(library, version string, options dumptest.Minidump) []byte {
		s := windowsService()
		s.Library, s.Version = library, version
		return []byte(strings.Replace(string(minidump(s, options)), "g_dacTable", "g_otherOne", 1))
	}
	s := windowsService()
	whole := minidump(s, dumptest.Minidump{})
	for want, file := range map[string][]byte{
		"of a 32-bit process, and heapsnap reads only those of x64 ones; record": minidump(s, dumptest.Minidump{Processor: new(uint16(0))}),
		"of a 32-bit process":                    minidump(s, dumptest.Minidump{Module: "WOW64.dll", Flags: new(uint64(0))}),
		"from the processor arm64":               minidump(s, dumptest.Minidump{Processor: new(uint16(12))}),
		"of .NET Framework":                      other("clr.dll", "4.8.0", dumptest.Minidump{Flags: new(uint64(0))}),
		"PerfView":                               other("mscorwks.dll", "2.0.0", dumptest.Minidump{}),
		`"with heap"`:                            minidump(s, dumptest.Minidump{Flags: new(uint64(0x41a25))}),
		"without the heap; it needs full memory": minidump(s, dumptest.Minidump{Flags: new(uint64(0x1105))}),
		"it runs .NET 6.0.36":                    other("coreclr.dll", "6.0.36", dumptest.Minidump{Module: "mscoree.dll"}),
		`minidump of "service.exe"`:              other("other.dll", "1.0.0", dumptest.Minidump{Module: "mscoree.dll"}),
		"minidump that was cut off":              whole[:len(whole)-1],
	} {
		if err := exercise(t, file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v, want %q", err, want)
		}
	}
}

func TestEveryCutAndChangedByteOfAMinidumpsHead(t *testing.T) {
	head, memory := windowsService().Minidump(dumptest.Minidump{})
	file := slices.Concat(head, memory)
	for i := range head {
		if exercise(t, file[:i]) == nil {
			t.Errorf("the first %d bytes pass for a whole dump", i)
		}
		file[i] ^= 0x91
		_, _ = try(t, file)
		file[i] ^= 0x91
	}
}

func FuzzMinidump(f *testing.F) {
	f.Add(minidump(windowsService(), dumptest.Minidump{}))
	f.Fuzz(func(t *testing.T, file []byte) { _ = exercise(t, file) })
}
