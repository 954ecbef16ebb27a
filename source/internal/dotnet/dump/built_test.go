package dump_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source/internal/dotnet/dump"
	"github.com/heapsnap/heapsnap/testkit/dumptest"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

func try(t testing.TB, core []byte, assemblies ...string) (*reading, error) {
	t.Helper()
	c := heaptest.NewCapture()
	if err := dump.Read(t.Context(), core, c, dump.Options{Assemblies: assemblies}); err != nil {
		if len(c.Records) > 0 {
			t.Errorf("%d records came before the refusal: %v", len(c.Records), err)
		}
		return nil, err
	}
	return newReading(c), nil
}

func read(t testing.TB, core []byte, assemblies ...string) *reading {
	t.Helper()
	r, err := try(t, core, assemblies...)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func service() *dumptest.Service { return dumptest.NewService(2, 200) }

// describe spells an object with its edges.
func (r *reading) describe(at uint64) string {
	o := r.objects[snapshot.Address(at)]
	text := fmt.Sprint(r.Types[o.Type], " ", o.Size)
	for _, edge := range o.Edges {
		text += fmt.Sprintf(" %s=%#x", r.labelText(edge.Label), uint64(edge.Target))
	}
	return text
}

func TestABuiltDump(t *testing.T) {
	s := service()
	r := read(t, s.Core())
	for at, want := range map[uint64]string{
		s.Connections[1]: fmt.Sprintf("App.Connection 32 _buffer=%#x", s.Buffers[1]),
		s.Buffers[0]:     "System.Byte[] 88",
		s.Greeting:       "System.String 32",
		s.Local:          fmt.Sprintf("System.Object[] 32 [0]=%#x", s.Secret),
	} {
		if got := r.describe(at); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if len(r.Objects) != 11 || len(r.Problems) > 0 || r.alive(true)[snapshot.Address(s.Garbage)] {
		t.Errorf("%d objects, problems %v, or the garbage is alive", len(r.Objects), r.Problems)
	}
	var roots []string
	for _, root := range r.Roots {
		roots = append(roots, fmt.Sprint(root.Kind, " ", r.Symbols[root.Name].Text, " ", r.Types[r.objects[root.Object].Type], " ", root.Conservative, " ", root.MayPin))
	}
	want := []string{
		"static App.Server.connections System.Object[] false false", "static App.Server.greeting System.String false false",
		"thread  App.Connection true false", "thread  System.String true true", "thread  System.Object[] true false", "thread  System.Byte[] true true",
		"handle  System.Object[] false false",
	}
	if diff := cmp.Diff(want, roots); diff != "" {
		t.Errorf("roots:\n%s", diff)
	}
	// The string that the stack points into is not shown: that may be only a Span.
	if want := (snapshot.Annotations{{Object: snapshot.Address(s.Greeting), Preview: "hello", HasPreview: true}}); !slices.Equal(r.Annotations, want) {
		t.Errorf("annotations %v", r.Annotations)
	}
	block := r.Blocks[0]
	if len(r.Pins) != 3 || block.Address != dumptest.HeapStart || block.Used != 984 || r.Spaces[block.Space].Name != "gen2" || r.committed() != 4096 {
		t.Errorf("pins %v, blocks %v, committed %d", r.Pins, r.Blocks, r.committed())
	}
	if origin := r.Origin; origin.Version != "10.0.3" || origin.PID != dumptest.PID || origin.CommandLine != "" {
		t.Errorf("origin %+v", origin)
	}
}

func TestWhatIsRefused(t *testing.T) {
	header := func(at int, data ...byte) func(*dumptest.Service) []byte {
		return func(s *dumptest.Service) []byte {
			core := s.Core()
			copy(core[at:], data)
			return core
		}
	}
	changed := func(change func(*dumptest.Service)) func(*dumptest.Service) []byte {
		return func(s *dumptest.Service) []byte {
			change(s)
			return s.Core()
		}
	}
	// Another version keeps its globals in another order.
	otherLayout := func(version string) func(*dumptest.Service) []byte {
		return func(s *dumptest.Service) []byte {
			s.Version = version
			return bytes.Replace(s.Core(), []byte{2, 0, 0, 0x80, 22, 0, 0, 0}, []byte{2, 0, 0, 0x80, 26, 0, 0, 0}, 1)
		}
	}
	for want, core := range map[string]func(*dumptest.Service) []byte{
		"from the processor arm64, and heapsnap reads only those from x64": header(18, 183),
		"from the processor x86,":                             header(18, 3),
		"its program headers have the wrong size":             header(54, 1),
		"was cut off, at 5000 of at least":                    func(s *dumptest.Service) []byte { return s.Core()[:5000] },
		"was cut off, at 30 of":                               func(s *dumptest.Service) []byte { return s.Core()[:30] },
		"without the heap; take one with":                     changed(func(s *dumptest.Service) { s.NoHeap = true }),
		"a collection was moving its objects; take another":   changed(func(s *dumptest.Service) { s.Collecting = true }),
		"it runs .NET 11.0.1, and heapsnap can read":          otherLayout("11.0.1"),
		"its build of .NET 10.0.99 does not lay out":          otherLayout("10.0.99"),
		"its version of .NET is none of .NET 8 to 10":         otherLayout("unknown"),
		`core dump of "service", which holds no .NET runtime`: otherProgram("libother.so"),
		"core dump of Mono, and heapsnap reads only those of": otherProgram("mono-sgen"),
		"its references do not lead to objects": changed(func(s *dumptest.Service) {
			s.Handle(dumptest.Strong, s.Array(slices.Repeat([]uint64{s.Buffers[0] + 8}, 200)...))
		}),
		"its objects do not fit together; take another": changed(func(s *dumptest.Service) {
			s.Suspending = true
			s.Set(s.Greeting, 0x4141414141414140)
		}),
	} {
		if _, err := try(t, core(service())); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("got %v\nwant %s", err, want)
		}
	}
}

// otherProgram spoils the collector's variables, by which the runtime is found.
func otherProgram(library string) func(*dumptest.Service) []byte {
	return func(s *dumptest.Service) []byte {
		s.Library = library
		shape := []byte{2, 0, 0, 0, 0, 0, 0, 0, 32, 0, 0, 0, 0, 0, 0, 0, 5}
		return bytes.Replace(s.Core(), shape, make([]byte, len(shape)), 1)
	}
}

func TestASingleFileApplicationIsFoundByShape(t *testing.T) {
	s := service()
	s.Library = "service"
	if got := read(t, s.Core()).describe(s.Buffers[0]); got != "System.Byte[] 88" {
		t.Error(got)
	}
}

func TestMarkedObjectsAreReadWhileACollectionMarks(t *testing.T) {
	s := service()
	class := s.Class("App.Marked", "_next")
	marked := s.Object(class, s.Secret)
	want := read(t, s.Core()).shape()
	s.Set(marked, class.Table|1)
	s.Suspending = true
	if diff := cmp.Diff(want, read(t, s.Core()).shape()); diff != "" {
		t.Error(diff)
	}
}

func (r *reading) problems() (lines []string) {
	for _, p := range r.Problems {
		lines = append(lines, fmt.Sprintf("%s %#x warning=%t", p.Kind, uint64(p.Address), p.Warning))
	}
	return lines
}

func TestAnOverrunNamesItsBuffer(t *testing.T) {
	for _, value := range []byte{0xab, 0} {
		for _, past := range []int{1, 4, 8, 9, 16, 40, 64} {
			if value == 0 && past < 16 { // the header was zero, and a type's low byte may be
				continue
			}
			s := service()
			s.Suspending = true // the next collection has crashed on it
			s.Write(s.Buffers[0]+16, bytes.Repeat([]byte{value}, 64+past))
			r := read(t, s.Core())
			if want := []string{fmt.Sprintf("overrun %#x warning=false", s.Buffers[0])}; !slices.Equal(r.problems(), want) {
				t.Errorf("%d bytes of %#x: %v", past, value, r.Problems)
			}
			if got := r.describe(s.Connections[1]); !strings.HasPrefix(got, "App.Connection") {
				t.Errorf("%d bytes of %#x: the walk did not go on to %s", past, value, got)
			}
		}
	}
}

func TestANewObjectWithoutItsTypeIsNoCorruption(t *testing.T) {
	s := service()
	s.Generation = 0
	unfinished := s.Buffer(5000)
	s.Set(unfinished, 0, 0)
	s.Stack(unfinished)
	last := s.String("after")
	r := read(t, s.Core())
	if want := []string{fmt.Sprintf("unfinished-object %#x warning=true", unfinished)}; !slices.Equal(r.problems(), want) {
		t.Errorf("problems %v", r.Problems)
	}
	if gap := r.objects[snapshot.Address(unfinished)]; gap.Size != 5024 || gap.Flags != snapshot.Hidden || r.describe(last) != "System.String 32" {
		t.Errorf("the gap is %+v, and then comes %s", gap, r.describe(last))
	}

	// What the program holds was finished, so zeros have overwritten it.
	s.Handle(dumptest.Strong, unfinished)
	if r := read(t, s.Core()); len(r.Problems) != 1 || r.Problems[0].Warning {
		t.Errorf("problems %v", r.Problems)
	}
}

func TestAUsedUpContextIsSkippedToo(t *testing.T) {
	s := dumptest.New()
	s.Context(0)
	after := s.String("after")
	s.Handle(dumptest.Strong, after)
	if r := read(t, s.Core()); len(r.Problems) > 0 || len(r.Objects) != 1 {
		t.Errorf("problems %v, objects %v", r.Problems, r.Objects)
	}
}

func TestTheGlobalContextAndASignalStackChangeNothing(t *testing.T) {
	s := service()
	want := read(t, s.Core()).shape()
	s.SharedContext, s.OnSignalStack = true, true
	if diff := cmp.Diff(want, read(t, s.Core()).shape()); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyLiveObjectsCanDangle(t *testing.T) {
	s := service()
	swept := uint64(dumptest.HeapStart)
	s.Set(s.Garbage+8, swept)
	s.Sweeping = true
	if r := read(t, s.Core()); len(r.Problems) > 0 || r.describe(s.Garbage) != "App.Connection 32" {
		t.Errorf("during a sweep: problems %v, and the dead object is %s", r.Problems, r.describe(s.Garbage))
	}
	s.Sweeping = false
	s.Set(s.Connections[0]+8, swept)
	r := read(t, s.Core())
	if got := r.describe(s.Connections[0]); !strings.Contains(got, fmt.Sprintf("_peer=%#x", swept)) || len(r.Problems) != 1 || !r.Problems[0].Warning {
		t.Errorf("the live object is %s, and the problems are %v", got, r.Problems)
	}
}

func TestAFailedAllocationHasNoSize(t *testing.T) {
	s := service()
	s.FailedAllocation = true
	if got, want := read(t, s.Core()).EventList, []snapshot.Event{{Kind: snapshot.EventAllocationFailed}}; !slices.Equal(got, want) {
		t.Errorf("events %v", got)
	}
}

func TestMetadataFromFolders(t *testing.T) {
	s := service()
	named := read(t, s.Core())
	s.NoMetadata = true
	core := s.Core()
	folderWith := func(below string, assembly []byte) string {
		folder := t.TempDir()
		file := filepath.Join(folder, below, dumptest.AssemblyFile)
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o777), os.WriteFile(file, assembly, 0o666)); err != nil {
			t.Fatal(err)
		}
		return folder
	}
	// Another build has one more field, which shifts the rows and the names.
	other := dumptest.New()
	other.Class("App.Connection", "_added", "_peer", "_buffer")
	other.Statics("App.Server")
	// This one has the same names at the same places, and gives a field to another type.
	subtle := dumptest.New()
	subtle.Class("App.Connection", "_peer")
	subtle.Class("App.Server", "_buffer", "connections", "greeting", "unset")

	right, unnamed := named.describe(s.Connections[0]), fmt.Sprintf(") 32 +16=%#x", s.Buffers[0])
	for name, test := range map[string]struct {
		folders          []string
		object, warnings string
	}{
		"none":           {nil, unnamed, "because the dump lacks System.Private.CoreLib.dll; name the folders"},
		"empty":          {[]string{t.TempDir()}, unnamed, "add the folders"},
		"its own folder": {[]string{t.TempDir(), folderWith("", s.Assembly())}, right, ""},
		"the longest end of the path wins": {
			[]string{folderWith("", other.Assembly()), folderWith("private/app", s.Assembly())}, right, "",
		},
		"another build":  {[]string{folderWith("", other.Assembly())}, unnamed, "does not match the process"},
		"a subtle build": {[]string{folderWith("", subtle.Assembly())}, unnamed, "does not match the process"},
		"no assembly":    {[]string{folderWith("", []byte("text"))}, unnamed, "does not match the process"},
	} {
		r := read(t, core, test.folders...)
		if got := r.describe(s.Connections[0]); !strings.HasSuffix(got, test.object) {
			t.Errorf("%s: got %s, want %s", name, got, test.object)
		}
		if !strings.Contains(r.warnings(), test.warnings) || test.warnings == "" && r.warnings() != "" || strings.Contains(r.warnings(), "/srv") {
			t.Errorf("%s: warnings %q", name, r.warnings())
		}
		if diff := cmp.Diff(named.shape(), r.shape()); diff != "" {
			t.Errorf("%s: more than the names differ:\n%s", name, diff)
		}
	}
}

func TestAPathInADumpCannotLeaveTheFolder(t *testing.T) {
	s := service()
	s.NoMetadata, s.Folder = true, "/app/../.."
	outside := t.TempDir()
	inside := filepath.Join(outside, "inside")
	if err := errors.Join(os.Mkdir(inside, 0o777), os.WriteFile(filepath.Join(outside, dumptest.AssemblyFile), s.Assembly(), 0o666)); err != nil {
		t.Fatal(err)
	}
	if r := read(t, s.Core(), inside); r.warnings() == "" {
		t.Error("a file outside the folder was read")
	}
}

func TestReadingCanBeCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := dump.Read(ctx, service().Core(), heaptest.NewCapture(), dump.Options{}); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}
