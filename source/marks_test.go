package source_test

import (
	"bytes"
	"maps"
	"strings"
	"testing"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

func captureOf(t *testing.T, spec string, stdin []byte) *heaptest.Capture {
	t.Helper()
	in, err := source.Open(spec, source.Options{Stdin: bytes.NewBuffer(stdin)})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = in.Close() }()
	capture := heaptest.NewCapture()
	if err := in.Send(t.Context(), capture); err != nil {
		t.Fatal(err)
	}
	return capture
}

func fileOf(t *testing.T, records ...snapshot.Record) []byte {
	t.Helper()
	var file bytes.Buffer
	writer := snapshot.NewWriter(&file)
	for _, record := range records {
		if err := writer.Write(record); err != nil {
			t.Fatal(err)
		}
	}
	if err := writer.Close(); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

// The workload's own code is in the namespace Workload, and its methods are named in full.
func checkMarksOfWorkload(t *testing.T, c *heaptest.Capture) {
	t.Helper()
	if !c.Origin.Traits.Has(snapshot.MarksFramework) {
		t.Error("the trait is missing")
	}
	if bytes := c.Marks["System.Byte[]"]; !bytes.Framework || bytes.Role != snapshot.RoleContainer || !c.Marks["System.String"].Framework {
		t.Errorf("the types are %+v and %+v", bytes, c.Marks["System.String"])
	}
	counts := make(map[bool]int)
	for _, stack := range c.Stacks {
		for _, id := range stack {
			frame := c.Symbols[id]
			if frame.Text != "" && frame.Framework == strings.HasPrefix(frame.Text, "Workload.") {
				t.Errorf("a frame is %+v", frame)
			}
			counts[frame.Framework]++
		}
	}
	if counts[true] == 0 || counts[false] == 0 {
		t.Errorf("the frames, by whether they are the framework's, are %v", counts)
	}
}

func TestReleasedFilesAreMarkedHoweverTheyAreRead(t *testing.T) {
	for _, name := range []string{"dotnet.heapsnap", "mono.heapsnap"} {
		path := heaptest.Repo(t, "testdata", "compat", "v1", name)
		whole := captureOf(t, path, nil)
		checkMarksOfWorkload(t, whole)
		checkMarksOfWorkload(t, captureOf(t, "-", heaptest.ReadFile(t, path)))

		in, err := source.Open(path, source.Options{})
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = in.Close() }()
		part := heaptest.NewCapture()
		if err := in.SendSelection(t.Context(), part, snapshot.Selection{}); err != nil {
			t.Fatal(err)
		}
		if index, _ := in.Index(); index.Origin != whole.Origin || !maps.Equal(part.Marks, whole.Marks) || !maps.Equal(part.Symbols, whole.Symbols) {
			t.Errorf("%s has other marks through its index", name)
		}
	}
}

func TestRawCapturesAreMarkedByModuleAndKeepTheirMarks(t *testing.T) {
	for path, nested := range map[string]struct{ ours, theirs string }{
		"dotnet/launch-net8.nettrace.zst":  {"Channel", "UnixConsoleStream"},
		"dotnet/launch-net10.nettrace.zst": {"Channel", "UnixConsoleStream"},
		"mono/mixed.mlpd.zst":              {"Workload.Channels.Channel", "System.IO.Stream.NullStream"},
	} {
		raw := captureOf(t, heaptest.Repo(t, "testdata", path), nil)
		checkMarksOfWorkload(t, raw)
		if ours, theirs := raw.Marks[nested.ours], raw.Marks[nested.theirs]; ours.ID == 0 || ours.Framework || !theirs.Framework {
			t.Errorf("%s has %+v and %+v", path, ours, theirs)
		}
		converted := captureOf(t, "-", fileOf(t, raw.Records...))
		if !maps.Equal(raw.Marks, converted.Marks) || !maps.Equal(raw.Symbols, converted.Symbols) {
			t.Errorf("%s has other marks once it is converted", path)
		}
	}
}

func TestOnlyUnmarkedFilesOfDotNetAndMonoAreMarkedByName(t *testing.T) {
	for origin, want := range map[snapshot.Origin]bool{
		{Runtime: "dotnet"}: true,
		{Runtime: "sim"}:    false,
		{Runtime: "dotnet", Traits: snapshot.MarksFramework}: false,
	} {
		got := captureOf(t, "-", fileOf(t, origin, snapshot.Types{{ID: 1, Name: "System.Shop"}},
			snapshot.Symbols{{ID: 1, Text: "System.Threading.Overlapped.Pack"}}))
		if got.Marks["System.Shop"].Framework != want || got.Symbols[1].Framework != want || got.Symbols[1].Plumbing != want {
			t.Errorf("with %+v: %+v, %+v", origin, got.Marks, got.Symbols)
		}
	}
}
