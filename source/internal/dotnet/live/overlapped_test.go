package live_test

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source"
	"github.com/heapsnap/heapsnap/testkit/dotnettest"
)

// The first operations are older than the recording, so only the walk tells of them.
// The next come with events, and at the end all are freed.
func TestOverlappedOperationsPinTheirBuffers(t *testing.T) {
	runtimes := []dotnettest.Runtime{dotnettest.Net6, {Version: 7}, dotnettest.Net9}
	dotnettest.Each(t, runtimes, func(t *testing.T, r dotnettest.Runtime) {
		p := r.Start(t, "overlapped:550")
		older := dotnettest.Pinned(p.Do("ledger"), "Overlapped")
		var all []snapshot.Address
		c := record(t, p, source.DotnetOptions{PinStacks: true},
			func() {
				all = dotnettest.Pinned(p.Do("overlapped:5", "overlapped-list:3", "compact", "ledger"), "Overlapped")
			},
			func() { p.Do("overlapped-free") })
		dotnettest.CheckSound(t, c)
		if len(older) != 550 || len(all) != 558 {
			t.Fatalf("the ledger has %d buffers, and then %d", len(older), len(all))
		}
		for i, want := range [][]snapshot.Address{older, all, nil} {
			if diff := cmp.Diff(want, dotnettest.PinnedIn(c.Heaps[i], snapshot.PinHandle)); diff != "" {
				t.Errorf("the pins of snapshot %d (-want +got):\n%s", i+1, diff)
			}
		}
		sites := make(map[string]int)
		for _, pin := range c.Heaps[1].Pins {
			if slices.Contains(all, pin.Object) {
				sites[c.Site(pin.Stack)]++
			}
		}
		if diff := cmp.Diff(map[string]int{"": 550, "Workload.Overlaps.Leak": 5, "Workload.Overlaps.LeakList": 3}, sites); diff != "" {
			t.Errorf("sites (-want +got):\n%s", diff)
		}
		if result, err := analyze.Verify(t.Context(), c, analyze.VerifyOptions{}); err != nil || result.Verdict != "ok" {
			t.Errorf("verify: %v, %+v", err, result)
		}
		heap, err := analyze.Load(t.Context(), c, analyze.LoadOptions{Snapshot: 1})
		if err != nil {
			t.Fatal(err)
		}
		// The program leaves 36 KiB of garbage below each buffer. Later versions allocate in those gaps again.
		if d := heap.Diagnose(); r.Version == 6 && (d.Verdict == "not-pins" || d.Pins.Trapped() < 549*36<<10*95/100) {
			t.Errorf("the verdict is %s, with %d bytes trapped", d.Verdict, d.Pins.Trapped())
		}
	})
}
