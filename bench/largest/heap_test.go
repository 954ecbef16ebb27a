package main

import (
	"math"
	"testing"

	"github.com/heapsnap/heapsnap/sim"
	"github.com/heapsnap/heapsnap/snapshot"
)

func TestHeapHasTheProportionsOfTheSimulatedOne(t *testing.T) {
	run, err := sim.NewRun("large", 1, "objects=200000", "snapshots=1")
	if err != nil {
		t.Fatal(err)
	}
	simulated, err := snapshot.Summarize(t.Context(), run)
	if err != nil {
		t.Fatal(err)
	}
	var streamed snapshot.Summary
	if err := record(&streamed, 200_000); err != nil {
		t.Fatal(err)
	}
	got, want := streamed.Snapshots[0], simulated.Snapshots[0]
	near := func(a, b uint64) bool { return math.Abs(float64(a)/float64(b)-1) < 0.01 }
	if got.Objects != want.Objects || got.Pins != want.Pins || !near(got.Edges, want.Edges) || !near(got.Bytes, want.Bytes) {
		t.Errorf("got %+v, want the totals of %+v", got, want)
	}
}
