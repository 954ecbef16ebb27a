package procfs

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

// entry writes a mapping as smaps does. Its addresses count in pages of 4 KiB.
func entry(start, end uint64, permissions, inodeAndName string, residentKB int, flags string) string {
	return fmt.Sprintf("%x-%x %s 00000000 00:00 %s\nSize: 4 kB\nRss: %d kB\nPss: 1 kB\nVmFlags: mr %s\n",
		start<<12, end<<12, permissions, inodeAndName, residentKB, flags)
}

// Each size is a power of two, so that a sum tells which mappings it holds.
var smaps = strings.Join([]string{
	entry(0x10, 0x20, "r-xp", "77 /app/my app.dll", 1, ""),
	entry(0x20, 0x30, "rw-p", "0 [heap]", 2, ""),
	entry(0x100, 0x200, "rw-p", "0", 4, ""), // malloc's, just below the collector's
	entry(0x200, 0x210, "---p", "0", 0, "dd"),
	entry(0x210, 0x220, "rw-p", "0", 8, ""), // a table
	entry(0x220, 0x400, "---p", "0", 0, "dd"),
	entry(0x400, 0x500, "rw-p", "0", 16, ""), // holds a block
	entry(0x500, 0x501, "---p", "0", 0, "dd"),
	entry(0x501, 0x900, "rw-p", "0", 32, ""), // a free region
	entry(0x900, 0x9000, "---p", "0", 0, "dd"),
	entry(0x9000, 0x9100, "rw-p", "0", 64, ""), // malloc's, just above
	entry(0xa000, 0xa001, "---p", "0", 0, ""),
	entry(0xa001, 0xa100, "rw-p", "0", 128, ""), // a thread's stack
	entry(0xb000, 0xb100, "rw-p", "0", 256, "nr"),
	entry(0xc000, 0xc100, "r-xs", "9 /memfd:doublemapper (deleted)", 512, ""),
	entry(0xd000, 0xd100, "rwxp", "0", 1024, ""),
	entry(0xe000, 0xe100, "rw-p", "0 [stack]", 2048, ""),
}, "")

