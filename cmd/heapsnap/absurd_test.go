package main

import (
	"io"
	"testing"

	"github.com/heapsnap/heapsnap/analyze"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report"
	"github.com/heapsnap/heapsnap/cmd/heapsnap/internal/report/render"
)

// Without files and flags in the way, this tries far more heaps than the fuzzer can.
func TestAbsurdHeapsStillAddUp(t *testing.T) {
	seeds := uint64(500)
	if *exhaustive {
		seeds = 20_000
	}
	everything, err := analyze.ParseSelector("all")
	if err != nil {
		t.Fatal(err)
	}
	out, trapping := render.Output{Writer: io.Discard, Format: render.Text}, 0
	for seed := range seeds {
		stream := &absurdStream{choices: randomChoices(seed)}
		heap, err := analyze.Load(t.Context(), stream, analyze.LoadOptions{History: analyze.FullHistory})
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		frag := heap.Fragmentation(everything)
		if frag.Usage != nil && frag.Usage.TrappedBytes > 0 {
			trapping++
		}
		if flaw := sumsOf(frag); flaw != "" {
			t.Fatalf("seed %d: %s: %+v, %+v", seed, flaw, frag.Usage, frag.WhatIf)
		}
		verification, err := analyze.Verify(t.Context(), stream, analyze.VerifyOptions{})
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		for _, err := range []error{
			report.Diagnosis(out, heap.Diagnose(), "-"),
			report.Fragmentation(out, frag, heap.MapBlock),
			report.Paths(out, heap.Paths(analyze.PathOptions{AllObjects: true}), analyze.PathOptions{AllObjects: true}),
			report.Verification(out, verification),
		} {
			if err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
		}
	}
	if trapping < int(seeds)/50 {
		t.Errorf("only %d heaps trap anything", trapping)
	}
}

// sumsOf says what does not add up, or "".
func sumsOf(frag analyze.Fragmentation) string {
	u := frag.Usage
	if u == nil {
		return ""
	}
	var blamed uint64
	for _, suspect := range frag.Blame {
		blamed += suspect.Trapped()
	}
	switch {
	case u.FreeBytes > u.FootprintBytes || u.LargestHoleBytes > u.FootprintBytes:
		return "more is free than there is"
	case u.TrappedBytes > u.FootprintBytes:
		return "more is trapped than there is"
	case blamed != u.TrappedBytes:
		return "the blame is not what is trapped"
	case frag.WhatIf.RecoveredBytes != u.TrappedBytes:
		return "unpinning everything does not recover what is trapped"
	}
	return ""
}
