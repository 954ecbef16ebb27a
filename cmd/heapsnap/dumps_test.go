package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/testkit/dumptest"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

func writeCore(t *testing.T, b *dumptest.Builder) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "core")
	if err := os.WriteFile(file, b.Core(), 0o666); err != nil {
		t.Fatal(err)
	}
	return file
}

// oneLine undoes the wrapping of a report.
func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func TestEveryCommandReadsADump(t *testing.T) {
	t.Parallel()
	s := dumptest.NewService(40, 100_000)
	core, out := writeCore(t, s.Builder), t.TempDir()
	converted := filepath.Join(out, "core.heapsnap")
	if got := heapsnapWithInput(s.Core(), "convert", "-", "-o", converted); got.code != 0 {
		t.Fatal(got)
	}
	for _, command := range []string{"analyze", "pins", "pins --list", "frag", "paths", "leaks", "top", "verify", "timeline"} {
		args := strings.Fields(command + " --format json")
		raw, recorded := heapsnap(append(args, core)...), heapsnap(append(args, converted)...)
		if diff := cmp.Diff(strings.ReplaceAll(recorded.stdout, converted, core), raw.stdout); diff != "" || raw.code != recorded.code || raw.code == 2 {
			t.Errorf("%s exits %d on the dump and %d on its conversion:\n%s%s", command, raw.code, recorded.code, raw.stderr, diff)
		}
	}
	for _, args := range [][]string{
		{"info", core}, {"dump", core}, {"diff", core, converted}, {"analyze", core, "--format", "html"},
		{"export", core, "--to", "pprof", "-o", filepath.Join(out, "profile")}, {"export", core, "--to", "parquet", "-o", filepath.Join(out, "tables")},
	} {
		if got := heapsnap(args...); got.code != 0 {
			t.Errorf("%v: %+v", args, got)
		}
	}
	// The secret is in a string that the stack points into, and on the command line.
	if text := heapsnap("dump", converted).stdout; strings.Contains(text, "hunter2") || strings.Contains(text, "/srv") || !strings.Contains(text, "hello") {
		t.Errorf("the conversion holds a secret or a path, or lacks the pinned string:\n%s", text)
	}
	if size := len(heaptest.ReadFile(t, converted)); size > 4000 {
		t.Errorf("a dump of 4 MB became %d bytes", size)
	}
}

func TestPossiblePinsCountInNoTotal(t *testing.T) {
	t.Parallel()
	s := dumptest.NewService(2, 1000)
	s.Stack(s.Buffers[1] + 16)
	core := writeCore(t, s.Builder)
	list := runJSON[analyzeList](t, 0, "pins", "--list", core)
	want := []possibleRow{
		{snapshot.Address(s.Lent).String(), "System.Byte[]", "thread 4712"}, {snapshot.Address(s.Secret).String(), "System.String", "thread 4712"},
	}
	if diff := cmp.Diff(want, list.Possible); diff != "" || list.Totals.Objects != 3 || *list.Totals.TrappedBytes != 2000 {
		t.Errorf("totals %+v, and possible pins:\n%s", list.Totals, diff)
	}
	if got := runJSON[analyzeList](t, 0, "pins", "--list", core, "--where", "type=System.String").Possible; len(got) != 1 {
		t.Errorf("of strings: %v", got)
	}
	if text := heapsnap("pins", "--list", core, "--where", "kind=stack").stdout; !strings.Contains(text, "Possibly pinned") || !strings.Contains(text, "thread 4712") {
		t.Error(text)
	}
	if text := oneLine(heapsnap("analyze", core).stdout); !strings.Contains(text, "count in no total") {
		t.Error(text)
	}
}

type analyzeList struct {
	Totals   analyze.PinCounts
	Objects  []struct{ Owner analyze.Owner }
	Possible []possibleRow
}

type possibleRow struct{ Address, Type, Thread string }

func TestAStackWordOwnsOnlyWhatNothingElseDoes(t *testing.T) {
	t.Parallel()
	b := dumptest.New()
	byHandle, byStack := b.Buffer(64), b.Buffer(8)
	b.Handle(dumptest.Strong, b.Array(b.Array(byHandle)))
	b.Handle(dumptest.Pinned, byHandle)
	b.Handle(dumptest.Pinned, byStack)
	b.Stack(byHandle, byStack)
	got := runJSON[analyzeList](t, 0, "pins", "--list", writeCore(t, b)).Objects
	if len(got) != 2 || got[0].Owner.Kind != analyze.OwnerHandle || got[1].Owner != (analyze.Owner{Kind: analyze.OwnerThread, Name: "thread 4712"}) {
		t.Errorf("owners %v", got)
	}
}

