package dump_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source"
	"github.com/heapsnap/heapsnap/testkit/dotnettest"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

func record(t *testing.T, p *dotnettest.Process) *reading {
	t.Helper()
	process, err := source.FindDotnet(p.PID)
	if err != nil {
		t.Fatal(err)
	}
	c := heaptest.NewCapture()
	if err := process.Record(t.Context(), c, source.DotnetOptions{}); err != nil {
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

// graph lists the objects that a test wants, each with its size and its targets in order.
func (r *reading) graph(wanted func(snapshot.Address) bool) (lines []string) {
	for _, o := range r.Heap.Objects {
		if !wanted(o.Address) {
			continue
		}
		line := fmt.Sprint(o.Address, " ", o.Size, ":")
		for _, edge := range o.Edges {
			line += " " + edge.Target.String()
		}
		lines = append(lines, line)
	}
	slices.Sort(lines)
	return lines
}

func (r *reading) pins(wanted func(snapshot.Address) bool) (lines []string) {
	for _, pin := range r.Heap.Pins {
		if wanted(pin.Object) {
			lines = append(lines, fmt.Sprint(pin.Object, pin.Kind, pin.Runtime, pin.Handle))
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
		want, got := recorded.diagnose(t).Fragmentation.TrappedBytes, dumped.diagnose(t).Fragmentation.TrappedBytes
		if got != want || want == 0 {
			t.Errorf("%d bytes are trapped, and in the recording %d", got, want)
		}
	})
}
