package main

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/heapsnap/heapsnap/testkit/heaptest"
	"github.com/heapsnap/heapsnap/testkit/monotest"
)

const monoBlockBytes = 16 << 10

type monoDiagnosis struct {
	Fragmentation struct {
		Trapped uint64 `json:"trapped_bytes"`
	}
	Findings []monoFinding
}

type monoFinding struct {
	Kind, Severity, Site, Summary string
	Objects                       int
	Trapped                       uint64 `json:"trapped_bytes"`
	Nursery                       struct {
		Bytes  uint64
		Factor float64 `json:"collection_factor"`
	}
}

func monoFindingOf(t *testing.T, kind string, args ...string) monoFinding {
	t.Helper()
	findings := runJSON[monoDiagnosis](t, exitDone, append([]string{"analyze"}, args...)...).Findings
	i := slices.IndexFunc(findings, func(f monoFinding) bool { return f.Kind == kind })
	if i < 0 {
		t.Fatalf("%v has no %s among %+v", args, kind, findings)
	}
	return findings[i]
}

type monoFragmentation struct {
	Spaces []struct {
		Name   string
		Blocks []struct{}
	}
	WhatIf struct {
		Released int `json:"blocks_released"`
	} `json:"what_if"`
}

func (f monoFragmentation) majorBlocks() (count int) {
	for _, space := range f.Spaces {
		if space.Name == "major" || space.Name == "immobile" {
			count += len(space.Blocks)
		}
	}
	return count
}

func storedMono(t *testing.T, name string) string { return heaptest.Repo(t, "testdata", "mono", name) }

func referenceMono(t *testing.T, name string) string {
	return heaptest.Shared(t, "mono", name+".mlpd.zst")
}

func TestMonoTrappedBlocksAreThoseThatTheCollectorFreesWithoutPins(t *testing.T) {
	blocks := func(spec string) int { return runJSON[monoFragmentation](t, exitDone, "frag", spec).majorBlocks() }
	pinned, free := referenceMono(t, "v17-oldpin")+"@3", referenceMono(t, "v17-oldfree")+"@3"
	want := blocks(pinned) - blocks(free)
	trapped := runJSON[monoDiagnosis](t, exitDone, "analyze", pinned).Fragmentation.Trapped / monoBlockBytes
	if want != 96 || trapped != 96 {
		t.Errorf("%d blocks are trapped, and the collector freed %d; want 96", trapped, want)
	}
}

func TestMonoReferenceCapturesVerifyAndConvert(t *testing.T) {
	paths, _ := filepath.Glob(heaptest.Shared(t, "mono", "v1[67]-*.mlpd*"))
	for _, path := range paths {
		if !strings.Contains(path, "noheapshot") {
			t.Run(filepath.Base(path), func(t *testing.T) { checkMonoLog(t, path) })
		}
	}
}

// checkMonoLog wants a healthy process's log sound, and its conversion to say the same.
func checkMonoLog(t *testing.T, path string) {
	t.Helper()
	if got := heapsnap("verify", path); got.code != exitDone {
		t.Errorf("verify: exit code %d\n%s%s", got.code, got.stdout, got.stderr)
	}
	converted := filepath.Join(t.TempDir(), "converted.heapsnap")
	if got := heapsnap("convert", path, "-o", converted); got.code != exitDone {
		t.Fatalf("convert: %s", got.stderr)
	}
	raw := runJSON[monoDiagnosis](t, exitDone, "analyze", path)
	if diff := cmp.Diff(raw, runJSON[monoDiagnosis](t, exitDone, "analyze", converted)); diff != "" {
		t.Errorf("(-raw +converted):\n%s", diff)
	}
}

func TestMonoDiffFollowsHandles(t *testing.T) {
	type result struct {
		Pins struct{ Added, Released, Kept int }
	}
	log := referenceMono(t, "v17-scatter")
	if got := runJSON[result](t, exitDone, "diff", log+"@1", log+"@2", "--where", "kind=handle").Pins; got.Added != 0 || got.Released != 50 || got.Kept != 50 {
		t.Errorf("%+v", got)
	}
}

