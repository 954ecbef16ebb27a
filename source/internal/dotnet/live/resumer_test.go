package live_test

import (
	"slices"
	"testing"

	"github.com/heapsnap/heapsnap/source"
	"github.com/heapsnap/heapsnap/testkit/dotnettest"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

// This test program never calls EnableDotnetResumer, like one written against
// release 1.0. The tests of the heapsnap command cover a program that does.
func TestDescendantsRunWithoutAResumerProcess(t *testing.T) {
	t.Parallel()
	command := dotnettest.Net8.Command(t, "leak:3")
	p := dotnettest.Prepare(t, command)
	run, err := source.StartDotnet(command, "")
	if err != nil {
		t.Fatal(err)
	}
	recorded := heaptest.NewCapture()
	if err := run.Record(t.Context(), recorded, source.DotnetOptions{}); err != nil || len(recorded.Heaps) != 1 {
		t.Errorf("%d snapshots: %v", len(recorded.Heaps), err)
	}
	if said := p.Ready().Do("child"); !slices.Contains(said, "child 7") {
		t.Errorf("a child did not run before Close: %q", said)
	}
	run.Close()
	if said := p.Do("child"); !slices.Contains(said, "child 7") {
		t.Errorf("a child did not run after Close: %q", said)
	}
}
