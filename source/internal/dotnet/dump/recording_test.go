package dump_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source"
	"github.com/heapsnap/heapsnap/testkit/dotnettest"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

// record attaches. It does some steps between the walk and the reading of its names.
func record(t *testing.T, p *dotnettest.Process, meanwhile ...string) *reading {
	t.Helper()
	process, err := source.FindDotnet(p.PID)
	if err != nil {
		t.Fatal(err)
	}
	c := heaptest.NewCapture()
	sink := heaptest.SinkFunc(func(record snapshot.Record) error {
		if _, starts := record.(snapshot.SnapshotStart); starts {
			p.Do(meanwhile...)
		}
		return c.Write(record)
	})
	if err := process.Record(t.Context(), sink, source.DotnetOptions{}); err != nil {
		t.Fatal(err)
	}
	return newReading(c)
}

func (r *reading) diagnose(t *testing.T) analyze.Diagnosis {
	t.Helper()
	heap, err := analyze.Load(t.Context(), r.Capture, analyze.LoadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return heap.Diagnose()
}

// graph lists the objects that a test wants, each with its type, its size, and its
// targets in order with their fields.
func (r *reading) graph(wanted func(snapshot.Address) bool) (lines []string) {
	for _, o := range r.Objects {
		if !wanted(o.Address) {
			continue
		}
		// Events spell every function pointer alike.
		name := strings.Replace(r.Types[o.Type], "System.Int64(System.String, System.Int32)", "FNPTR", 1)
		line := fmt.Sprint(o.Address, " ", name, " ", o.Size, ":")
		for _, edge := range o.Edges {
			line += " " + edge.Target.String()
			if _, named := edge.Label.Field(); named {
				line += "=" + r.labelText(edge.Label)
			}
		}
		lines = append(lines, line)
	}
	slices.Sort(lines)
	return lines
}

func (r *reading) pins(wanted func(snapshot.Address) bool) (lines []string) {
	for _, pin := range r.Pins {
		if wanted(pin.Object) {
			lines = append(lines, fmt.Sprint(pin.Object, pin.Kind, pin.Runtime, pin.Handle))
		}
	}
	slices.Sort(lines)
	return lines
}

func (r *reading) statics() (lines []string) {
	for _, root := range r.Roots {
		if root.Kind == snapshot.OwnerStatic || root.Kind == snapshot.OwnerThread && root.Thread != 0 && root.Name != 0 {
			lines = append(lines, fmt.Sprint(r.Symbols[root.Name].Text, " ", r.Symbols[root.Name].Framework, " ", root.Object, " ", root.Thread))
		}
	}
	slices.Sort(lines)
	return lines
}

func TestADumpEqualsARecording(t *testing.T) {
	dotnettest.Each(t, dotnettest.Dumpable, func(t *testing.T, r dotnettest.Runtime) {
		// With the finalizers blocked, nothing runs between the recording and the dump.
		p := r.StartDumped(t, nil, "shapes", "loaded", "roots", "scatter:300", "finalizers")
		// The first session makes objects of its own, and objects move until they are old.
		record(t, p)
		p.Do("compact", "compact")
		recorded := record(t, p)
		dumped := readFile(t, r.Dump(t, p.PID, "--withheap"))

		inRecording := func(o snapshot.Address) bool { return recorded.objects[o].Size > 0 }
		if diff := cmp.Diff(recorded.graph(inRecording), dumped.graph(inRecording)); diff != "" {
			t.Errorf("objects and edges (-recorded +dumped):\n%s", diff)
		}
		if diff := cmp.Diff(recorded.statics(), dumped.statics()); diff != "" {
			t.Errorf("statics (-recorded +dumped):\n%s", diff)
		}
		alive := dumped.alive(true)
		for o := range recorded.objects {
			if !alive[o] {
				t.Errorf("the %s at %v is garbage in the dump", dumped.Types[dumped.objects[o].Type], o)
			}
		}
		for o := range dumped.alive(false) {
			if !inRecording(o) {
				t.Errorf("the %s at %v is alive only in the dump", dumped.Types[dumped.objects[o].Type], o)
			}
		}
		if diff := cmp.Diff(recorded.pins(inRecording), dumped.pins(func(o snapshot.Address) bool { return alive[o] })); diff != "" {
			t.Errorf("pins (-recorded +dumped):\n%s", diff)
		}
		// A stale word on a stack keeps garbage alive in the dump, and its bytes are then not free.
		var stale uint64
		for o := range alive {
			if !inRecording(o) {
				stale += dumped.objects[o].Size
			}
		}
		want, got := recorded.diagnose(t).Fragmentation.TrappedBytes, dumped.diagnose(t).Fragmentation.TrappedBytes
		if got > want || got+stale < want || want == 0 {
			t.Errorf("%d bytes are trapped, and in the recording %d; stale words keep %d alive", got, want, stale)
		}
	})
}

// The objects are all young, so any collection after the snapshot's would move them.
func TestARecordingNamesTheFieldsOfYoungObjects(t *testing.T) {
	dotnettest.Each(t, dotnettest.Lean(dotnettest.EachVersion...), func(t *testing.T, r dotnettest.Runtime) {
		got := record(t, r.StartDumped(t, nil, "shapes", "scatter:99"))
		named := 0
		for _, o := range got.Objects {
			for _, edge := range o.Edges {
				if got.Types[o.Type] == "Dumped.Connection" && got.labelText(edge.Label) == "_receiveBuffer" {
					named++
				} else if name := got.Types[o.Type]; strings.HasPrefix(name, "Dumped.") && !strings.HasSuffix(name, "]") && edge.Label == 0 {
					t.Errorf("a field of a %s has no name", name)
				}
			}
		}
		if collections := len(got.EventsOf(snapshot.EventCollectionStart)); named != 99 || collections > 2 {
			t.Errorf("%d buffers have their field's name, after %d collections", named, collections)
		}
	})
}

func TestARecordingNamesOnlyWhatStillAgreesWithItsWalk(t *testing.T) {
	dotnettest.Each(t, dotnettest.Lean(dotnettest.Net10), func(t *testing.T, r dotnettest.Runtime) {
		p := r.StartDumped(t, nil, "switch")
		names := func(got *reading) (names []string) {
			for _, o := range got.Objects {
				for _, edge := range o.Edges {
					if got.Types[o.Type] == "Dumped.Switch" {
						names = append(names, got.labelText(edge.Label))
					}
				}
			}
			for _, root := range got.Roots {
				if name := got.Symbols[root.Name].Text; strings.HasSuffix(name, "Latest`1[System.Int32].State") {
					names = append(names, "State")
				}
			}
			return names
		}
		if got := names(record(t, p)); !slices.Equal(got, []string{"_steady", "_on", "State"}) {
			t.Errorf("at rest the names are %q", got)
		}
		if got := names(record(t, p, "switch")); !slices.Equal(got, []string{"_steady", ""}) {
			t.Errorf("after a change the names are %q", got)
		}
	})
}
