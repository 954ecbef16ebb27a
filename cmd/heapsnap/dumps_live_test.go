package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/testkit/dotnettest"
)

type dumpVerification struct {
	Verdict  string
	Problems []struct {
		Kind, Address string
		Field         *string
		Pinned        *bool
		Holder        *analyze.Holder
	}
}

func TestVerifyNamesTheBufferThatWasOverrun(t *testing.T) {
	dotnettest.Each(t, dotnettest.Lean(dotnettest.Runtime{Version: 9}), func(t *testing.T, r dotnettest.Runtime) {
		for _, step := range []string{"overrun:1:171", "overrun:8:171", "overrun:64:171", "overrun:64:0"} {
			p := r.StartDumped(t, nil)
			frame, _ := strconv.ParseUint(strings.TrimPrefix(p.Do(step)[0], "frame "), 10, 64)
			core := r.Dump(t, p.PID, "--withheap")
			got := runJSON[dumpVerification](t, 1, "verify", core)
			if len(got.Problems) != 1 {
				t.Fatalf("%s: %+v", step, got)
			}
			if first := got.Problems[0]; first.Kind != "overrun" || first.Address != fmt.Sprintf("%#x", frame) || !*first.Pinned ||
				first.Holder.Type != "Dumped.Codec" || *first.Holder.Field != "_frame" {
				t.Errorf("%s, on the buffer at %#x: %+v", step, frame, first)
			}
			if text := oneLine(heapsnap("verify", core).stdout); !strings.Contains(text, "It is pinned, and held by Dumped.Codec (field _frame).") {
				t.Error(text)
			}
			if warning := heapsnap("analyze", core).stderr; !strings.Contains(warning, "looks corrupt") {
				t.Errorf("%s: analyze warns %q", step, warning)
			}
			_ = os.Remove(core)
		}
		got := runJSON[dumpVerification](t, 1, "verify", r.Dump(t, r.StartDumped(t, nil, "wild").PID, "--withheap"))
		if len(got.Problems) != 1 || got.Problems[0].Kind != "dangling-reference" || *got.Problems[0].Field != "[0]" {
			t.Errorf("after a wild write: %+v", got)
		}
	})
}

type dumpDiagnosis struct {
	Verdict, Headline string
	Findings          []struct {
		Kind, Severity string
		Objects        int
		Holders        []analyze.Holder
	}
}

// wantCause demands that the worst finding, and the headline, name a holder's field.
func (d dumpDiagnosis) wantCause(t *testing.T, holder, field string) {
	t.Helper()
	if len(d.Findings) == 0 {
		t.Fatalf("nothing was found: %+v", d)
	}
	worst := d.Findings[0]
	isCause := func(h analyze.Holder) bool { return h.Type == holder && h.Field != nil && *h.Field == field }
	if worst.Kind != "scattered-pins" || worst.Severity != "error" || !slices.ContainsFunc(worst.Holders, isCause) ||
		!strings.Contains(d.Headline, holder+" (field "+field+")") {
		t.Errorf("%s\n%+v", d.Headline, worst)
	}
}

func TestACrashForWantOfMemory(t *testing.T) {
	dotnettest.Each(t, dotnettest.Lean(dotnettest.Net8, dotnettest.Runtime{Version: 10, Server: true}), func(t *testing.T, r dotnettest.Runtime) {
		dotnettest.NeedTracing(t)
		core := filepath.Join(t.TempDir(), "core")
		// The pins hold about 90 MB of the 128 MiB that the heap may take.
		p := r.StartDumped(t, append(dotnettest.CrashEnv(core), "DOTNET_GCHeapHardLimit=8000000"), "scatter:1400")
		if said := p.Crash("upload"); !strings.Contains(strings.ToLower(said), "out of memory") {
			t.Fatal(said)
		}
		got := runJSON[dumpDiagnosis](t, 0, "analyze", core)
		got.wantCause(t, "Dumped.Connection", "_receiveBuffer")
		if got.Verdict != analyze.VerdictAllocationFailed || got.Findings[0].Objects != 1400 {
			t.Errorf("%+v", got)
		}
		runJSON[dumpVerification](t, 0, "verify", core)
	})
}

func TestAServiceDumpedUnderLoad(t *testing.T) {
	dotnettest.Each(t, dotnettest.Lean(dotnettest.Net10), func(t *testing.T, r dotnettest.Runtime) {
		p := r.StartService(t, "careless-caller", "load:600", "start")
		core := r.Dump(t, p.PID, "--withheap")
		for tries := 1; strings.Contains(heapsnap("info", core).stderr, "take another dump") && tries < 5; tries++ {
			core = r.Dump(t, p.PID, "--withheap")
		}
		p.Do("stop")
		got := runJSON[dumpDiagnosis](t, 0, "analyze", core)
		got.wantCause(t, "Gallery.Viewer", "Shown")
		if kept := p.ServiceLedger().Thumbnails; got.Findings[0].Objects < 600 || got.Findings[0].Objects > kept {
			t.Errorf("%d objects are blamed, of the %d that were kept in the end", got.Findings[0].Objects, kept)
		}
		if text := heapsnap("dump", core).stdout; strings.Contains(text, "(type 0x") || strings.Contains(text, " offset=") {
			t.Error("a type or a field has no name")
		}
		runJSON[dumpVerification](t, 0, "verify", core)
	})
}