func TestANameMatchesWithoutItsQualifier(t *testing.T) {
	t.Parallel()
	b := dumptest.New()
	entry := b.Object(b.Class("App.Cache+Entry"))
	b.Handle(dumptest.Pinned, entry)
	b.Statics("App.Cache", dumptest.Static{Name: "<App.IHas.Items>k__BackingField", Object: entry})
	core := writeCore(t, b)
	for where, want := range map[string]uint64{
		"owner=App.Cache.<App.IHas.Items>k__BackingField": 1, "owner=<App.IHas.Items>k__BackingField": 1, "owner!=<App.IHas.Items>k__BackingField": 0,
		"owner=Items>k__BackingField": 0, "type=App.Cache+Entry": 1, "type=Entry": 1, "type=ntry": 0,
	} {
		if got := runJSON[analyzeList](t, 0, "pins", "--list", core, "--where", where).Totals.Objects; got != want {
			t.Errorf("%s chooses %d objects", where, got)
		}
	}
}

func TestAFailedAllocationOfUnknownSize(t *testing.T) {
	t.Parallel()
	for want, s := range map[string]*dumptest.Service{
		"The runtime has run out of memory. 40 pinned objects":                 dumptest.NewService(40, 500_000),
		"The runtime has run out of memory. Of the 632 B heap, 488 B is alive": dumptest.NewService(2, 24),
	} {
		s.FailedAllocation = true
		if text := oneLine(heapsnap("analyze", writeCore(t, s.Builder)).stdout); !strings.HasPrefix(text, want) {
			t.Errorf("got %s\nwant %s", text, want)
		}
	}
}

func TestTheAssembliesFlag(t *testing.T) {
	t.Parallel()
	s := dumptest.NewService(2, 1000)
	s.NoMetadata = true
	core, folder := writeCore(t, s.Builder), t.TempDir()
	if err := os.WriteFile(filepath.Join(folder, dumptest.AssemblyFile), s.Assembly(), 0o666); err != nil {
		t.Fatal(err)
	}
	if got := heapsnap("paths", core); got.code != 0 || !strings.Contains(got.stderr, "--assemblies") {
		t.Errorf("without it: %+v", got)
	}
	if got := heapsnap("paths", core, "--assemblies", folder); got.stderr != "" || !strings.Contains(got.stdout, "_buffer") {
		t.Errorf("with it: %+v", got)
	}
	if got := heapsnap("paths", core, "--assemblies", core); got.code != 2 || !strings.Contains(got.stderr, "no such folder") {
		t.Errorf("with a file: %+v", got)
	}
}

func TestOnlyOldGarbageIsAFinding(t *testing.T) {
	t.Parallel()
	for generation, want := range map[int]string{0: analyze.VerdictHealthy, 2: string(analyze.NotPins)} {
		s := dumptest.NewService(2, 24)
		s.Generation = generation
		s.Buffer(10_000_000)
		if got := runJSON[struct{ Verdict string }](t, 0, "analyze", writeCore(t, s.Builder)).Verdict; got != want {
			t.Errorf("with 10 MB of garbage in generation %d, the verdict is %s", generation, got)
		}
	}
}

func TestAFindingNamesAFieldOnlyIfItsPinsShareIt(t *testing.T) {
	t.Parallel()
	for want, both := range map[string]bool{"each held by an App.Channel (field _in), hold": false, "each held by an App.Channel, hold": true} {
		b := dumptest.New()
		class := b.Class("App.Channel", "_in", "_out")
		var channels []uint64
		for range 10 {
			b.Free(500_000)
			in, out := b.Buffer(64), b.Buffer(64)
			b.Handle(dumptest.Pinned, in)
			if both {
				b.Handle(dumptest.Pinned, out)
			}
			channels = append(channels, b.Object(class, in, out))
		}
		b.Handle(dumptest.Strong, b.Array(channels...))
		if text := oneLine(heapsnap("analyze", writeCore(t, b)).stdout); !strings.Contains(text, want) {
			t.Errorf("got %s\nwant %s", text, want)
		}
	}
}
