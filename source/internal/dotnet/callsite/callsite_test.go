package callsite

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/heapsnap/heapsnap/source/internal/metadata"
	"github.com/heapsnap/heapsnap/testkit/dotnettest"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

// These tests use the stored builds of testdata/workloads/metadata. Package live
// holds the maps of real runtimes against the compiler's own lines.

func storedModule(t *testing.T, name string) Module {
	return Module{Path: heaptest.Repo(t, "testdata", "metadata", name)}
}

// mainCalling returns a frame of Lister.Main that has no map.
func mainCalling(t *testing.T, module Module, callee string) Frame {
	a := NewFinder(os.Open, "").load(storedModule(t, "Lister.dll"))
	main := a.methodsCalled(metadata.MethodName{Type: "Workload.Lister", Name: "Main"})
	return Frame{Module: module, Method: main[0], Name: "Workload.Lister.Main", Callee: callee, Optimized: true, Return: 100}
}

func places(place metadata.Place, inlined []Step) []string {
	all := []string{fmt.Sprintf("%s:%d", place.File, place.Line)}
	for _, step := range inlined {
		all = append(all, fmt.Sprintf("%s %s:%d", step.Name, step.Place.File, step.Place.Line))
	}
	return all
}

func TestWithoutAMapTheILTellsWhatItCan(t *testing.T) {
	at := func(code string) string { return dotnettest.Place(t, "metadata/Lister.cs", code) }
	for callee, want := range map[string][]string{
		"Workload.Lister.ListLines":                        {at("ListLines(pdb.")},
		"System.Reflection.Metadata.BlobReader.set_Offset": {at("ListCalls(image."), "Workload.Lister.ListCalls " + at("code.Offset += operand")},
		"Workload.Lister.NameOf":                           {"Lister.cs:0"}, // it is called on several lines
		"Shop.Cart.Pay":                                    {"Lister.cs:0"},
	} {
		for _, name := range []string{"Lister.dll", "Embedded.dll"} {
			if got := places(NewFinder(os.Open, "").Locate(mainCalling(t, storedModule(t, name), callee))); !slices.Equal(got, want) {
				t.Errorf("in %s, the call of %s is at %q, want %q", name, callee, got, want)
			}
		}
	}
}

func TestCodeThatIsNotOptimizedHasNothingInlined(t *testing.T) {
	frame := mainCalling(t, storedModule(t, "Lister.dll"), "System.Reflection.Metadata.BlobReader.set_Offset")
	frame.Optimized = false
	if place, inlined := NewFinder(os.Open, "").Locate(frame); place.Line != 0 || len(inlined) > 0 {
		t.Errorf("got %q", places(place, inlined))
	}
}

func TestWithoutAPDBInlinedFramesKeepTheirNames(t *testing.T) {
	module := Module{Path: filepath.Join(t.TempDir(), "Lister.dll")}
	if err := os.WriteFile(module.Path, heaptest.ReadFile(t, storedModule(t, "Lister.dll").Path), 0o600); err != nil {
		t.Fatal(err)
	}
	got := places(NewFinder(os.Open, "").Locate(mainCalling(t, module, "System.Reflection.Metadata.BlobReader.set_Offset")))
	if want := []string{":0", "Workload.Lister.ListCalls :0"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestFilesThatWereReplacedUnderTheProcessAreIgnored(t *testing.T) {
	module := storedModule(t, "Lister.dll")
	module.PDB = metadata.GUID{1}
	frame := mainCalling(t, module, "Workload.Lister.ListLines")
	frame.Map = []metadata.Bound{{Native: 0, IL: 0}}
	finder := NewFinder(os.Open, "")
	if place, _ := finder.Locate(frame); place != (metadata.Place{}) || !slices.Equal(finder.Stale(), []string{"Lister.dll", "Lister.pdb"}) {
		t.Errorf("the place is %v, and the stale files are %q", place, finder.Stale())
	}
}

func TestStretchOf(t *testing.T) {
	// The statements at 0, 20 and 40 are hot, and that at 30 was moved behind the return.
	var bounds []metadata.Bound
	for native, offset := range map[uint32]int32{
		0: -2, 10: 0, 100: 20, 300: 30, 200: 40, 250: epilog, 50: noStatement, 150: noStatement, 350: noStatement,
	} {
		bounds = append(bounds, metadata.Bound{Native: native, IL: offset})
	}
	for _, test := range []struct {
		call, jumpsTo uint32
		want          stretch
	}{
		{5, 0, stretch{}},
		{49, 0, stretch{0, 20, true, true}},
		{50, 0, stretch{0, 20, true, false}},
		{160, 0, stretch{20, 40, false, false}},
		{310, 0, stretch{30, 40, true, true}},
		{360, 0, stretch{}},
		{360, 200, stretch{20, 30, true, false}},
	} {
		if got := stretchOf(Frame{Map: bounds, Return: test.call + 1, JumpsTo: test.jumpsTo}); got != test.want {
			t.Errorf("a call at %d, before a jump to %d, lies in %+v, want %+v", test.call, test.jumpsTo, got, test.want)
		}
	}
}