// system writes files under a new root, in which process 7 has the mappings above.
func system(t *testing.T, files map[string]string) (root string) {
	t.Helper()
	root = t.TempDir()
	if _, given := files["proc/7/smaps"]; !given {
		files["proc/7/smaps"] = smaps
	}
	for name, text := range files {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func kilobytesByKind(figures []snapshot.Figure) map[string]uint64 {
	byKind := make(map[string]uint64)
	for _, figure := range figures {
		byKind[figure.Kind.String()] = figure.Value >> 10
	}
	return byKind
}

func TestEachMappingCountsInItsPart(t *testing.T) {
	reading, err := read(system(t, map[string]string{}), 7)
	if err != nil {
		t.Fatal(err)
	}
	want := map[string]uint64{
		"resident": 4095, "resident heap": 16 + 32, "resident bookkeeping": 8, "resident native": 2 + 4 + 64 + 256,
		"resident code": 512 + 1024, "resident stacks": 128 + 2048, "resident files": 1,
	}
	if diff := cmp.Diff(want, kilobytesByKind(reading.Figures([]snapshot.Block{{Address: 0x400028}}))); diff != "" {
		t.Error(diff)
	}
	if committed := reading.Committed([]snapshot.Block{{Address: 0x400028}}); committed != 0x4ff<<12 {
		t.Errorf("%#x bytes are committed", committed)
	}

	delete(want, "resident heap")
	delete(want, "resident bookkeeping")
	want["resident native"] += 8 + 16 + 32
	if diff := cmp.Diff(want, kilobytesByKind(reading.Figures(nil))); diff != "" {
		t.Errorf("without blocks:\n%s", diff)
	}
	if reserved, resident := reading.Heap(); reserved != 0x9000<<12 || resident != (4+8+16+32+64)<<10 {
		t.Errorf("the fullest reservation has %#x bytes, and %d are resident", reserved, resident)
	}
}

func TestWhatCannotBeReadIsNoReading(t *testing.T) {
	for _, text := range []string{"", "not smaps\n", "zz-10 rw-p 0 00:00 0\n", "10-20 rw-p 0 00:00 0\nRss: many\n", entry(1, 2, "rw-p", "0", 0, "")} {
		if reading, err := read(system(t, map[string]string{"proc/7/smaps": text}), 7); err == nil {
			t.Errorf("%q gives %+v", text, reading)
		}
	}
}

func TestTheTightestLimitIsFound(t *testing.T) {
	const (
		version1  = "40 36 0:36 %s /cg/memory rw shared:5 - cgroup cgroup rw,memory\n"
		version2  = "46 36 0:42 %s /cg rw - cgroup2 cgroup2 rw\n"
		unlimited = "9223372036854771712\n"
	)
	for name, c := range map[string]struct {
		files map[string]string
		want  Container
	}{
		"version 2, inside the container": {map[string]string{
			"proc/7/cgroup": "0::/\n", "proc/self/mountinfo": fmt.Sprintf(version2, "/"),
			"cg/memory.max": "1000\n", "cg/memory.current": "700\n", "cg/memory.stat": "active_file 5\ninactive_file 100\n",
		}, Container{Limit: 1000, Usage: 600}},
		"version 2, from the host, where the pod's limit is lower": {map[string]string{
			"proc/7/cgroup": "0::/pod/app\n", "proc/self/mountinfo": fmt.Sprintf(version2, "/"),
			"cg/pod/app/memory.max": "2000\n", "cg/pod/app/memory.current": "700\n",
			"cg/pod/memory.max": "1500\n", "cg/pod/memory.current": "900\n",
		}, Container{Limit: 1500, Usage: 900}},
		"version 2, from a sidecar that has a limit of its own": {map[string]string{
			"proc/7/cgroup": "0::/../app\n", "proc/self/mountinfo": fmt.Sprintf(version2, "/"), "cg/memory.max": "50\n",
			"proc/7/mountinfo": fmt.Sprintf(version2, "/../app"), "proc/7/root/cg/memory.max": "1000\n",
		}, Container{Limit: 1000}},
		"version 2, without a limit": {map[string]string{
			"proc/7/cgroup": "0::/app\n", "proc/self/mountinfo": fmt.Sprintf(version2, "/"),
			"cg/app/memory.max": "max\n", "cg/app/memory.current": "700\n",
		}, Container{}},
		"version 1 beside version 2": {map[string]string{
			"proc/7/cgroup":                   "5:cpu,cpuacct:/other\n4:memory:/docker/1f\n0::/\n",
			"proc/self/mountinfo":             fmt.Sprintf(version2, "/") + fmt.Sprintf(version1, "/docker/1f"),
			"cg/memory/memory.limit_in_bytes": "1000\n", "cg/memory/memory.usage_in_bytes": "700\n",
			"cg/memory/memory.stat": "inactive_file 1\ntotal_inactive_file 100\n",
		}, Container{Limit: 1000, Usage: 600}},
		"version 1, limited above the mount": {map[string]string{
			"proc/7/cgroup": "4:memory:/task/app\n", "proc/self/mountinfo": fmt.Sprintf(version1, "/task/app"),
			"cg/memory/memory.limit_in_bytes": unlimited, "cg/memory/memory.stat": "hierarchical_memory_limit 1000\n",
		}, Container{Limit: 1000}},
		"version 1, without a limit": {map[string]string{
			"proc/7/cgroup": "4:memory:/\n", "proc/self/mountinfo": fmt.Sprintf(version1, "/"),
			"cg/memory/memory.limit_in_bytes": unlimited, "cg/memory/memory.stat": "hierarchical_memory_limit " + unlimited,
		}, Container{}},
		"a mount of another group": {map[string]string{
			"proc/7/cgroup": "4:memory:/docker/1f2\n", "proc/self/mountinfo": fmt.Sprintf(version1, "/docker/1f"),
			"cg/memory/memory.limit_in_bytes": "1000\n",
		}, Container{}},
	} {
		reading, err := read(system(t, c.files), 7)
		if err != nil {
			t.Fatal(err)
		}
		if reading.Container != c.want {
			t.Errorf("%s: got %+v, want %+v", name, reading.Container, c.want)
		}
	}
}

func TestMemoryThatIsWrittenBecomesResident(t *testing.T) {
	if runtime.GOOS != "linux" {
		heaptest.Skip(t, "only Linux has smaps")
	}
	native := func() uint64 {
		reading, err := Read(os.Getpid())
		if err != nil {
			t.Fatal(err)
		}
		return kilobytesByKind(reading.Figures(nil))["resident native"] << 10
	}
	const size = 64 << 20
	before := native()
	written := strings.Repeat("heapsnap", size/len("heapsnap"))
	if grown := native() - before; grown < size*9/10 {
		t.Errorf("writing %d bytes made %d resident", size, grown)
	}
	if total := Resident(os.Getpid()); total < size || total > heaptest.Resident(t, os.Getpid())+size/10 {
		t.Errorf("the total is %d", total)
	}
	runtime.KeepAlive(written)
}

func TestAMappingThatGrewDuringTheReadingCountsOnce(t *testing.T) {
	heap := func(start, end uint64) string { return entry(start, end, "rw-p", "0", int(end-start)*4, "") }
	first := heap(0x10, 0x20)
	for name, test := range map[string]struct {
		smaps string
		pages uint64
	}{
		"it grew twice":           {first + heap(0x100, 0x200) + heap(0x100, 0x210) + heap(0x100, 0x220), 0x10 + 0x120},
		"it joined the one below": {first + heap(0x100, 0x180) + heap(0x190, 0x200) + heap(0x100, 0x210), 0x10 + 0x110},
		"it was split, and grew":  {first + heap(0x100, 0x200) + heap(0x180, 0x210), 0x10 + 0x110},
		"its neighbour touches":   {first + heap(0x20, 0x30), 0x20},
	} {
		reading, err := read(system(t, map[string]string{"proc/7/smaps": test.smaps}), 7)
		if err != nil {
			t.Fatal(err)
		}
		if got := reading.Bytes() >> 12; got != test.pages {
			t.Errorf("%s: %#x pages are resident, want %#x", name, got, test.pages)
		}
	}
}
