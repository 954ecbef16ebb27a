package dotnet_test

import (
	"slices"
	"testing"
	"time"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source/internal/dotnet"
	"github.com/heapsnap/heapsnap/source/internal/dotnet/nettrace"
	"github.com/heapsnap/heapsnap/source/internal/dotnet/nettrace/nettracetest"
)

func rundownEvent(id uint32, at time.Duration, fields ...any) nettrace.Event {
	kind := &nettrace.Kind{Provider: dotnet.RuntimeProvider + "Rundown", ID: id}
	return nettrace.Event{Kind: kind, Tick: int64(at), Thread: 1, Payload: nettracetest.Pack(fields...)}
}

func TestTheVersionIsTheProducts(t *testing.T) {
	for _, c := range []struct {
		major      uint16
		path, want string
	}{
		{8, "/app/libcoreclr.so", "8.0.0"},
		{4, "/usr/share/dotnet/shared/Microsoft.NETCore.App/3.1.32/libcoreclr.so", "3.1.32"},
		{4, `C:\dotnet\shared\Microsoft.NETCore.App\3.0.0-rc1\coreclr.dll`, "3.0.0-rc1"},
		{4, "/app/libcoreclr.so", "3"},
	} {
		event := rundownEvent(187, 0, [2]uint16{}, c.major, [7]uint16{}, uint32(0), uint8(0), "", [16]byte{}, c.path)
		if got := read(t, nettracetest.Trace([]nettrace.Event{event})); got.Origin.Version != c.want || len(got.Losses) > 0 {
			t.Errorf("%s gives %q, want %q; losses %v", c.path, got.Origin.Version, c.want, got.Losses)
		}
	}
}

func TestATraceWithoutCollectionsHasItsDurationAndLimit(t *testing.T) {
	c := read(t, nettracetest.Trace([]nettrace.Event{rundownEvent(10, time.Minute, uint64(200<<20), [42]byte{})}))
	if c.Duration != time.Minute || c.Origin.HeapLimit != 200<<20 {
		t.Errorf("%v and a limit of %d", c.Duration, c.Origin.HeapLimit)
	}
}

// The walk visits the regions in the collector's order too.
func TestRanksAreTheOrderOfTheWalk(t *testing.T) {
	for _, name := range []string{"launch-net10", "launch-net8"} {
		c := read(t, traceOf(t, name))
		heap := c.Heaps[0]
		var ranks []uint32
		for _, object := range heap.Objects {
			for _, b := range heap.Blocks {
				if uint64(object.Address-b.Address) < b.Used && c.Spaces[b.Space].Policy == snapshot.SlidesWithinBlock && b.Heap == 1 {
					ranks = append(ranks, b.Rank)
				}
			}
		}
		if ranks = slices.Compact(ranks); len(ranks) < 2 || ranks[0] == 0 || !slices.IsSorted(ranks) {
			t.Errorf("%s: the walk visits the ranks %v", name, ranks)
		}
	}
}
