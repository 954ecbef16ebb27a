package main

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/heapsnap/heapsnap/snapshot"
	"github.com/heapsnap/heapsnap/source"
	"github.com/heapsnap/heapsnap/testkit/dotnettest"
)

// recordSteps writes a file whose last snapshot follows the steps, with the
// stacks of the pins that they made.
func recordSteps(t *testing.T, p *dotnettest.Process, steps ...string) (file string) {
	t.Helper()
	process, err := source.FindDotnet(p.PID)
	if err != nil {
		t.Fatal(err)
	}
	options := source.DotnetOptions{PinStacks: true, Count: 2, Every: time.Millisecond, Say: func(message string) {
		if message == "took snapshot 1" {
			p.Do(steps...)
		}
	}}
	file = filepath.Join(t.TempDir(), "app.heapsnap")
	if _, err := new(app).record(file, func(to snapshot.Sink) error { return process.Record(t.Context(), to, options) }); err != nil {
		t.Fatal(err)
	}
	return file
}

// The table in docs/dotnet.md is this test's log.
func TestDotnetPredictedAgainstReal(t *testing.T) {
	type prediction struct {
		Trapped uint64 `json:"trapped_bytes"`
		WhatIf  struct {
			Recovered float64 `json:"recovered_bytes"`
		} `json:"what_if"`
	}
	dotnettest.Each(t, dotnettest.Workstation, func(t *testing.T, r dotnettest.Runtime) {
		for _, released := range []string{"all", "later-half", "every-other"} {
			p := r.Start(t)
			file := recordSteps(t, p, "buffers:"+released+":1000", "compact", "compact")
			selector := "site=Workload.Buffers.PinForNow"
			if released == "all" {
				selector = "kind=handle"
			}
			frag := runJSON[prediction](t, exitDone, "frag", "--unpin", selector, file)
			p.Do("compact", "compact")
			before := p.Figures().Footprint
			p.Do("release", "compact", "compact")
			predicted, gain := frag.WhatIf.Recovered, float64(before)-float64(p.Figures().Footprint)
			t.Logf("%v, %s: trapped %d, predicted %.0f, real %.0f", r, released, frag.Trapped, predicted, gain)

			// The collector may move released objects to a new region, which the model
			// does not foresee, and the runtime allocates a little between the figures.
			const releasedBytes, noise = 500 * (4096 + 24), 400 << 10
			trapped, tolerance := float64(frag.Trapped), max(0.1*math.Abs(gain), releasedBytes)+2*noise
			if released == "all" {
				tolerance = max(0.01*gain, noise)
			}
			if math.Abs(predicted-gain) > tolerance || trapped < 1<<20 {
				t.Errorf("%s: the prediction is off by more than %.0f", released, tolerance)
			}
			if released == "every-other" && max(predicted, gain) > trapped/2 {
				t.Error("the pins that remain do not hold the holes of those between them")
			}
			if math.Abs(predicted-gain) > tolerance || frag.Trapped < 1<<20 {
				t.Errorf("%s: the prediction is off by more than %.0f", released, tolerance)
			}
		}
	})
}

func TestDotnetTheSmallestSiteCanBeTheWorst(t *testing.T) {
	type plan struct {
		Plan []struct{ Sources []struct{ Name string } }
	}
	dotnettest.Each(t, dotnettest.Workstation, func(t *testing.T, r dotnettest.Runtime) {
		file := recordSteps(t, r.Start(t), "three-sites")
		const few = "Workload.Sites.PinFew"
		var sites []string
		for _, group := range runJSON[dotnetGroups](t, exitDone, "pins", "--by", "site", "--where", "kind=handle", file).Groups {
			sites = append(sites, fmt.Sprint(group.Keys["site"], " ", group.Objects))
		}
		if len(sites) != 3 || sites[0] != few+" 12" || !slices.Contains(sites, "Workload.Sites.PinMany 500") {
			t.Errorf("sites: %v", sites)
		}
		if steps := runJSON[plan](t, exitDone, "analyze", file).Plan; len(steps) == 0 || len(steps[0].Sources) != 1 || steps[0].Sources[0].Name != few {
			t.Errorf("the plan is %+v", steps)
		}
	})
}

func TestDotnetLargeObjectHolesAreNotThePinsFault(t *testing.T) {
	dotnettest.Each(t, dotnettest.Workstation, func(t *testing.T, r dotnettest.Runtime) {
		file := filepath.Join(t.TempDir(), "app.heapsnap")
		runJSON[struct{}](t, exitDone, "record", "dotnet", "--pid", fmt.Sprint(r.Start(t, "large-holes").PID), "-o", file)
		got := runJSON[dotnetDiagnosis](t, exitDone, "analyze", file)
		if f := got.Fragmentation; f.Free < 40e6 || f.Trapped > f.Free/200 || got.Pins.Objects < 5 || len(got.Findings) == 0 || got.Findings[0].Kind != "not-pins" {
			t.Errorf("%+v: %+v", f, got)
		}
	})
}