func TestMonoFindings(t *testing.T) {
	for _, want := range []struct {
		spec, kind, site, wording string
		objects                   int
	}{
		{"mixed.mlpd.zst@1", "pinned-literal", "Workload.Strings.PinLiteral", "literal or interned", 1},
		{"leak.mlpd.zst@1", "orphan-pin", "Workload.Leaks.Forget", "", 50},
		{"leak.mlpd.zst", "growing-pins", "Workload.Leaks.Forget", "", 150},
		{"cache.mlpd.zst@3", "scattered-pins", "Workload.Cache.PinSurvivors", "", 200},
		{"pressure.mlpd.zst", "nursery-pressure", "Workload.Channels.Open", "minor collections", 600},
	} {
		if got := monoFindingOf(t, want.kind, storedMono(t, want.spec)); got.Site != want.site || got.Objects != want.objects || !strings.Contains(got.Summary, want.wording) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
	if got := monoFindingOf(t, "nursery-pressure", storedMono(t, "pressure.mlpd.zst"), "--nursery-size", "4MiB"); got.Nursery.Bytes != 4<<20 {
		t.Errorf("with --nursery-size: %+v", got)
	}
}

func TestMonoLiteralsAndLargeObjectsTrapNothing(t *testing.T) {
	type result struct {
		Objects []struct {
			Trapped uint64 `json:"trapped_bytes"`
		}
	}
	for _, where := range []string{"literal and kind=handle", "site=Workload.Pool.Create"} {
		if got := runJSON[result](t, exitDone, "pins", storedMono(t, "mixed.mlpd.zst@1"), "--list", "--where", where).Objects; len(got) != 1 || got[0].Trapped != 0 {
			t.Errorf("%s: %+v", where, got)
		}
	}
}

func TestMonoLogsThatFallShort(t *testing.T) {
	log := heaptest.ReadFile(t, storedMono(t, "leak.mlpd.zst"))
	const bufferHeaderBytes = 48
	unknown, old := bytes.Clone(log), bytes.Clone(log)
	unknown[bytes.LastIndex(log, []byte("\x01LPM"))+bufferHeaderBytes] = 0xee
	old[6] = 14
	for want, test := range map[string]struct {
		log  []byte
		code exitCode
	}{
		"event 0xee is unknown": {unknown, exitIncomplete},
		"cut off":               {log[:len(log)*3/4], exitIncomplete},
		"format 14":             {old, exitUsage},
	} {
		got := heapsnapWithInput(test.log, "analyze", "-")
		if got.code != test.code || !strings.Contains(got.stderr, want) || strings.Contains(got.stdout, "Workload.Leaks.Forget") != (test.code == exitIncomplete) {
			t.Errorf("%s: %+v", want, got)
		}
	}
}

func TestMonoLive(t *testing.T) {
	workload := monotest.Workload(t)
	live := func(name string, test func(*testing.T)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
	for _, scenario := range []string{"cache 200 480 16 1", "cache 300 2000 4 1", "cache 200 480 40 2", "cache 200 480 16 2"} {
		live(scenario, func(t *testing.T) { checkMonoWhatIf(t, monotest.Profiled(t, workload, scenario, monotest.Profile)) })
	}
	live("nursery pressure", func(t *testing.T) { checkMonoPressure(t, workload) })
	live("busy", func(t *testing.T) { checkMonoLog(t, monotest.Profiled(t, workload, "busy 300", monotest.Profile).Log) })
	live("no heapshot", func(t *testing.T) {
		log := monotest.Profiled(t, workload, "leak 4", "nodefaults,gchandle").Log
		if got := heapsnap("analyze", log); got.code != exitIncomplete || !strings.Contains(got.stderr, "option heapshot") {
			t.Errorf("analyze: %+v", got)
		}
		if got := heapsnap("timeline", log); got.code != exitDone || !strings.Contains(got.stdout, "Workload.Leaks.Forget") {
			t.Errorf("timeline: %+v", got)
		}
	})
	live("zipped", func(t *testing.T) {
		log := monotest.Profiled(t, workload, "leak 4", monotest.Profile+",zip").Log
		if data, err := os.ReadFile(log); err != nil || !bytes.HasPrefix(data, []byte("\x1f\x8b")) {
			t.Fatalf("not gzip: %v", err)
		}
		if got := monoFindingOf(t, "orphan-pin", log); got.Objects != 12 {
			t.Errorf("%+v", got)
		}
	})
}

// checkMonoWhatIf predicts from snapshot 3 what the program then does.
func checkMonoWhatIf(t *testing.T, run monotest.Run) {
	args := []string{"frag", run.Log + "@3"}
	for _, pin := range monotest.Ledger(t, run.Stdout) {
		if !pin.HeldAt(5) {
			args = append(args, "--unpin", "address="+pin.Object.String())
		}
	}
	before := runJSON[monoFragmentation](t, exitDone, args...)
	predicted := before.majorBlocks() - before.WhatIf.Released
	actual := runJSON[monoFragmentation](t, exitDone, "frag", run.Log+"@5").majorBlocks()
	t.Logf("%d blocks; predicted %d, real %d", before.majorBlocks(), predicted, actual)
	const drift = 4 // the program's other objects come and go meanwhile
	if actual < predicted-drift || actual > predicted+drift {
		t.Errorf("predicted %d blocks, and the collector left %d", predicted, actual)
	}
}

func checkMonoPressure(t *testing.T, workload string) {
	run := func(pins int) (log string, collections float64) {
		run := monotest.Profiled(t, workload, fmt.Sprint("pressure ", pins, " 4096 128"), monotest.Profile)
		if _, err := fmt.Sscanf(run.Stdout, "minor-collections %f", &collections); err != nil {
			t.Fatal(err)
		}
		return run.Log, collections
	}
	_, unpinned := run(0)
	for _, pins := range []int{250, 650} {
		log, collections := run(pins)
		predicted, actual := monoFindingOf(t, "nursery-pressure", log+"@1").Nursery.Factor, collections/unpinned
		t.Logf("%d pins: predicted %.2f, real %.2f", pins, predicted, actual)
		if math.Abs(predicted/actual-1) > 0.1 {
			t.Errorf("%d pins: predicted %.2f times the minor collections, and there were %.2f", pins, predicted, actual)
		}
	}
}
