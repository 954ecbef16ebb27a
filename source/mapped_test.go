package source

import (
	"bytes"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/heapsnap/heapsnap/testkit/dumptest"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

func sendTwice(t *testing.T, spec string, opts Options) *heaptest.Capture {
	t.Helper()
	in, err := Open(spec, opts)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = in.Close() }()
	first, second := heaptest.NewCapture(), heaptest.NewCapture()
	for _, c := range []*heaptest.Capture{first, second} {
		if err := in.Send(t.Context(), c); err != nil || in.Format != "dump" {
			t.Fatalf("%s, a %s: %v", spec, in.Format, err)
		}
	}
	if diff := cmp.Diff(first.Records, second.Records); diff != "" {
		t.Errorf("%s differs the second time:\n%s", spec, diff)
	}
	return first
}

func TestADumpInAnyWrapper(t *testing.T) {
	// The zeros at its end become a hole in the temporary file.
	core := append(dumptest.NewService(3, 100_000).Core(), make([]byte, 200_000)...)
	other := nativeCore()
	padding := entry{"a.txt", make([]byte, 70_001)}
	files := []entry{
		{"plain", core}, {"core.gz", gzipped(core)}, {"core.zip", zipped(entry{"other", other}, entry{"core", core})},
		{"core.tar", tarred(padding, entry{"core", core})}, {"core.tgz", gzipped(tarred(entry{"other.gz", gzipped(other)}, entry{"core", core}))},
	}
	inFolderWith(t, files...)
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	want := sendTwice(t, "plain", Options{})
	if len(want.Heaps[0].Pins) != 4 {
		t.Fatalf("pins %v", want.Heaps[0].Pins)
	}
	for _, file := range files {
		for spec, opts := range map[string]Options{file.name: {}, "-": piped(file.data)} {
			if diff := cmp.Diff(want.Records, sendTwice(t, spec, opts).Records); diff != "" {
				t.Errorf("%s as %s:\n%s", file.name, spec, diff)
			}
		}
	}
	packed := gzipped(core)
	_, err := Open("-", piped(packed[:len(packed)-100]))
	wantError(t, err, "gzip stream is cut off")
	if left, _ := os.ReadDir(temp); len(left) > 0 {
		t.Errorf("temporary files were left: %v", left)
	}
}

// nativeCore is the core of a program that runs no .NET: it lacks the runtime's library,
// and the collector's variables.
func nativeCore() []byte {
	s := dumptest.NewService(1, 100)
	s.Library = "libother.so"
	variables := []byte{2, 0, 0, 0, 0, 0, 0, 0, 32, 0, 0, 0, 0, 0, 0, 0, 5}
	return bytes.Replace(s.Core(), variables, make([]byte, len(variables)), 1)
}

func TestARecordingIsPreferredToTheDumpsBesideIt(t *testing.T) {
	core := dumptest.NewService(1, 100).Core()
	for want, files := range map[string][]entry{
		"opens recording":        {captureNamed("recording"), {"core.1", core}, {"core.2", core[:5000]}},
		"opens core.1":           {{"core.1", core}, {"core.2", nativeCore()}},
		"holds 2 captures":       {{"core.1", core}, {"core.2", core}},
		"cut off":                {{"core.1", core}, {"core.2", core[:5000]}},
		"pass over it by naming": {{"b.heapsnap", nil}, {"core.1", core}},
	} {
		inFolderWith(t, files...)
		in, err := Open(".", Options{})
		if err != nil {
			wantError(t, err, want)
			continue
		}
		if got := "opens " + in.Name; got != want {
			t.Errorf("%s, want %s", got, want)
		}
		_ = in.Close()
	}
}
