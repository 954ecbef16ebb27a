package main

import (
	"flag"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"sort"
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

var seeds = flag.Int("seeds", 5, "how many seeded heaps each .NET runtime is given")

// A prediction is what frag says of a release, and what then happens.
type prediction struct {
	Trapped int64 `json:"trapped_bytes"`
	WhatIf  struct {
		Gain      int64 `json:"gain_bytes"`
		Footprint int64 `json:"footprint_bytes"`
	} `json:"what_if"`
	before, after int64 // the runtime's own heap size
}

// predictAndRelease builds a heap by a step, predicts it without the selectors'
// pins, and has the workload release them by another step.
func predictAndRelease(t *testing.T, r dotnettest.Runtime, build, release string, selectors ...string) prediction {
	t.Helper()
	p := r.Start(t)
	defer p.Input.Close() // which ends it
	args := []string{"frag", recordSteps(t, p, build, "compact", "compact")}
	for _, selector := range selectors {
		args = append(args, "--unpin", selector)
	}
	got := runJSON[prediction](t, exitDone, args...)
	got.before = int64(p.Figures().Footprint)
	p.Do(release, "compact", "compact")
	got.after = int64(p.Figures().Footprint)
	return got
}

// offBy is the prediction's error, as a share of what is trapped.
func (p prediction) offBy() float64 {
	return math.Abs(float64(p.WhatIf.Footprint-p.after)) / float64(p.Trapped)
}

// publishedError is the claim of docs/dotnet.md, whose figures are these tests' logs.
const publishedError = 0.01

func TestDotnetPredictedAgainstReal(t *testing.T) {
	dotnettest.Each(t, dotnettest.Workstation, func(t *testing.T, r dotnettest.Runtime) {
		for released, selector := range map[string]string{
			"all": "kind=handle", "later-half": "site=Workload.Buffers.PinForNow", "every-other": "site=Workload.Buffers.PinForNow",
		} {
			got := predictAndRelease(t, r, "buffers:"+released+":1000", "release", selector)
			t.Logf("%v, %s: trapped %d, predicted gain %d, real %d", r, released, got.Trapped, got.WhatIf.Gain, got.before-got.after)
			if got.offBy() > publishedError || got.Trapped < 1<<20 {
				t.Errorf("%s: %+v", released, got)
			}
			if released == "every-other" && got.WhatIf.Gain > got.Trapped/2 {
				t.Error("the pins that remain do not hold the holes of those between them")
			}
		}
	})
}

func TestDotnetPredictsNineteenSeededHeapsInTwenty(t *testing.T) {
	t.Parallel()
	var errors []float64
	for i, r := range dotnettest.All {
		for n := range *seeds {
			seed := 1000*i + n
			sites := 1 + seed%14 // one bit for each of four sites: never none, and never all
			var selectors []string
			for bit, site := range "ABCD" {
				if sites>>bit&1 == 1 {
					selectors = append(selectors, fmt.Sprintf("site=Workload.Seeded.Pin%c", site))
				}
			}
			got := predictAndRelease(t, r, fmt.Sprint("seeded:", seed), fmt.Sprint("release-sites:", sites), selectors...)
			t.Logf("%v, seed %d: trapped %d, predicted gain %d, real %d, off by %.3f%%",
				r, seed, got.Trapped, got.WhatIf.Gain, got.before-got.after, 100*got.offBy())
			errors = append(errors, got.offBy())
		}
	}
	slices.Sort(errors)
	misses := len(errors) - sort.SearchFloat64s(errors, publishedError)
	t.Logf("%d of %d are off; the median error is %.4f%%, the worst %.2f%%", misses, len(errors), 100*errors[len(errors)/2], 100*slices.Max(errors))
	if misses > len(errors)/20 {
		t.Errorf("%d of %d predictions are off by more than 1%% of trapped", misses, len(errors))
	}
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
