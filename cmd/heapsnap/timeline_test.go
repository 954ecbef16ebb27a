package main

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/testkit/heaptest"
)

func TestTimelineAgreesWithTheSimulator(t *testing.T) {
	for _, collector := range []string{"sliding", "regions", "nursery"} {
		path, truth := recordWithTruth(t, "handle-leak", "requests=1000", "collector="+collector)
		last := truth.Snapshots[len(truth.Snapshots)-1]
		got := runJSON[analyze.Timeline](t, exitDone, "timeline", path)
		if want := last.YoungCollections + last.FullCollections; len(got.Collections) != want {
			t.Errorf("%s: %d collections, want %d", collector, len(got.Collections), want)
		}
		open, oldest := map[string]uint64{}, map[string]time.Duration{}
		for _, pin := range last.Pins {
			open[pin.Site]++
			oldest[pin.Site] = max(oldest[pin.Site], pin.Age)
		}
		for _, site := range got.Sites {
			if site.Open != open[*site.Site] || *site.Longest < oldest[*site.Site] {
				t.Errorf("%s: %s has %d open, the longest for %v; want %d and %v", collector, *site.Site, site.Open, *site.Longest, open[*site.Site], oldest[*site.Site])
			}
		}
		if end := got.Periods[len(got.Periods)-1]; *end.OpenPins != int64(len(last.Pins)) || len(last.Pins) == 0 && collector != "sliding" {
			t.Errorf("%s: %d pins are open at the end, want %d", collector, *end.OpenPins, len(last.Pins))
		}
	}
}

func TestTimelineAgreesWithTheDotNetRuntime(t *testing.T) {
	for _, name := range []string{"diff-launch-stacks-net10", "diff-launch-stacks-net8", "mixed-launch-net10", "mixed-server-net10", "scatter-net8"} {
		var want struct {
			Collections []struct {
				Number     uint64 `json:"gc_index"`
				Generation uint8
				Compacted  bool
				Pins       uint64 `json:"pinned_objects_count"`
			} `json:"from_the_runtime"`
		}
		if err := json.Unmarshal(heaptest.ReadFile(t, heaptest.Shared(t, "dotnet", name+".json")), &want); err != nil || len(want.Collections) == 0 {
			t.Fatal(name, err)
		}
		got := runJSON[analyze.Timeline](t, exitDone, "timeline", heaptest.Shared(t, "dotnet", name+".nettrace.zst"))
		for _, gc := range want.Collections {
			if !slices.ContainsFunc(got.Collections, func(c analyze.TimelineCollections) bool {
				return c.Number == gc.Number && c.Generation == gc.Generation && (c.Compacted == 1) == gc.Compacted && *c.PinsMet == gc.Pins
			}) {
				t.Errorf("%s: no collection is like %+v", name, gc)
			}
		}
	}
}

func TestTimelineCountsThePinsThatRealProgramsMade(t *testing.T) {
	for capture, want := range map[string]struct{ pins, open uint64 }{
		"dotnet/diff-launch-stacks-net10.nettrace.zst": {110, 0},
		"mono/v17-race.mlpd.zst":                       {12_000, 0},
		"mono/v17-scatter.mlpd.zst":                    {100, 50},
		"mono/v17-noheapshot.mlpd.zst":                 {150, 150},
	} {
		got := runJSON[analyze.Timeline](t, exitDone, "timeline", heaptest.Shared(t, capture))
		if len(got.Sites) != 1 || got.Sites[0].Pins != want.pins || got.Sites[0].Open != want.open {
			t.Errorf("%s: %+v, want one site with %+v", capture, got.Sites, want)
		}
	}
}
