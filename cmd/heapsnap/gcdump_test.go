package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/heapsnap/heapsnap/testkit/gcdumptest"
)

// gcdumpOf writes a heap in which a static list holds some pinned buffers.
func gcdumpOf(t *testing.T, buffers uint64, change func(*gcdumptest.File)) string {
	t.Helper()
	f := gcdumptest.New()
	f.Modules = map[string]string{"App.Channel": "/home/" + gcdumptest.Private + "/App.dll"}
	list := f.Object("App.Channel[]", 0x1000, 1024)
	f.Hold("[static var App.Channel[].Open]", list)
	for i := range buffers {
		buffer := f.Object("System.Byte[] (Bytes > 1K)", 0x100000+i<<16, 4120)
		f.Refer(list, f.Object("App.Channel", 0x2000+i*24, 24, buffer))
		f.Hold("[pinning Handles]", buffer)
	}
	if change != nil {
		change(f)
	}
	file := filepath.Join(t.TempDir(), "app.gcdump")
	if err := os.WriteFile(file, f.Bytes(), 0o666); err != nil {
		t.Fatal(err)
	}
	return file
}

func TestCommandsReadAGCDump(t *testing.T) {
	t.Parallel()
	few, many := gcdumpOf(t, 3, nil), gcdumpOf(t, 10, nil)
	sampled := gcdumpOf(t, 3, func(f *gcdumptest.File) { f.Multiplier = 8 })
	capped := gcdumpOf(t, 3, func(f *gcdumptest.File) { f.Hold("[pinning Handles]", f.Object("UNDEFINED", 0xabc000, 0)) })
	for _, c := range []struct {
		args []string
		code exitCode
		want string
	}{
		{[]string{"pins", many}, 0, "10 objects, 41.2 kB, by 10 handle pins"},
		{[]string{"pins", gcdumpOf(t, 0, nil)}, 0, "`fixed` pins and the pinned object heap were not recorded"},
		{[]string{"paths", many}, 0, "static Open"},
		{[]string{"top", many}, 0, "21 objects of 3 types"},
		{[]string{"diff", few, many}, 0, "7 pinned objects added"},
		{[]string{"analyze", many}, 0, "Fragmentation was not recorded. To see what pins trap, record the running process with `heapsnap record dotnet`"},
		{[]string{"analyze", gcdumpOf(t, 0, nil)}, 0, "that is no verdict"},
		{[]string{"analyze", few, "--format", "json"}, 0, `"verdict": "undecided"`},
		{[]string{"verify", many}, 0, "ok"},
		{[]string{"dump", many}, 0, "App.Channel"},
		{[]string{"check", many, "--max", "pinned_objects=10"}, 0, "were not recorded"},
		{[]string{"check", many, "--max", "pinned_objects=9"}, 1, "Failed"},
		{[]string{"check", many, "--max", "trapped_bytes=1GB"}, 1, "not recorded"},
		{[]string{"top", sampled}, 0, "estimates"},
		{[]string{"check", sampled, "--max", "pinned_objects=10"}, 1, "only a sample"},
		{[]string{"analyze", capped}, 3, "at least 4 objects"},
		{[]string{"pins", capped, "--list"}, 3, "0xabc000"},
	} {
		got := heapsnap(c.args...)
		if text := oneLine(got.stdout + got.stderr); got.code != c.code || !strings.Contains(text, c.want) || strings.Contains(text, gcdumptest.Private) {
			t.Errorf("%v: want exit %d and %q, got %+v", c.args, c.code, c.want, got)
		}
	}
}
